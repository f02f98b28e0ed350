"""A row's candidate sets: all the ways to change the few classes that are most in doubt."""

from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Self

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints, Matrix
from labelsieve.methods.auto.noise.model import Belief


@cache
def _changes(classes: int) -> Matrix:
    """Classes × candidates, with a 1 where the candidate changes the class."""
    return np.asarray(np.arange(2**classes) >> np.arange(classes)[:, None] & 1, np.float32)


@dataclass(frozen=True)
class Candidates:
    start: Bools
    """Rows × all classes: the given set, or a guess where there is none. It is candidate 0."""
    doubted: Ints
    """Rows × a few classes. Candidate n changes those whose bit is set in n."""

    @classmethod
    def of(cls, start: Bools, doubt: Matrix, count: int) -> Self:
        count = min(count, start.shape[1])
        return cls(start, np.argpartition(-doubt, count - 1, axis=1)[:, :count])

    def take(self, rows: Ints) -> Self:
        return replace(self, start=self.start[rows], doubted=self.doubted[rows])

    @property
    def changes(self) -> Matrix:
        return _changes(self.doubted.shape[1])

    @property
    def signs(self) -> Matrix:
        """For each doubted class, 1 if a change adds it and -1 if it takes it away."""
        return 1 - 2 * np.take_along_axis(self.start, self.doubted, 1).astype(np.float32)

    def gains(self, values: Matrix) -> Matrix:
        """The sum of `values` (rows × classes) over each candidate's classes, less the start's."""
        return (np.take_along_axis(values, self.doubted, 1) * self.signs) @ self.changes

    def sums(self, values: Matrix) -> Matrix:
        return np.asarray((values * self.start).sum(axis=1, keepdims=True) + self.gains(values))

    @property
    def sizes(self) -> Matrix:
        return np.asarray(self.start.sum(1, np.float32)[:, None] + self.signs @ self.changes)

    def distances(self, others: Matrix) -> Matrix:
        """In how many classes each candidate differs from the row's entry of `others`."""
        return np.asarray(others.sum(axis=1, keepdims=True) + self.sums(1 - 2 * others))

    def hashes(self) -> Floats:
        """Equal for equal sets. They are sums of whole numbers that a float holds exactly."""
        weights = np.random.default_rng(0).integers(2**42, size=self.start.shape[1]).astype(float)
        changed = (weights[self.doubted] * self.signs) @ self.changes
        return np.asarray(np.einsum("rc,c->r", self.start, weights)[:, None] + changed)

    def means(self, probabilities: Matrix) -> Matrix:
        means = self.start.astype(np.float32)
        moved = self.signs * (probabilities @ self.changes.T)
        np.add.at(means, (np.arange(len(means))[:, None], self.doubted), moved)
        return means


@dataclass(frozen=True)
class SetBelief(Belief):
    """Numbering every candidate would swell the job's table of sets. So `candidates` has a number
    only for a row's given and verified sets and its opinions, and -1 for the others."""

    sets: Candidates

    def take(self, rows: Ints) -> "SetBelief":
        common = super().take(rows)
        parts = {field.name: getattr(common, field.name) for field in fields(Belief)}
        return replace(self, **parts, sets=self.sets.take(rows))

    def expected(self, probabilities: Matrix) -> Matrix:
        """Rows × classes: the chance of each class, given that of each candidate."""
        return self.sets.means(probabilities)

    def summed(self, by_class: Matrix) -> Matrix:
        """Rows × candidates: the sum over each one's classes, up to a constant for each row."""
        return self.sets.gains(by_class)
