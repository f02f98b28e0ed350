"""A token bucket per caller, in this process's memory."""

import time

from labelsieve.errors import BusyError

_MOST_CALLERS = 10_000


class RateLimit:
    """Called on the event loop only, so it needs no lock."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._buckets: dict[object, tuple[float, float]] = {}

    def spend(self, caller: object) -> None:
        now = time.monotonic()
        tokens, then = self._buckets.pop(caller, (self._per_minute, now))
        tokens = min(self._per_minute, tokens + (now - then) * self._per_minute / 60)
        self._buckets[caller] = (tokens - 1 if tokens >= 1 else tokens, now)
        if len(self._buckets) > _MOST_CALLERS:
            del self._buckets[next(iter(self._buckets))]
        if tokens < 1:
            raise BusyError(
                "rate_limited",
                f"More than {self._per_minute} requests came in a minute, the most that "
                "LABELSIEVE_REQUESTS_PER_MINUTE allows. Slow down, and try again.",
            )
