"""What a model of raters is: the chance of each vote, under each truth that its item may have."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from labelsieve.arrays import Bools, Floats, Ints, Matrix
from labelsieve.methods.auto.noise.crowd.parameters import TUNED
from labelsieve.schemas.examples import Ratings

Likelihood = Callable[[dict[str, float]], Matrix]
"""The log likelihood of some votes, as a function of the strengths of the priors."""


@dataclass(frozen=True)
class Chunk:
    """Some items, with all their ratings."""

    place: slice
    """Among the rows that were asked for."""
    rows: Ints
    ratings: Ints
    """Positions in the crowd's ratings."""
    owners: Ints
    """Each rating's item, as a position in `rows`."""

    def by_item(self, values: Matrix) -> Matrix:
        count = len(self.ratings)
        cells = (np.ones(count, np.float32), (self.owners, np.arange(count)))
        return np.asarray(csr_array(cells, (len(self.rows), count)) @ values)


class RaterModel(ABC):
    """No item is judged by what it taught itself, or a rater's only vote would vouch for them."""

    priors: tuple[str, ...]
    """The names of those whose strength is fitted."""

    def __init__(self, ratings: Ratings, teaching: Bools, candidates: Floats) -> None:
        """`teaching` marks the items to learn from. `candidates` are the possible true labels."""
        self.ratings, self.teaching, self.candidates = ratings, teaching, candidates
        self.sizes = np.bincount(ratings.items, minlength=len(teaching))
        self.starts = self.sizes.cumsum() - self.sizes
        self._raters = ratings.raters + 1
        self._known = ratings.raters >= 0
        pairs = ratings.items * (self._raters.max() + 1) + self._raters
        self._rater_and_item = np.unique(pairs, return_inverse=True)[1]
        self._strengths = dict.fromkeys(self.priors, TUNED.start_strength)
        """Of each prior, in imagined ratings."""

    def chunks(self, rows: Ints, cells: int = TUNED.chunk_cells) -> Iterator[Chunk]:
        filled = self.sizes[rows].clip(1).cumsum() * len(self.candidates) // cells
        ends = [*(np.flatnonzero(np.diff(filled)) + 1), len(rows)]
        for start, end in zip([0, *ends], ends, strict=False):
            some = rows[start:end]
            sizes = self.sizes[some]
            owners = np.repeat(np.arange(len(some)), sizes)
            shifts = self.starts[some] + sizes - sizes.cumsum()
            yield Chunk(slice(start, end), some, np.arange(len(owners)) + shifts[owners], owners)

    def log_likelihood(self, chunk: Chunk) -> Matrix:
        """Ratings × candidates."""
        return self._likelihood(chunk)(self._strengths)

    def tune(self, chunk: Chunk, log_prior: Matrix) -> None:
        """Doubles or halves each prior's strength, if that predicts unseen items' votes better."""
        likelihood = self._likelihood(chunk)

        def fit(strengths: dict[str, float]) -> float:
            joint = log_prior + chunk.by_item(likelihood(strengths))
            top = joint.max(axis=1, keepdims=True)
            return float((top[:, 0] + np.log(np.exp(joint - top).sum(axis=1))).sum(dtype=float))

        best = fit(self._strengths)
        for name, strength in self._strengths.items():
            for tried in np.clip([strength * 2, strength / 2], *TUNED.strength_bounds).tolist():
                if (found := fit(self._strengths | {name: tried})) > best:
                    best, self._strengths[name] = found, tried
                    break

    def _elsewhere(self, values: Floats) -> Matrix:
        """For each rating, the sum of its rater's values on other items. 0 for an unknown rater."""
        raters, pairs = self._raters, self._rater_and_item
        total = np.bincount(raters, values)[raters] - np.bincount(pairs, values)[pairs]
        return np.asarray(total * self._known, np.float32)

    @abstractmethod
    def _likelihood(self, chunk: Chunk) -> Likelihood: ...

    @abstractmethod
    def learn(self, beliefs: Iterator[tuple[Chunk, Matrix]]) -> None:
        """Takes the probability of each candidate, for the teaching items in rising order."""
