"""The parent's handle on a job's child process."""

import json
import os
import queue
import threading
from contextlib import suppress
from typing import IO, Self

from labelsieve.schemas.events import Event
from labelsieve.worker.job_input import ArmInput, JobInput
from labelsieve.worker.launch import launch


class Child:
    """A fresh process per job gives back all memory, the GPU's too, and can always be stopped."""

    def __init__(self, job_input: JobInput | ArmInput) -> None:
        path = job_input.scratch / "input.json"
        path.write_text(json.dumps(job_input.model_dump(), default=str))
        self._process = launch(job_input.settings)
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):  # Then `next_event` says how it died.
            os.write(self._process.stdin.fileno(), json.dumps(str(path)).encode() + b"\n")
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
