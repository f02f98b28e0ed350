"""The worker's end of the sharing of embeddings: to and from the storage, and among workers.

It only saves time. Whatever goes wrong here, the job's own process embeds what it lacks.
"""

from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from labelsieve.errors import NotFoundError, UnavailableError
from labelsieve.schemas.embeddings import CacheRequest, EmbeddingNews
from labelsieve.services.access.records import Record
from labelsieve.services.jobs.lifecycle import TakenAwayError
from labelsieve.services.platform.backend import Backend
from labelsieve.services.platform.stored_embeddings import StoredEmbeddings
from labelsieve.worker.repeating import repeating
from labelsieve.worker.shard_dealer import ShardDealer

_POLL_SECONDS = 0.1


class EmbeddingExchange:
    """The storage is written in a thread of its own, so that a slow one holds up no embedding."""

    _store: StoredEmbeddings
    """Set by the child's first news, which is always a request for what is stored."""

    def __init__(
        self,
        backend: Backend,
        job: Record,
        dataset_ids: list[str],
        answer: Callable[[object], None],
        is_interrupted: Callable[[], bool],
    ) -> None:
        self._backend, self._job, self._dataset_ids = backend, job, dataset_ids
        self._answer, self._is_interrupted = answer, is_interrupted
        self.dealer: ShardDealer | None = None
        self._unstored: deque[Path] = deque()
        self._thread: ExitStack | None = None

    def handle(self, news: EmbeddingNews) -> None:
        if news.wanted:
            self._fetch(news.wanted)
        if news.written:
            self._unstored.append(news.written)
        if news.shards:
            self.dealer = ShardDealer(self._backend, self._job, self._store, news.shards)
        is_ready = news.shards or news.shard_done
        if is_ready and self.dealer and (turn := self.dealer.next_turn(self._is_interrupted)):
            self._answer(turn.model_dump())

    def close(self) -> None:
        """Stores what is left, so that a job that follows on another worker finds all of it."""
        if self._thread:
            self._thread.close()

    def _fetch(self, wanted: CacheRequest) -> None:
        if self._thread is None:
            self._store = StoredEmbeddings(
                self._backend, self._job.workspace, wanted.folder, self._dataset_ids
            )
            self._thread = ExitStack()
            self._thread.enter_context(repeating(self._exchange, _POLL_SECONDS, once_more=True))
        with suppress(UnavailableError, NotFoundError):
            for _ in self._store.fetch(wanted.prefix):
                if self._is_interrupted():
                    return
        self._answer(None)

    def _exchange(self) -> None:
        dealer = self.dealer
        try:
            if dealer:
                with suppress(TakenAwayError):  # What is embedded still serves the next attempt.
                    dealer.exchange()
            while self._unstored:
                if self._unstored[0].exists():
                    self._store.put(self._unstored[0])
                self._unstored.popleft()
        except NotFoundError:  # One of the job's datasets has been deleted.
            self._unstored.clear()
            if dealer:
                with suppress(TakenAwayError):
                    dealer.recall()
