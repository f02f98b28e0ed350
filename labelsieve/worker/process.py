"""The parent's handle on a job's child process."""

import json
import os
import queue
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Self

from labelsieve.schemas.events import Event
from labelsieve.worker.order import Order

_THREAD_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")


class Child:
    """A fresh process per job gives back all memory, the GPU's too, and can always be stopped."""

    def __init__(self, order: Order) -> None:
        path = order.scratch / "order.json"
        path.write_text(json.dumps(order.model_dump(), default=str))
        self._process = subprocess.Popen(
            # With -P, a users' file called `random.py` in the working directory shadows nothing.
            [sys.executable, "-P", "-m", "labelsieve.worker.child", str(path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Libraries print warnings that may quote users' text. Failures come as events.
            stderr=None if order.settings.log_level == "debug" else subprocess.DEVNULL,
            env=os.environ | dict.fromkeys(_THREAD_POOLS, str(order.settings.threads)),
            # Ctrl-C is for the parent, which hands the job back before it stops the child.
            start_new_session=True,
        )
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
