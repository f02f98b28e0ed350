"""New rows that the earlier rows say nothing about: new topics, and lone outliers.

If new and earlier rows came from one source, the new ones among a row's nearest neighbours would be
binomial (Schilling 1986). A topic is a linked set of rows with far more than that. It is new only
if it also lies far from the earlier rows: otherwise an old topic has merely become common.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.checks.characters import plain, split_words
from labelsieve.checks.neighbours import Neighbours, Vectors, find_neighbours
from labelsieve.checks.spread import as_score, deviations
from labelsieve.models.algebra import Algebra
from labelsieve.models.runtime import Reporter
from labelsieve.schemas.examples import Texts

_NEIGHBOURS = 10
_NEAREST = 3
_USUAL_ROWS = 600
_MIN_EARLIER_ROWS = 30
_MIN_SPREAD = 0.02
_LONE_DEVIATIONS = 3.0
_FAMILIAR_DEVIATIONS = 1.5
_EARLIER_FOR_EACH_NEW = 4
"""More new rows than that would surround each other without any drift, so some stand for all."""
_CHANCE = 0.02
_MIN_TOPIC_ROWS = 4
_TOPIC_DEVIATIONS = 0.6
_WORD_ROWS = 2000
_WORDS = 3


@dataclass(frozen=True)
class Drift:
    """Each array has an entry per new row."""

    topics: Ints
    """The number of its new topic, the largest first, or -1."""
    lone: Bools
    """Unlike the earlier rows, and in no new topic."""
    familiar: Bools
    """Near enough to earlier rows that what they taught holds for it."""
    scores: Floats
    neighbours: Ints
    """The earlier rows most like it."""


def find_drift(
    vectors: Vectors, copy_of: Ints, earlier: Ints, algebra: Algebra, report: Reporter
) -> Drift:
    """The new rows come first, and `copy_of` has the first of each one's copies among them.

    `earlier` has no copies, and is in random order.
    """
    new = np.arange(len(copy_of))
    asked = np.append(new, earlier[:_USUAL_ROWS])
    search = partial(find_neighbours, vectors, count=_NEIGHBOURS, algebra=algebra, report=report)
    near = search(asked, earlier)
    topics, neighbours = np.full(len(new), -1), near.rows[new]
    if len(earlier) < _MIN_EARLIER_ROWS:
        return Drift(topics, topics >= 0, topics < 0, np.zeros(len(new)), neighbours)
    distances = -near.likeness[:, :_NEAREST].mean(axis=1, dtype=np.float64)
    far = deviations(distances, np.arange(len(new), len(asked)), _MIN_SPREAD)[new]

    scores = np.array([as_score(each, _LONE_DEVIATIONS) for each in far.clip(0)])
    crowds = _crowds(search, copy_of, len(earlier), near)
    found = [rows for rows in crowds if np.median(far[rows]) > _TOPIC_DEVIATIONS]
    for number, rows in enumerate(sorted(found, key=len, reverse=True)):
        topics[rows] = number
        scores[rows] = as_score(float(np.median(far[rows])), _TOPIC_DEVIATIONS)
    lone, familiar = far > _LONE_DEVIATIONS, far < _FAMILIAR_DEVIATIONS
    return Drift(topics, lone & (topics < 0), familiar & (topics < 0), scores, neighbours)


def _crowds(
    search: Callable[[Ints, Ints], Neighbours], copy_of: Ints, earlier: int, near: Neighbours
) -> list[Ints]:
    """The sets of new rows that are nearer to each other than to earlier rows."""
    new = np.arange(len(copy_of))
    distinct = np.random.default_rng(0).permutation(np.unique(copy_of))
    among = distinct[: earlier // _EARLIER_FOR_EACH_NEW]
    fellows = search(copy_of, among)
    # The n-th nearest new row is among the k nearest of all if it beats the (k + 1 - n)-th earlier.
    close = fellows.likeness > near.likeness[new, ::-1]
    share = len(among) / (len(among) + earlier)
    crowded = bdtrc(close.sum(axis=1) - 1, _NEIGHBOURS, share) < _CHANCE
    # A row on the edge of a topic joins it if its nearest row of all is one of the topic's.
    links = close & crowded[:, None]
    links[:, 0] |= fellows.likeness[:, 0] > near.likeness[new, 0]
    starts, places = np.nonzero(links & crowded[fellows.rows])
    ends = np.append(fellows.rows[starts, places], copy_of)
    graph = csr_array((np.ones(len(ends)), (np.append(starts, new), ends)), (len(new),) * 2)
    sets = connected_components(graph, directed=False)[1]
    sizes = np.bincount(sets[distinct], crowded[distinct])
    return [np.flatnonzero(sets == each) for each in np.flatnonzero(sizes >= _MIN_TOPIC_ROWS)]


def telling_words(texts: Texts, topic: Ints, earlier: Ints) -> list[str]:
    """By their part in the divergence of the topic's words from the earlier rows'."""

    def shares(rows: Ints) -> dict[str, float]:
        words = (dict.fromkeys(split_words(plain(" ".join(texts[row])))) for row in rows)
        counts = Counter(word for each in words for word in each if _is_word(word))
        return {word: count / len(rows) for word, count in counts.items() if count > 1}

    usual, floor = shares(earlier[:_WORD_ROWS]), 1 / min(len(earlier), _WORD_ROWS)
    parts = {
        word: share * np.log(share / (usual.get(word, 0) + floor) / 2)
        for word, share in shares(topic[:_WORD_ROWS]).items()
    }
    best = sorted(parts, key=parts.__getitem__, reverse=True)[:_WORDS]
    return [word for word in best if parts[word] > 0]


def _is_word(word: str) -> bool:
    return word.isalpha() and (len(word) > 2 or not word.isascii())
