"""Embeddings on disk: a folder per model, holding shards that are never changed once written."""

import io
import uuid
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from labelsieve.arrays import Bools
from labelsieve.models.language import ENGLISH_MODEL, MULTILINGUAL_MODEL

Keys = NDArray[np.bytes_]

_FORMAT = 2
"""Raised whenever the same model would give another vector for the same text."""


def text_keys(texts: Sequence[str]) -> Keys:
    return np.array([blake2b(text.encode(), digest_size=16).digest() for text in texts], "S16")


class EmbeddingCache:
    """Safe to share: a shard appears whole or not at all, and may vanish at any moment.

    A shard's name holds the model's version and the checksum of its bytes.
    """

    def __init__(
        self, root: Path, model: str, version: str = "", earlier: Sequence[Path] = ()
    ) -> None:
        """`version` tells apart the models that have gone by one name. `earlier` are only read."""
        # A folder's weights can be replaced under the same name.
        weights = sorted(Path(model).expanduser().glob("*.safetensors"))
        stamps = [file.stat().st_mtime_ns for file in weights]
        self._folder = root / f"embeddings-{_digest(repr((_FORMAT, model, stamps)))}"
        self._earlier = [other / self._folder.name for other in earlier]
        self._version = _digest(version)
        if model in (ENGLISH_MODEL, MULTILINGUAL_MODEL):
            self._adopt_unchecked_shards()

    def read(self, keys: Keys) -> tuple[NDArray[np.int8], Bools]:
        """The vectors for sorted `keys`, and which of them were found."""
        vectors = np.empty((len(keys), 2, 0), np.int8)
        found = np.zeros(len(keys), bool)
        for file in self._files():
            if found.all():
                break
            if (shard := _read_shard(file)) is None:
                continue
            rows = np.searchsorted(keys, shard["key"]).clip(max=len(keys) - 1)
            hits = (keys[rows] == shard["key"]) & ~found[rows]
            if not found.any():
                vectors = np.empty((len(keys), *shard["vector"].shape[1:]), np.int8)
            vectors[rows[hits]] = shard["vector"][hits]
            found[rows[hits]] = True
        return vectors, found

    def write(self, keys: Keys, vectors: NDArray[np.int8]) -> None:
        shard = np.empty(len(keys), [("key", "S16"), ("vector", "i1", vectors.shape[1:])])
        shard["key"], shard["vector"] = keys, vectors
        content = io.BytesIO()
        np.save(content, shard)
        draft = self._folder / f"{uuid.uuid4().hex}.part"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(content.getbuffer())
            self._publish(draft, content.getvalue())
        except OSError:  # A full disk or an eviction costs the next job time, not this its result.
            with suppress(OSError):
                draft.unlink()

    def _files(self) -> Iterator[Path]:
        for folder in (self._folder, *self._earlier):
            yield from sorted(folder.glob(f"{self._version}-*.npy"))

    def _publish(self, file: Path, content: bytes) -> None:
        file.replace(self._folder / f"{self._version}-{file.stem}-{_checksum(content)}.npy")

    def _adopt_unchecked_shards(self) -> None:
        """Shards from before checksums. Only the default encoders still give the same vectors."""
        for file in self._folder.glob("?" * 32 + ".npy"):
            with suppress(OSError, ValueError, EOFError):
                np.load(file)
                self._publish(file, file.read_bytes())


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
