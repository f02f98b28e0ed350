"""Renews an attempt's lease and stores its news, in a thread that no slow step can starve."""

import threading
from contextlib import suppress
from typing import Any, Self

from sqlalchemy import Connection

from labelsieve.errors import UnavailableError
from labelsieve.schemas.common import Notice
from labelsieve.schemas.events import Event, Point
from labelsieve.services.jobs import lifecycle, metrics
from labelsieve.services.jobs.lifecycle import Attempt, TakenAwayError
from labelsieve.services.platform.backend import Backend

_BEAT_SECONDS = 0.4


class Heartbeat:
    """While the database is out of reach, the news is kept and the work goes on."""

    def __init__(self, backend: Backend, attempt: Attempt, warnings: list[Notice]) -> None:
        self.cancel_requested = self.taken_away = False
        self._backend, self._attempt = backend, attempt
        self._warnings = warnings
        self._latest: dict[str, Any] = {}
        self._points: list[Point] = []
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join()

    def note(self, event: Event) -> None:
        if event.progress:
            self._latest["progress"] = event.progress
        if event.point:
            self._points.append(event.point)
        if event.warning and event.warning not in self._warnings:
            self._warnings.append(event.warning)

    def store(self, connection: Connection, **values: Any) -> int:
        """Raises `TakenAwayError` before it writes anything. Returns how many points it wrote."""
        values |= self._latest | {"warnings": list(self._warnings)}
        settings = self._backend.settings
        self.cancel_requested = lifecycle.renew(connection, self._attempt, settings, **values)
        points = list(self._points)
        metrics.record(connection, self._attempt.job_id, points)
        return len(points)

    def _beat(self) -> None:
        while not self._stopped.wait(_BEAT_SECONDS):
            try:
                with suppress(UnavailableError):
                    with self._backend.db.write() as connection:
                        stored = self.store(connection)
                    del self._points[:stored]
            except TakenAwayError:
                self.taken_away = True
                return
