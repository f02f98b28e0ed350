"""How oddly each text is spelt, by the dataset's own standard. It needs no dictionary."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from labelsieve.arrays import Floats, Ints
from labelsieve.checks.characters import Hashes, chunks, grams
from labelsieve.checks.spread import deviations

_SAMPLE = 10_000
_TABLE_BITS = 20
_SIZES = (1, 2, 3)
_SMOOTHING = 3
_MIN_SPREAD = 0.15
_FAMILIAR_SHARE = 0.01
_TYPICAL_LETTERS, _MOST_LETTERS = 7, 28
"""A longer text is surer evidence, up to a point: the words of one text are often odd together."""


class Spelling:
    """A character trigram model of the dataset's vocabulary."""

    def __init__(self, words: Sequence[Sequence[str]], usual: Ints) -> None:
        """`words` has each text's, and `usual` the texts to learn from."""
        self._words = words
        sample = usual[:: len(usual) // _SAMPLE + 1]
        counts = Counter(word for at in sample for word in dict.fromkeys(words[at]))
        least = max(2, _FAMILIAR_SHARE * len(sample))
        familiar = {word for word, count in counts.items() if count > least}
        self.familiar = np.array(
            [sum(map(familiar.__contains__, each)) / max(len(each), 1) for each in words]
        )
        """For each text, the share of its words that many other texts have."""
        self._vocabulary = sorted(counts)

    def oddness(self, texts: Ints) -> Floats:
        """How much more these texts' words surprise than usual ones, in standard deviations."""
        unknown = {word for at in texts for word in self._words[at]}.difference(self._vocabulary)
        words = [*self._vocabulary, *sorted(unknown)]
        padded = np.array([f" {word}" for word in words], object)
        usual, halves = np.arange(len(self._vocabulary)), np.arange(len(words)) % 2
        surprise = np.empty(len(words))
        for half in (0, 1):  # No word is scored by a model that has learnt it.
            taught = padded[usual[halves[usual] != half]]
            surprise[halves == half] = _surprise(padded[halves == half].tolist(), taught.tolist())
        odd = dict(zip(words, deviations(surprise, usual, _MIN_SPREAD).tolist(), strict=True))

        found = np.empty(len(texts))
        for place, at in enumerate(texts):
            letters = sum(map(len, self._words[at]))
            mean = sum(odd[word] * len(word) for word in self._words[at]) / letters
            found[place] = mean * np.sqrt(min(letters, _MOST_LETTERS) / _TYPICAL_LETTERS)
        return found


def _surprise(texts: Sequence[str], taught: Sequence[str]) -> Floats:
    """The mean of -log P(character | the two before it), backing off to shorter contexts."""
    ones, twos, threes = (
        np.bincount(_cells(taught, size)[0], minlength=1 << _TABLE_BITS) for size in _SIZES
    )
    total, found = ones.sum(), []
    for part in chunks(texts):
        (one, starts), (two, _), (three, _) = (_cells(texts[part], size) for size in _SIZES)
        chance = (ones[np.roll(one, -2)] + 1) / (total + 1)
        chance = (twos[np.roll(two, -1)] + _SMOOTHING * chance) / (
            ones[np.roll(one, -1)] + _SMOOTHING
        )
        chance = (threes[three] + _SMOOTHING * chance) / (twos[two] + _SMOOTHING)
        lengths = np.diff(starts, append=len(one))
        surprise = -np.log(chance)
        surprise[starts + lengths - 1] = surprise[starts + lengths - 2] = 0  # Past the text's end.
        found.append(np.add.reduceat(surprise, starts) / (lengths - 2).clip(1))
    return np.concatenate(found)


def _cells(texts: Sequence[str], size: int) -> tuple[Hashes, Ints]:
    hashes, starts = grams(texts, size)
    return np.asarray(hashes >> (32 - _TABLE_BITS)), starts
