"""Turns texts into unit vectors with a frozen encoder, and remembers them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from labelsieve.arrays import Ints
from labelsieve.errors import UnavailableError
from labelsieve.models import integrity
from labelsieve.models.embedding import shards
from labelsieve.models.embedding.cache import EmbeddingCache, Keys, name_for, text_keys
from labelsieve.models.embedding.pipeline import read_pipeline
from labelsieve.models.hardware import resolve_device
from labelsieve.models.hub import CONFIG_FILES, TOKENIZER_FILES, model_stamp
from labelsieve.models.runtime import Runtime

if TYPE_CHECKING:
    from labelsieve.models.embedding.encoder import Encoder
    from labelsieve.schemas.embeddings import ShardTask


@dataclass(frozen=True)
class Embeddings:
    """Two directions per text, a byte to a number: the encoder's middle layer, then its last.

    The last layer tells what a text is about. The middle one keeps more of its form and tone.
    """

    distinct: NDArray[np.int8 | np.float16]
    """A user's own vectors take two bytes."""
    index: Ints

    def take(self, texts: Ints | slice) -> NDArray[np.float32]:
        """Unit vectors, shaped texts × 2 × width."""
        return unit(self.distinct[self.index[texts]].astype(np.float32))


def unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Scales to length 1 along the last axis. A zero vector stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors)).clip(1e-12)
    return np.asarray(vectors / lengths[..., None])


def embed(texts: Sequence[str], model: str, runtime: Runtime) -> NDArray[np.float32]:
    """The usual sentence embedding: a unit vector per text. `model` is a hub name or a folder."""
    found = embed_layers(texts, model, runtime)
    return unit(found.distinct[found.index, -1].astype(np.float32))


def embed_layers(texts: Sequence[str], model: str, runtime: Runtime) -> Embeddings:
    """Encodes each distinct text once, unless the cache has it."""
    keys, first, index = np.unique(text_keys(texts), return_index=True, return_inverse=True)
    work = _Work(keys, [texts[row] for row in first.tolist()], model, runtime)
    return Embeddings(work.finish(), index)


class _Work:
    """The embedding of distinct texts, in the order of their keys."""

    def __init__(self, keys: Keys, texts: list[str], model: str, runtime: Runtime) -> None:
        self._keys, self._texts, self._model, self._runtime = keys, texts, model, runtime
        self._pipeline = read_pipeline(model, runtime)
        stamp = _portable_stamp(model, runtime) if runtime.sharing else model_stamp(model, runtime)
        self._cache = EmbeddingCache.of(runtime, model, f"{stamp} {self._pipeline}")
        self._vectors, self._found = self._cache.read(keys)
        self._series = name_for(keys)

    def finish(self) -> NDArray[np.int8]:
        if self._found.all():
            return self._vectors
        # The shards that an earlier attempt finished are cut as then, so the rest are too.
        rows = np.flatnonzero(~self._found | self._cache.in_series(self._keys, self._series))
        texts = [self._texts[row] for row in rows.tolist()]
        self._sizes = np.zeros(len(self._keys), np.int64)
        self._sizes[rows] = shards.sizes_of(texts)
        self._total = int(self._sizes.sum())
        sharing = self._runtime.sharing
        # A GPU is quicker alone than with processors to help it.
        if (
            sharing
            and shards.is_worth_sharing(self._sizes)
            and resolve_device(self._runtime) == "cpu"
        ):
            cut = self._unfinished([rows[s] for s in shards.for_many_workers(self._sizes[rows])])
            done = self._done()
            for number, elsewhere in sharing.deal(map(self._task, cut)):
                done += self._encode(cut[number], done + elsewhere)
            self._vectors, self._found = self._cache.read(self._keys, (self._vectors, self._found))
        else:
            cut = [rows[shard] for shard in shards.for_one_worker(texts)]
        # Where others have helped, all that is left is a shard whose file was torn or evicted.
        done = self._done()
        for shard in self._unfinished(cut):
            done += self._encode(shard, done)
        self._runtime.report.progress("embedding", 1, 1)
        return self._vectors

    def _unfinished(self, cut: list[Ints]) -> list[Ints]:
        return [rest for shard in cut if len(rest := shard[~self._found[shard]])]

    def _done(self) -> int:
        return int(self._sizes[self._found].sum())

    def _task(self, shard: Ints) -> "ShardTask":
        # Imported late, since the GPU benchmark runs without pydantic.
        from labelsieve.schemas.embeddings import ShardTask

        return ShardTask(
            model=self._model,
            plain_pooling=self._runtime.plain_pooling,
            prefix=self._cache.prefix,
            series=self._series,
            size=int(self._sizes[shard].sum()),
            texts=[self._texts[row] for row in shard.tolist()],
        )

    def _encode(self, shard: Ints, done: int) -> int:
        """Returns the shard's size."""
        size = int(self._sizes[shard].sum())

        def report(share: float) -> None:
            self._runtime.report.progress("embedding", done + share * size, self._total)

        vectors = self._encoder.encode([self._texts[row] for row in shard.tolist()], report)
        if self._vectors.shape[1:] != vectors.shape[1:]:  # The cache had none.
            self._vectors = np.empty((len(self._keys), *vectors.shape[1:]), np.int8)
        self._vectors[shard], self._found[shard] = vectors, True
        self._cache.write(self._keys[shard], vectors, self._series)
        return size

    @cached_property
    def _encoder(self) -> "Encoder":
        # Imported late, so that a job whose texts are all cached loads no encoder.
        from labelsieve.models.embedding.encoder import Encoder

        return Encoder(self._model, self._runtime, self._pipeline)


class ShardEncoder:
    """Embeds other workers' shards, and keeps the model loaded from one to the next."""

    def __init__(self) -> None:
        self._loaded: tuple[str, Encoder] | None = None

    def embed(self, task: "ShardTask", runtime: Runtime, report: Callable[[float], None]) -> Path:
        """Returns the cache file that the shard's owner would have written."""
        from labelsieve.models.embedding.encoder import Encoder

        pipeline = read_pipeline(task.model, runtime)
        version = f"{_portable_stamp(task.model, runtime)} {pipeline}"
        cache = EmbeddingCache(runtime.cache_dir, task.model, version)
        if cache.prefix != task.prefix:
            raise UnavailableError(
                "model_differs",
                f"This worker has another version of {task.model!r}, or of labelsieve, than the "
                "one that runs the job, so it cannot help. Give all workers the same.",
            )
        if self._loaded is None or self._loaded[0] != cache.prefix:
            self._loaded = cache.prefix, Encoder(task.model, runtime, pipeline)
        vectors = self._loaded[1].encode(task.texts, report)
        return cache.save(text_keys(task.texts), vectors, task.series)


def _portable_stamp(model: str, runtime: Runtime) -> str:
    """As `model_stamp`, but the same on every machine that has the same model."""
    stamp, folder = model_stamp(model, runtime), Path(model).expanduser()
    return _contents(folder, stamp) if folder.is_dir() else stamp


@lru_cache(maxsize=8)
def _contents(folder: Path, stamp: str) -> str:
    patterns = (*CONFIG_FILES, *TOKENIZER_FILES, "*.safetensors", "*/*.safetensors")
    files = sorted({file for pattern in patterns for file in folder.glob(pattern)})
    return " ".join(map(integrity.digest, files))
