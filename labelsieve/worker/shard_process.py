"""The process in which a worker embeds other workers' shards. It stays for the next shard."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from labelsieve.worker.job_input import JobInput, PartInput
from labelsieve.worker.process import Child, write_input

_IDLE_SECONDS = 3


class ShardProcess:
    """For one thread at a time."""

    def __init__(self) -> None:
        self._child: Child | None = None
        self._stack = ExitStack()
        self._used_at = 0.0
        self._avoided: dict[str, float] = {}

    @contextmanager
    def running(self, shard: JobInput | PartInput, is_done: Callable[[], bool]) -> Iterator[Child]:
        """The process is kept only if the shard `is_done` when the block ends."""
        if self._child is None:
            self._child = self._stack.enter_context(Child(shard))
        else:
            self._child.tell(write_input(shard))
        try:
            yield self._child
        finally:
            self._used_at = time.monotonic()
            if not is_done():
                self.stop()

    def stop(self) -> None:
        self._stack.close()
        self._child = None

    def is_idle(self) -> bool:
        """Whether it has not been needed for a while, or ever."""
        return self._child is None or time.monotonic() - self._used_at > _IDLE_SECONDS

    def avoid(self, owner_id: str, seconds: float) -> None:
        """A worker that cannot do one shard of a job would only hold up the others."""
        self._avoided[owner_id] = time.monotonic() + seconds

    def avoided(self) -> set[str]:
        now = time.monotonic()
        self._avoided = {owner: until for owner, until in self._avoided.items() if until > now}
        return set(self._avoided)
