"""Nyström features: a row is placed by how like it is to each of a fixed number of landmarks.

A linear model on them acts as a kernel model, at a cost that is linear in rows.
"""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from labelsieve.arrays import Ints, Matrix
from labelsieve.methods.auto.features import lexical
from labelsieve.methods.auto.features.corpus import Corpus, Description
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.models.algebra import Algebra, Array
from labelsieve.models.embedding import unit

_TUNED = PARAMETERS.features
_ROWS_AT_ONCE = 512
_BAND = 280
CHUNK_ROWS = 2048


@dataclass(frozen=True)
class Scaling:
    """Puts the parts of a description on comparable scales."""

    word_rarity: Matrix
    count_rarity: Matrix
    vector_mean: Matrix
    measure_mean: Matrix
    measure_spread: Matrix

    @classmethod
    def of(cls, described: Description, word_rarity: Matrix) -> Self:
        spread = described.measures.std(axis=0).clip(_TUNED.min_measure_deviation)
        spread[:1] /= _TUNED.cosine_weight
        return cls(
            word_rarity,
            lexical.rarity(described.counts),
            described.vectors.mean(axis=0),
            described.measures.mean(axis=0),
            spread * np.float32(np.sqrt(len(spread))),
        )

    def apply(self, described: Description) -> Description:
        return Description(
            unit(described.vectors - self.vector_mean),
            lexical.weigh(described.counts, self.count_rarity),
            (described.measures - self.measure_mean) / self.measure_spread,
        )


class FeatureMap:
    def __init__(self, scaling: Scaling, landmarks: Description, algebra: Algebra) -> None:
        self._scaling, self._landmarks, self._algebra = scaling, landmarks, algebra
        self._counts = landmarks.counts.T.tocsr()
        self._vectors, self._measures = map(algebra.put, (landmarks.vectors, landmarks.measures))
        among = self._kernel(landmarks)
        self._mean = among.mean(axis=0)
        self._whitener = algebra.whitener(among, _TUNED.jitter)
        self.width = len(landmarks.vectors) + 1

    @classmethod
    def of(cls, corpus: Corpus, shuffled_rows: Ints, algebra: Algebra) -> Self:
        """Takes its landmarks from the first rows. It sees no label."""
        rows = shuffled_rows[: _TUNED.statistics_rows]
        rarity = corpus.word_rarity(rows) if corpus.sides == 2 else np.empty(0, np.float32)
        described = corpus.describe(rows, rarity)
        scaling = Scaling.of(described, rarity)
        first = slice(_TUNED.landmarks)
        parts = described.vectors[first], described.counts[first], described.measures[first]
        return cls(scaling, scaling.apply(Description(*parts)), algebra)

    def features(self, corpus: Corpus, rows: Ints) -> Matrix:
        """Roughly centred. The last column is 1, for an intercept."""
        features = np.ones((len(rows), self.width), np.float32)

        def fill(start: int) -> None:
            chunk = slice(start, start + _ROWS_AT_ONCE)
            described = corpus.describe(rows[chunk], self._scaling.word_rarity)
            likeness = self._kernel(self._scaling.apply(described)) - self._mean
            # The whitener is triangular, so a band of its columns needs only the rows above it.
            for first in range(0, self.width - 1, _BAND):
                last = min(first + _BAND, self.width - 1)
                band = likeness[:, :last] @ self._whitener[:last, first:last]
                features[chunk, first:last] = self._algebra.get(band)

        self._algebra.each(fill, range(0, len(rows), _ROWS_AT_ONCE))
        return features

    def _kernel(self, rows: Description) -> Array:
        put, exp = self._algebra.put, self._algebra.exp
        vectors, marks = put(rows.vectors), self._vectors
        near = [exp(vectors[:, part] @ marks[:, part].T - 1) for part in range(vectors.shape[1])]
        words = put((rows.counts @ self._counts).toarray())
        if not rows.measures.shape[1]:
            return near[0] + _TUNED.word_weight * words
        measures = put(rows.measures)
        linear = measures @ self._measures.T
        squares = (measures**2).sum(axis=1)[:, None] + (self._measures**2).sum(axis=1)
        alike = exp((2 * linear - squares) / _TUNED.pair_bandwidth)
        if len(near) == 1:
            return near[0] + _TUNED.word_weight * (words + alike)
        # How much a likeness is worth depends on the topic, hence the product.
        topic, gap, difference = near
        rest = (
            _TUNED.pair_gap_weight * gap
            + _TUNED.pair_difference_weight * difference
            + _TUNED.pair_word_weight * words
            + _TUNED.pair_linear_weight * linear
        )
        return alike * (1 + _TUNED.pair_topic_weight * topic) + rest

    def tensors(self) -> dict[str, NDArray[Any]]:
        marks = self._landmarks
        return {field.name: getattr(self._scaling, field.name) for field in fields(Scaling)} | {
            "vectors": marks.vectors,
            "measures": marks.measures,
            "count_values": marks.counts.data,
            "count_columns": marks.counts.indices,
            "count_starts": marks.counts.indptr,
        }

    @classmethod
    def from_tensors(cls, tensors: dict[str, NDArray[Any]], algebra: Algebra) -> Self:
        scaling = Scaling(*(tensors[field.name] for field in fields(Scaling)))
        parts = tuple(tensors[f"count_{part}"] for part in ("values", "columns", "starts"))
        counts = csr_array(parts, shape=(len(tensors["vectors"]), len(scaling.count_rarity)))
        return cls(scaling, Description(tensors["vectors"], counts, tensors["measures"]), algebra)
