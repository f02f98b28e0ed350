"""Deals the shards of one embedding to the job's own process and, as parts, to other workers.

Only one shard for each other worker is on offer at a time, so a worker that is alone stores no
text and makes no part. The owner takes back what nobody has claimed, and what is overdue.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from labelsieve.schemas.embeddings import ShardFile, ShardTurn
from labelsieve.services.access.records import SHARD, Record
from labelsieve.services.jobs import parts, workers
from labelsieve.services.platform import storage
from labelsieve.services.platform.backend import Backend
from labelsieve.services.platform.stored_embeddings import StoredEmbeddings

_PATIENCE = 2
"""A shard is overdue when another worker has had it this many times as long as the owner needs."""
_WAKE_SECONDS = 0.05
_COUNT_SECONDS = 1


@dataclass
class _Offer:
    part_id: str | None = None
    """None while its texts are being stored."""
    claimed_at: float | None = None


class ShardDealer:
    """`next_turn` needs neither the database nor the storage, and so works through an outage.

    `exchange` and `recall` are for one other thread.
    """

    def __init__(
        self, backend: Backend, job: Record, store: StoredEmbeddings, shards: list[ShardFile]
    ) -> None:
        self._backend, self._job, self._store, self._shards = backend, job, store, shards
        self._changed = threading.Condition()
        self._unoffered = deque(range(1, len(shards)))
        self._offers: dict[int, _Offer] = {}
        self._elsewhere = self._own_size = 0
        self._own_seconds = self._taken_at = 0.0
        self._parts: set[str] | None = None
        """Those in the database. None while an earlier attempt's may be there."""
        self._others, self._counted_at = 0, -float("inf")

    def next_turn(self, is_interrupted: Callable[[], bool]) -> ShardTurn | None:
        """The owner's next shard, for which it may have to wait. None if it is interrupted."""
        with self._changed:
            if self._own_size:
                self._own_seconds += time.monotonic() - self._taken_at
            while (number := self._take()) is None and self._offers:
                if is_interrupted():
                    return None
                self._changed.wait(_WAKE_SECONDS)
            if number is not None:
                self._own_size += self._shards[number].size
                self._taken_at = time.monotonic()
            return ShardTurn(number=number, elsewhere=self._elsewhere)

    def _take(self) -> int | None:
        if not self._own_size:  # The first is always the owner's, and shows its pace.
            return 0
        if self._unoffered:
            return self._unoffered.popleft()
        pace, now = _PATIENCE * self._own_seconds / self._own_size, time.monotonic()
        for number, offer in self._offers.items():
            if not offer.claimed_at or now - offer.claimed_at > pace * self._shards[number].size:
                self._end_offer(number)
                return number
        return None

    def exchange(self) -> None:
        self._collect()
        while self._offer():
            pass
        self._erase_spent_parts()

    def recall(self) -> None:
        with self._changed:
            for number in list(self._offers):
                self._put_back(number)
        self._erase_spent_parts()

    def _collect(self) -> None:
        offered = self._offered()
        if not offered:
            return
        with self._backend.db.read() as connection:
            states = {part.id: part.state for part in parts.states(connection, [*offered])}
            done = [part_id for part_id, state in states.items() if state == "succeeded"]
            files = parts.results(connection, done) if done else {}
        for part_id, number in offered.items():
            if part_id in files:
                self._store.get(files[part_id])
            with self._changed:
                if (offer := self._offers.get(number)) is None:
                    continue
                match states.get(part_id):
                    case "queued":
                        offer.claimed_at = None
                    case "running":
                        offer.claimed_at = offer.claimed_at or time.monotonic()
                    case "succeeded":
                        self._elsewhere += self._shards[number].size
                        self._end_offer(number)
                    case _:
                        self._put_back(number)

    def _offer(self) -> bool:
        """False if there is no call for another offer."""
        if self._unoffered and time.monotonic() - self._counted_at > _COUNT_SECONDS:
            self._others, self._counted_at = len(workers.alive(self._backend)) - 1, time.monotonic()
        with self._changed:
            unclaimed = sum(not offer.claimed_at for offer in self._offers.values())
            if not self._unoffered or unclaimed >= self._others:
                return False
            number = self._unoffered.popleft()
            offer = self._offers[number] = _Offer()
        job, task = self._job, self._shards[number].path
        folder = storage.shard_folder(job.dataset_id, job.id, job.attempt)
        try:
            self._store.check_datasets()
            offer.part_id = parts.add(
                self._backend, job, SHARD, task, folder, **self._store.address()
            )
            if self._parts is not None:
                self._parts.add(offer.part_id)
        finally:
            with self._changed:
                if offer.part_id is None and number in self._offers:
                    self._put_back(number)
        return True

    def _erase_spent_parts(self) -> None:
        if (wanted := {*self._offered()}) != self._parts:
            parts.keep_only(self._backend, self._job, SHARD, [*wanted])
            self._parts = wanted

    def _offered(self) -> dict[str, int]:
        with self._changed:
            return {o.part_id: number for number, o in self._offers.items() if o.part_id}

    def _put_back(self, number: int) -> None:
        self._unoffered.appendleft(number)
        self._end_offer(number)

    def _end_offer(self, number: int) -> None:
        del self._offers[number]
        self._changed.notify_all()
