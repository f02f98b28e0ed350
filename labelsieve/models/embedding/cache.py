"""Embeddings on disk: a folder per model, holding shards that are never changed once written."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from labelsieve.arrays import Bools

Keys = NDArray[np.bytes_]

_FORMAT = 2
"""Raised whenever the same model would give another vector for the same text."""


def text_keys(texts: Sequence[str]) -> Keys:
    return np.array([blake2b(text.encode(), digest_size=16).digest() for text in texts], "S16")


class EmbeddingCache:
    """Safe to share: a shard appears whole or not at all, and may vanish at any moment."""

    def __init__(self, root: Path, model: str) -> None:
        # A folder's weights can be replaced under the same name.
        weights = sorted(Path(model).expanduser().glob("*.safetensors"))
        stamps = [file.stat().st_mtime_ns for file in weights]
        digest = blake2b(repr((_FORMAT, model, stamps)).encode(), digest_size=8).hexdigest()
        self._folder = root / f"embeddings-{digest}"

    def read(self, keys: Keys) -> tuple[NDArray[np.int8], Bools]:
        """The vectors for sorted `keys`, and which of them were found."""
        vectors = np.empty((len(keys), 2, 0), np.int8)
        found = np.zeros(len(keys), bool)
        for file in sorted(self._folder.glob("*.npy")):
            if found.all():
                break
            try:
                shard = np.load(file, mmap_mode="r")
            except (OSError, ValueError, EOFError):  # Evicted, or torn by a power cut.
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
        draft = self._folder / f"{uuid.uuid4().hex}.part"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                np.save(file, shard)
            draft.replace(draft.with_suffix(".npy"))
        except OSError:  # A full disk or an eviction costs the next job time, not this its result.
            with suppress(OSError):
                draft.unlink()
