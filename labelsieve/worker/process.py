"""The parent's handle on a job's child process."""

import json
import os
import queue
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Self

from labelsieve.schemas.events import Event
from labelsieve.worker.job_input import JobInput, PartInput
from labelsieve.worker.launch import launch


def write_input(job_input: JobInput | PartInput) -> Path:
    path = job_input.scratch / "input.json"
    path.write_text(json.dumps(job_input.model_dump(), default=str))
    return path


class Child:
    """A fresh process per job gives back all memory, the GPU's too, and can always be stopped."""

    def __init__(self, job_input: JobInput | PartInput) -> None:
        path = write_input(job_input)
        self._process = launch(job_input.settings)
        self.tell(path)
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._listen, args=[self._process.stdout], daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        if self._process.stdin:
            self._process.stdin.close()

    @property
    def pid(self) -> int:
        return self._process.pid

    def tell(self, message: object) -> None:
        """Sends the path of an input, or the answer to what the child has asked."""
        assert self._process.stdin is not None
        line = json.dumps(message, default=str).encode() + b"\n"
        with suppress(BrokenPipeError):  # Then `next_event` says how it died.
            os.write(self._process.stdin.fileno(), line)

    def next_event(self, timeout: float) -> Event | None:
        """None when there is no news in time. Raises `ChildProcessError` if the child is gone."""
        with suppress(queue.Empty):
            line = self._lines.get(timeout=timeout)
            if not line.endswith(b"\n"):
                raise ChildProcessError(self._process.wait())
            return Event.model_validate(json.loads(line))
        return None

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                self._lines.put(line)
        self._lines.put(b"")
