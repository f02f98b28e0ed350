"""Raters of scores: each leans by a constant, scatters by their own amount, and sometimes slips.

    P(vote = x | true = t, rater r) = (1 - ε_r) · Normal(x; t + b_r, σ_r²) + ε_r · P(x)

The first term is the bias and variance model of Piech et al. (2013), "Tuned models of peer
assessment in MOOCs". The second is a vote that ignores the item, as in MACE (Hovy et al. 2013).
Scores come in steps and stop at the scale's ends, so the normal curve is integrated over a vote's
step, and the two end steps take its tails. b, σ² and ε are shrunk to 0 and to the crowd's, by
strengths that maximise the likelihood of the votes. Every sum leaves out the item that is judged.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr

from labelsieve.arrays import Bools, Floats, Matrix
from labelsieve.labels.grid import grid_step
from labelsieve.labels.scale import Scale
from labelsieve.methods.auto.noise.crowd.parameters import TUNED
from labelsieve.methods.auto.noise.crowd.raters import Chunk, Likelihood, RaterModel
from labelsieve.schemas.examples import Ratings

_LEVELS = np.linspace(0, 1, TUNED.levels, dtype=np.float32)
_LEVEL = 1 / (TUNED.levels - 1)


class LeaningModel(RaterModel):
    """Works in shares of the range."""

    priors = ("leaning", "scatter", "slips")

    def __init__(self, ratings: Ratings, teaching: Bools, tame: Floats) -> None:
        """`tame` has the votes that set the scale. The others count as its nearest end."""
        scale = Scale.of(tame)
        span = scale.span or 1
        super().__init__(ratings, teaching, np.linspace(scale.low, scale.low + span, TUNED.levels))
        self._step = max(grid_step(tame) / span, _LEVEL)
        scores = np.round((ratings.labels - scale.low) / span, 6).clip(0, 1)
        self._scores = scores.astype(np.float32)
        steps = np.round(scores / self._step).astype(np.int64)
        self._popularity = (np.bincount(steps)[steps] / len(steps)).astype(np.float32)
        self._variance, self._slip_rate = TUNED.start_deviation**2, TUNED.start_slip_rate
        self._sums = np.zeros((4, len(steps)), np.float32)
        """For each rating, of its rater's others: slips, the rest, their errors and squares."""

    def learn(self, beliefs: Iterator[tuple[Chunk, Matrix]]) -> None:
        found = np.zeros(self._sums.shape)
        for chunk, belief in beliefs:
            at = chunk.ratings
            leaning, deviation, slip_rate = self._rater(chunk, self._strengths)
            low, high = self._edges(chunk, leaning, deviation)
            mass = (ndtr(high) - ndtr(low)).clip(1e-7)
            meant = (1 - slip_rate) * mass
            meant *= belief[chunk.owners] / (meant + slip_rate * self._popularity[at, None])
            # The moments of a standard normal variable that is known to lie between the edges.
            at_low, at_high = (np.exp(-(edge**2) / 2) / np.sqrt(2 * np.pi) for edge in (low, high))
            first = (meant * (at_low - at_high) / mass).sum(axis=1)
            second = (meant * (1 + (low * at_low - high * at_high) / mass)).sum(axis=1)
            weight, deviation = meant.sum(axis=1), deviation[:, 0]
            error = weight * leaning[:, 0] + deviation * first
            found[:, at] = 1 - weight, weight, error, deviation**2 * second.clip(0)
        slips, meant_votes, _, squares = found.sum(axis=1)
        self._slip_rate = (slips + 2 * TUNED.start_slip_rate) / (slips + meant_votes + 2)
        self._variance = (squares + 2 * TUNED.start_deviation**2) / (meant_votes + 2)
        self._sums = np.stack([self._elsewhere(each) for each in found])

    def _likelihood(self, chunk: Chunk) -> Likelihood:
        def likelihood(strengths: dict[str, float]) -> Matrix:
            leaning, deviation, slip_rate = self._rater(chunk, strengths)
            low, high = self._edges(chunk, leaning, deviation)
            slip = slip_rate * self._popularity[chunk.ratings, None]
            return np.asarray(np.log((1 - slip_rate) * (ndtr(high) - ndtr(low)) + slip))

        return likelihood

    def _rater(self, chunk: Chunk, strengths: dict[str, float]) -> tuple[Matrix, Matrix, Matrix]:
        """A column each of b, σ and ε, for the chunk's ratings."""
        slips, meant, errors, squares = self._sums[:, chunk.ratings, None]
        s1, s2, s3 = (strengths[name] for name in self.priors)
        variance = (squares + s2 * float(self._variance)) / (meant + s2)
        slip_rate = (slips + s3 * float(self._slip_rate)) / (slips + meant + s3)
        return errors / (meant + s1), np.sqrt(variance.clip(_LEVEL**2)), slip_rate

    def _edges(self, chunk: Chunk, leaning: Matrix, deviation: Matrix) -> tuple[Matrix, Matrix]:
        """Of each vote's step, in deviations from each candidate."""
        scores, half = self._scores[chunk.ratings, None], self._step / 2
        low = np.where(scores < half, -9, scores - half) - leaning
        high = np.where(scores > 1 - half, 9, scores + half) - leaning
        return (low - _LEVELS) / deviation, (high - _LEVELS) / deviation
