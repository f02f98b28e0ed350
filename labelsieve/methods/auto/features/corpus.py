"""Describes a row by its embeddings, its words and, if it has several texts, how alike they are."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from labelsieve.arrays import Ints, Matrix
from labelsieve.methods.auto.features import lexical
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.models.embedding import Embeddings, embed_layers, unit
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Texts

_TUNED = PARAMETERS.features

LIKENESS = 3
"""The first three measures of a pair say how alike its texts are."""
NUMBERS_THAT_DIFFER, LENGTH = 3, 4
"""Where those two measures are."""


@dataclass(frozen=True)
class Description:
    vectors: Matrix
    """Rows × parts × width. A pair has three parts: sum, gap and difference. Other rows, one."""
    counts: csr_array
    """The words and character n-grams of a text, or the words that only one of a pair has."""
    measures: Matrix
    """Numbers that compare the texts of a row. A single text has none."""


class Corpus:
    """The texts of a dataset with their embeddings. Descriptions are large, so made on demand."""

    def __init__(self, texts: Texts, source: str | NDArray[np.float16], runtime: Runtime) -> None:
        """`source` is an encoder's name, or the user's own vectors: rows × texts × width."""
        self.texts, self.sides = texts, len(texts[0])
        self.model = source if isinstance(source, str) else None
        if isinstance(source, str):
            self._embeddings = embed_layers([*chain.from_iterable(texts)], source, runtime)
        else:  # One vector stands for both layers.
            own = source.reshape(-1, 1, source.shape[-1])
            self._embeddings = Embeddings(own.repeat(2, axis=1), np.arange(len(own)))

    def topics(self, rows: Ints) -> Matrix:
        """A unit vector of what each row is about."""
        return self._direction(rows, -1)

    def forms(self, rows: Ints) -> Matrix:
        """A unit vector of how each row is written."""
        return self._direction(rows, 0)

    def word_rarity(self, rows: Ints) -> Matrix:
        words = lexical.split_words([text for row in rows for text in self.texts[row]])
        return lexical.rarity(lexical.word_grams(words, 1))

    def describe(self, rows: Ints, rarity: Matrix, partners: Ints | None = None) -> Description:
        """`partners` are the rows that each pair takes its second text from, if not its own."""
        if self.sides != 2:
            return self._describe_columns(rows)
        layers, words = self.layers(rows, 0), self._words(rows, 0)
        partners = rows if partners is None else partners
        return _describe_pairs(
            (layers, self.layers(partners, 1)), (words, self._words(partners, 1)), rarity
        )

    def layers(self, rows: Ints, side: int) -> Matrix:
        return self._embeddings.take(rows * self.sides + side)

    def all_layers(self, rows: Ints) -> Matrix:
        """The mean of `layers` over a row's texts."""
        total = self._sum(self._embeddings, rows)
        total /= self.sides
        return total

    def _direction(self, rows: Ints, layer: int) -> Matrix:
        alone = replace(self._embeddings, distinct=self._embeddings.distinct[:, layer])
        return unit(self._sum(alone, rows))

    def _sum(self, embeddings: Embeddings, rows: Ints) -> Matrix:
        total = embeddings.take(rows * self.sides)
        for side in range(1, self.sides):
            total += embeddings.take(rows * self.sides + side)
        return total

    def _describe_columns(self, rows: Ints) -> Description:
        """Each column keeps its own embedding, so that a long body cannot drown a short title."""
        layers = np.stack([self.layers(rows, side) for side in range(self.sides)], axis=1)
        columns = [self._words(rows, side) for side in range(self.sides)]
        words = [list(chain.from_iterable(row)) for row in zip(*columns, strict=True)]
        characters = lexical.character_grams(words, _TUNED.character_gram)
        counts = hstack([lexical.word_grams(words, _TUNED.word_gram), characters])
        first, second = np.triu_indices(self.sides, 1)
        cosines = np.einsum("rsw,rtw->rst", layers[:, :, -1], layers[:, :, -1])[:, first, second]
        return Description(layers.reshape(len(rows), 1, -1), counts.tocsr(), cosines)

    def _words(self, rows: Ints, side: int) -> list[list[str]]:
        return lexical.split_words([self.texts[row][side] for row in rows])


def _describe_pairs(
    layers: tuple[Matrix, Matrix], words: tuple[list[list[str]], list[list[str]]], rarity: Matrix
) -> Description:
    left, right = layers
    middle_cosine, cosine = np.einsum("rlw,rlw->lr", left, right)
    has_left, has_right = (lexical.word_grams(side, 1).sign() for side in words)
    shared = has_left.minimum(has_right) @ rarity
    kept, owed = shared / (has_left @ rarity + 1e-6), shared / (has_right @ rarity + 1e-6)
    sizes = [np.log1p([len(text) for text in side]) for side in words]
    variety = [np.array([len(set(text)) / (len(text) or 1) for text in side]) for side in words]
    numbers = [[set(filter(str.isdigit, text)) for text in side] for side in words]
    measures = [
        cosine,
        middle_cosine,
        _overlap(*(lexical.character_grams(side, _TUNED.pair_character_gram) for side in words)),
        np.log1p([len(a ^ b) for a, b in zip(*numbers, strict=True)]),
        sizes[0] + sizes[1],
        kept,
        owed,
        _overlap(*(lexical.word_grams(side, _TUNED.word_gram) for side in words)),
        sizes[0] - sizes[1],
        np.abs(sizes[0] - sizes[1]),
        variety[0] - variety[1],  # A text generator that fails tends to repeat itself.
    ]
    parts = [left + right, np.abs(left - right), left - right]
    return Description(
        np.stack(parts, axis=1).reshape(len(left), len(parts), -1),
        abs(has_left - has_right),
        np.stack(measures, axis=1).astype(np.float32),
    )


def _overlap(left: csr_array, right: csr_array) -> Matrix:
    """Dice's coefficient."""
    total = left.sum(axis=1) + right.sum(axis=1)
    return np.asarray(2 * left.minimum(right).sum(axis=1) / total.clip(1))
