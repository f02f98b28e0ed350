"""The child's end of the sharing of embeddings. `embedding_exchange` is the worker's."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from labelsieve.schemas.embeddings import (
    CacheRequest,
    EmbeddingNews,
    ShardFile,
    ShardTask,
    ShardTurn,
)
from labelsieve.schemas.events import Event
from labelsieve.services.platform import caches
from labelsieve.worker.job_input import JobInput
from labelsieve.worker.reporter import JobReporter


class EmbeddingChannel:
    def __init__(self, job_input: JobInput, cache: Path, report: JobReporter) -> None:
        self._job_input, self._cache, self._report = job_input, cache, report
        self._folders: dict[str, list[Path]] = {}

    def fetch(self, prefix: str) -> Sequence[Path]:
        if prefix not in self._folders:
            self._ask(EmbeddingNews(wanted=CacheRequest(folder=self._cache.name, prefix=prefix)))
            folders = caches.folders_of(self._cache.parent, self._job_input.dataset_ids)
            self._folders[prefix] = folders
        return self._folders[prefix]

    def keep(self, file: Path) -> None:
        self._report.send(Event(embedding=EmbeddingNews(written=file)))

    def deal(self, tasks: Iterable[ShardTask]) -> Iterator[tuple[int, int]]:
        shards = []
        for number, task in enumerate(tasks):
            path = self._job_input.scratch / f"shard-{task.series}-{number}.json"
            path.write_text(task.model_dump_json(), encoding="utf-8")
            shards.append(ShardFile(path=path, size=task.size))
        news = EmbeddingNews(shards=shards)
        while (turn := ShardTurn.model_validate(self._ask(news))).number is not None:
            yield turn.number, turn.elsewhere
            news = EmbeddingNews(shard_done=True)

    def _ask(self, news: EmbeddingNews) -> object:
        return self._report.ask(Event(embedding=news))
