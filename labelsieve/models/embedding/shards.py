"""Cuts texts into the shards that are encoded, cached and shared as one.

In int8 a vector depends a little on the other texts of its batch. So a cut depends on the texts
alone, and never on how many workers there are or which of them takes a shard.
"""

from collections.abc import Sequence

import numpy as np

from labelsieve.arrays import Ints

_TEXTS_PER_SHARD = 8192

_WORTH_SHARING = 256 << 10
"""Fewer bytes of text are embedded before another worker could be of much help."""
_SMALLEST, _LARGEST = 32 << 10, 256 << 10
"""A shard outweighs its bookkeeping, and does not keep its worker long from a job that waits."""
_SHARE_OF_REST = 6
_BYTES_OF_MARKS = 8
"""What the tokens that open and close each text are worth."""


def sizes_of(texts: Sequence[str]) -> Ints:
    """The work of each text. In any script, bytes follow tokens better than characters do."""
    return np.array([len(text.encode()) + _BYTES_OF_MARKS for text in texts])


def is_worth_sharing(sizes: Ints) -> bool:
    return int(sizes.sum()) >= _WORTH_SHARING


def for_one_worker(texts: Sequence[str]) -> list[Ints]:
    """Texts of like length share a shard, which fills the batches."""
    order = np.argsort([len(text) for text in texts], kind="stable")
    return np.split(order, range(_TEXTS_PER_SHARD, len(order), _TEXTS_PER_SHARD))


def for_many_workers(sizes: Ints) -> list[Ints]:
    """Guided self-scheduling: the shards get smaller, so that all workers finish together."""
    order = np.argsort(-sizes, kind="stable")
    ends = np.cumsum(sizes[order])
    cuts: list[int] = []
    done = 0
    while True:
        wanted = min(max((ends[-1] - done) // _SHARE_OF_REST, _SMALLEST), _LARGEST)
        last = int(np.searchsorted(ends, done + wanted))
        if last >= len(order) - 1:
            return np.split(order, cuts)
        cuts.append(last + 1)
        done = ends[last]
