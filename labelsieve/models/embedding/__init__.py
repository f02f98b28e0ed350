"""Turns texts into unit vectors with a frozen encoder, and remembers them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labelsieve.arrays import Ints
from labelsieve.models.embedding.cache import EmbeddingCache, text_keys
from labelsieve.models.embedding.pipeline import read_pipeline
from labelsieve.models.hub import model_stamp
from labelsieve.models.runtime import Runtime

_TEXTS_PER_SHARD = 8192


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
    pipeline = read_pipeline(model, runtime)
    version = f"{model_stamp(model, runtime)} {pipeline}"
    cache = EmbeddingCache(runtime.cache_dir, model, version, runtime.earlier_caches)
    vectors, found = cache.read(keys)
    missing = np.flatnonzero(~found)
    if len(missing) == 0:
        return Embeddings(vectors, index)

    # Imported late, so that a job whose texts are all cached loads no encoder.
    from labelsieve.models.embedding.encoder import Encoder

    encoder = Encoder(model, runtime, pipeline)
    if not found.any():
        vectors = np.empty((len(keys), 2, encoder.width), np.int8)
    # Texts of like length share a shard, which fills the batches.
    sizes = np.array([len(texts[row]) + 1 for row in first])
    missing = missing[np.argsort(sizes[missing], kind="stable")]
    done, total = 0, int(sizes[missing].sum())
    for start in range(0, len(missing), _TEXTS_PER_SHARD):
        shard = missing[start : start + _TEXTS_PER_SHARD]
        size = int(sizes[shard].sum())

        def report(share: float, done: int = done, size: int = size) -> None:
            runtime.report.progress("embedding", done + share * size, total)

        vectors[shard] = encoder.encode([texts[row] for row in first[shard]], report)
        cache.write(keys[shard], vectors[shard])
        done += size
    return Embeddings(vectors, index)
