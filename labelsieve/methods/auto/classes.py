"""Judges class labels by three noise models that go wrong in different ways.

Two are flexible: one expects errors to fall evenly, one lets some classes be confused more. They
see stray errors, but learn the mistakes that rules and raters make in patterns. The third knows
only each class's centre and name. It is too stiff to learn such a pattern, so it sees it as noise.
"""

from dataclasses import dataclass

import numpy as np

from labelsieve.arrays import Matrix
from labelsieve.methods.auto.beliefs import Batch, Belief, Fitted, one_hot, predicts
from labelsieve.methods.auto.class_noise import ClassNoise, NoisePrior, fit_class_noise
from labelsieve.methods.auto.class_views import ClassViews
from labelsieve.methods.auto.copies import Copies
from labelsieve.methods.auto.evidence import Evidence

_CLUES = ("kernel", "centre", "name", "outside")
_EVEN = NoisePrior(strength=0.05, bias=60, sink=0.1, pair=0.1)
_UNEVEN = NoisePrior(strength=0.05, bias=4.5, sink=0.5, pair=0.3)
_STIFF = NoisePrior(strength=0.02, bias=13, sink=1.0, pair=0.3)
_EVEN_SHARE = 0.3
_STIFF_SHARE_BY_DRIFT = ((0.07, 0.18), (0.1, 0.8))
"""Drift is the share of rows that the stiff model alone would move from one class to others."""
_STIFF_SHARE_BY_ROWS = ((300, 1000), (0.35, 0.1))
"""On few rows, a handful of wrong labels close together can fool the flexible models."""


@dataclass(frozen=True)
class _Model:
    """A noise model with the names of the views that it reads."""

    names: list[str]
    noise: ClassNoise

    def posterior(self, views: dict[str, Matrix], votes: Matrix) -> Matrix:
        return self.noise.posterior(np.stack([views[name] for name in self.names]), votes)


def fit_classes(evidence: Evidence, copies: Copies) -> Fitted:
    sample = evidence.sample
    classes = len(sample.examples.classes)
    labels = np.where(sample.examples.labelled, sample.examples.labels, sample.verified)
    given = one_hot(labels, classes)
    views = ClassViews(evidence, given)
    seen = views.of(sample)
    learnable = any(predicts(seen[name], given) for name in ("kernel", "outside") if name in seen)

    def fit(recipe: tuple[NoisePrior, tuple[str, ...]]) -> _Model:
        prior, wanted = recipe
        names = [name for name in wanted if name in seen]
        # A class's name, or a model fine-tuned on few rows, has to earn its weight.
        usual = np.array([name not in ("name", "outside") or len(names) == 1 for name in names])
        stack = np.stack([seen[name] for name in names])
        return _Model(names, fit_class_noise(stack, usual / usual.sum(), labels.astype(int), prior))

    def drift(model: _Model) -> float:
        return float(np.abs((model.posterior(seen, given) - given).mean(axis=0)).sum() / 2)

    # The logarithm sharpens the even model, but would hide confusions from the uneven one.
    recipes = [(_UNEVEN, _CLUES), (_EVEN, (*_CLUES, "log kernel"))]
    recipes += [(_STIFF, ("named centre",))] if "named centre" in seen else []
    uneven, even, *others = evidence.algebra.each(fit, recipes)
    models = [(_EVEN_SHARE, even), (1 - _EVEN_SHARE, uneven)]
    if others:
        (stiff,) = others
        share = float(np.interp(drift(stiff) - drift(uneven), *_STIFF_SHARE_BY_DRIFT))
        share = max(share, float(np.interp(len(given), *_STIFF_SHARE_BY_ROWS)))
        models = [*((part * (1 - share), model) for part, model in models), (share, stiff)]
    middles = {name: seen[name].mean(axis=0) for name in uneven.names}

    def judge(batch: Batch) -> Belief:
        found = seen if batch is sample else views.of(batch)
        votes = one_hot(batch.examples.labels, classes) + copies.votes(batch.rows)
        chances = np.sum([part * model.posterior(found, votes) for part, model in models], axis=0)
        clues = [found[name] - middle for name, middle in middles.items()]
        return Belief.of_classes(batch, chances, clues)

    return Fitted(judge, learnable)
