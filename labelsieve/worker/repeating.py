"""Work that is done again and again in a thread, and outlives any error in it."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from labelsieve.errors import UnavailableError

log = logging.getLogger(__name__)


@contextmanager
def repeating(
    work: Callable[[], object],
    seconds: float,
    stopping: threading.Event | None = None,
    *,
    once_more: bool = False,
) -> Iterator[None]:
    """Calls `work` in a thread until the block ends, and then sets `stopping` and waits for it."""
    stop = stopping or threading.Event()

    def call() -> None:
        try:
            work()
        except UnavailableError as error:
            log.warning("waiting out an outage", extra={"code": error.code})
            stop.wait(1)
        except Exception:
            log.exception("background work failed")
            stop.wait(1)

    def loop() -> None:
        while not stop.is_set():
            call()
            stop.wait(seconds)
        if once_more:
            call()

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
