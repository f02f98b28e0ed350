"""Embeddings on disk: a folder per model, holding shards that are never changed once written."""

import io
import uuid
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from labelsieve.arrays import Bools, Ints
from labelsieve.models.language import ENGLISH_MODEL, MULTILINGUAL_MODEL
from labelsieve.models.runtime import Runtime, Sharing

Keys = NDArray[np.bytes_]
Found = tuple[NDArray[np.int8], Bools]

_FORMAT = 2
"""Raised whenever the same model would give another vector for the same text."""


def text_keys(texts: Sequence[str]) -> Keys:
    return np.array([blake2b(text.encode(), digest_size=16).digest() for text in texts], "S16")


def name_for(keys: Keys) -> str:
    return blake2b(keys.tobytes(), digest_size=8).hexdigest()


class EmbeddingCache:
    """Safe to share: a shard appears whole or not at all, and may vanish at any moment.

    A shard's name holds the model's version, its series and the checksum of its bytes. A series
    is the shards that were cut from one set of texts.
    """

    def __init__(
        self, root: Path, model: str, version: str = "", earlier: Sequence[Path] = ()
    ) -> None:
        """`version` tells apart the models that have gone by one name. `earlier` are only read."""
        # The empty list keeps the name that the folder has always had.
        self._folder = root / f"embeddings-{_digest(repr((_FORMAT, model, [])))}"
        self._earlier = earlier
        self._version = _digest(version)
        self._sharing: Sharing | None = None
        self.prefix = f"{self._folder.name}/{self._version}-"
        """How its files' paths begin, from a cache folder on."""
        if model in (ENGLISH_MODEL, MULTILINGUAL_MODEL):
            self._adopt_unchecked_shards()

    @classmethod
    def of(cls, runtime: Runtime, model: str, version: str) -> Self:
        """With what earlier jobs and other workers have made."""
        cache = cls(runtime.cache_dir, model, version, runtime.earlier_caches)
        if runtime.sharing:
            cache._sharing, cache._earlier = runtime.sharing, runtime.sharing.fetch(cache.prefix)
        return cache

    def read(self, keys: Keys, so_far: Found | None = None) -> Found:
        """The vectors for sorted `keys`, and which of them were found. It adds to `so_far`."""
        vectors, found = so_far or (np.empty((len(keys), 2, 0), np.int8), np.zeros(len(keys), bool))
        for file in self._files():
            if found.all():
                break
            if (shard := _read_shard(file)) is None:
                continue
            rows, hits = _look_up(shard["key"], keys)
            hits &= ~found[rows]
            if not found.any():
                vectors = np.empty((len(keys), *shard["vector"].shape[1:]), np.int8)
            vectors[rows[hits]] = shard["vector"][hits]
            found[rows[hits]] = True
        return vectors, found

    def in_series(self, keys: Keys, series: str) -> Bools:
        """Which of the sorted `keys` a shard of this series holds."""
        found = np.zeros(len(keys), bool)
        for file in self._files(series):
            if (shard := _read_shard(file)) is not None:
                rows, hits = _look_up(shard["key"], keys)
                found[rows[hits]] = True
        return found

    def write(self, keys: Keys, vectors: NDArray[np.int8], series: str = "") -> None:
        try:
            file = self.save(keys, vectors, series)
        except OSError:  # A full disk or an eviction costs the next job time, not this its result.
            return
        if self._sharing:
            self._sharing.keep(file)

    def save(self, keys: Keys, vectors: NDArray[np.int8], series: str) -> Path:
        """Two workers that embed one shard give its file one name."""
        shard = np.empty(len(keys), [("key", "S16"), ("vector", "i1", vectors.shape[1:])])
        shard["key"], shard["vector"] = keys, vectors
        content = io.BytesIO()
        np.save(content, shard)
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = self._folder / f"{uuid.uuid4().hex}.part"
        try:
            draft.write_bytes(content.getbuffer())
            return self._publish(draft, series + name_for(keys), content.getvalue())
        finally:
            draft.unlink(missing_ok=True)

    def _files(self, series: str = "") -> Iterator[Path]:
        for root in dict.fromkeys((self._folder.parent, *self._earlier)):
            yield from sorted(root.glob(f"{self.prefix}{series}*.npy"))

    def _publish(self, file: Path, name: str, content: bytes) -> Path:
        return file.replace(self._folder / f"{self._version}-{name}-{_checksum(content)}.npy")

    def _adopt_unchecked_shards(self) -> None:
        """Shards from before checksums. Only the default encoders still give the same vectors."""
        for file in self._folder.glob("?" * 32 + ".npy"):
            with suppress(OSError, ValueError, EOFError):
                np.load(file)
                self._publish(file, file.stem, file.read_bytes())


def _look_up(some: Keys, keys: Keys) -> tuple[Ints, Bools]:
    """Where each of `some` would be among the sorted `keys`, and whether it is."""
    rows = np.searchsorted(keys, some).clip(max=len(keys) - 1)
    return rows, keys[rows] == some


def _read_shard(file: Path) -> NDArray[np.void] | None:
    """None if it was evicted. One that is torn or garbled is removed, to be encoded anew."""
    with suppress(OSError):
        content = file.read_bytes()
        if file.stem.endswith(_checksum(content)):
            return np.asarray(np.load(io.BytesIO(content)))
        file.unlink()
    return None


def _checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


def _digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=8).hexdigest()
