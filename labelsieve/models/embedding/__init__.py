"""Turns texts into unit vectors with a frozen encoder, and remembers them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from labelsieve.models.embedding.cache import Cache, text_keys
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Ints

_TEXTS_PER_SHARD = 8192


def embed(texts: Sequence[str], model: str, runtime: Runtime) -> NDArray[np.float32]:
    """One unit vector per text. `model` is a hub name or a folder."""
    vectors, index = embed_distinct(texts, model, runtime)
    return vectors[index].astype(np.float32)


def embed_distinct(
    texts: Sequence[str], model: str, runtime: Runtime
) -> tuple[NDArray[np.float16], Ints]:
    """As `embed` in less memory: the vector of `texts[i]` is `vectors[index[i]]`."""
    keys, first, index = np.unique(text_keys(texts), return_index=True, return_inverse=True)
    cache = Cache(runtime.cache_dir, model)
    vectors, found = cache.read(keys)
    missing = np.flatnonzero(~found)
    if len(missing) == 0:
        return vectors, index

    # Imported late, so that a job whose texts are all cached loads no encoder.
    from labelsieve.models.embedding.encoder import Encoder

    encoder = Encoder(model, runtime)
    if not found.any():
        vectors = np.empty((len(keys), encoder.width), np.float16)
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
    return vectors, index
