"""Classes that are the levels of a scale, where neighbouring levels overlap by nature.

    P(true = k | x, given) = P(inlier) · [k = given] + P(outlier) · inlier(k | x)

The levels' ranks are taken for scores. `score_mixture` has the rest, and the reference.
"""

import re
from collections.abc import Sequence

import numpy as np

from labelsieve.arrays import Floats, Ints, Matrix
from labelsieve.methods.auto.features.linear import correlation
from labelsieve.methods.auto.noise.score_mixture import Levels, fit_mixtures
from labelsieve.methods.auto.optimiser import Optimiser
from labelsieve.methods.auto.parameters import PARAMETERS

_TUNED = PARAMETERS.order
_LEVELS = {
    -3: "never none terrible awful worst trivial",
    -1: "negative neg bad poor low disagree dissatisfied unsatisfied unlikely rarely mild minor "
    "easy unhappy",
    0: "neutral neither medium moderate average fair ok okay sometimes normal undecided",
    1: "positive pos good high agree satisfied likely often severe major hard difficult happy",
    3: "always excellent best critical urgent",
}
_LEVEL_OF = {word: level for level, words in _LEVELS.items() for word in words.split()}
_DEGREES = dict.fromkeys(("very", "strongly", "extremely", "highly", "completely"), 2.0)
_DEGREES |= dict.fromkeys(("somewhat", "slightly", "weakly", "mildly"), 0.5)


class OrdinalModel:
    def __init__(
        self, ranks: Ints, logits: list[Matrix], given: Ints, optimiser: Optimiser
    ) -> None:
        self._scores = ranks / ranks.max()
        self._direction = self._scores - self._scores.mean()
        raw = np.column_stack([each @ self._direction for each in logits])
        self._means, self._deviations = raw.mean(axis=0), raw.std(axis=0).clip(1e-9)
        predictions, scores = self._predictions(logits), self._scores[given]
        self.correlation = max(correlation(e[:, None], scores[:, None]) for e in predictions.T)
        levels = Levels(np.sort(self._scores), np.full(len(ranks), 1 / len(ranks)))
        self._ranks, self._mixtures = ranks, fit_mixtures(predictions, scores, optimiser, levels)

    def posteriors(self, logits: list[Matrix], given: Matrix) -> Matrix:
        """That of the usual fit, and that of the cautious one. `given` is one-hot."""
        posteriors = []
        for mixture in self._mixtures:
            inliers = mixture.inliers(self._predictions(logits))[:, self._ranks]
            rate = mixture.outlier_rate
            joint = inliers * ((1 - rate) * given + rate / len(self._ranks))
            posteriors.append(joint / joint.sum(axis=1, keepdims=True))
        return np.stack(posteriors, dtype=np.float32)

    def _predictions(self, logits: list[Matrix]) -> Floats:
        raw = np.column_stack([each @ self._direction for each in logits])
        return np.asarray((raw - self._means) / self._deviations)


def class_ranks(names: Sequence[str], given: Ints, estimates: Matrix | Floats) -> Ints | None:
    """Each class's place on the scale, or None if the classes form none.

    `estimates` are a model's out-of-fold scores for the rows whose classes are `given`.
    """
    if len(names) < _TUNED.min_classes:
        return None
    levels = [_level(name) for name in names]
    if None not in levels and len(set(levels)) == len(levels):
        return np.argsort(np.argsort(np.array(levels, float)))
    if np.bincount(given, minlength=len(names)).min() < _TUNED.min_class_rows:
        return None
    # The levels of a scale differ along one line. Other classes each have a direction of their own.
    means = np.stack([estimates[given == index].mean(axis=0) for index in range(len(names))])
    axes, sizes, _ = np.linalg.svd(means - means.mean(axis=0))
    if sizes[0] ** 2 <= _TUNED.min_share_on_line * (sizes**2).sum():
        return None
    positions = axes[:, 0]
    # Two clusters of classes lie along a line too, but with one wide gap in it.
    if np.diff(np.sort(positions)).max() > _TUNED.max_gap * np.ptp(positions):
        return None
    return np.argsort(np.argsort(positions))


def _level(name: str) -> float | None:
    words = re.findall(r"[^\W_]+", name.lower())
    degree = _DEGREES.get(words[0], 1) if words else 1
    rest = words if degree == 1 else words[1:]
    return degree * _LEVEL_OF[rest[0]] if rest and rest[0] in _LEVEL_OF else None
