"""Judges class labels by two models that go wrong in opposite ways.

The flexible model sees stray errors, but it learns the mistakes that rules and raters make in
patterns. The plain one knows only each class's centre and name. It is too stiff to learn those
patterns, so it sees them as noise, and it counts for more the more noise it alone sees.
"""

from collections.abc import Callable

import numpy as np

from labelsieve.methods.auto.beliefs import Batch, Belief, Fitted, one_hot, predicts
from labelsieve.methods.auto.class_noise import NoisePrior, fit_class_noise
from labelsieve.methods.auto.copies import Copies
from labelsieve.methods.auto.descriptions import Matrix
from labelsieve.methods.auto.evidence import Evidence
from labelsieve.methods.auto.linear import prototypes
from labelsieve.schemas.examples import Floats

Views = Callable[[Batch], dict[str, Matrix]]
"""Kinds of evidence by name. Each has a number for every row and class."""

_EVEN = NoisePrior(strength=0.05, sink=0.1, pair=0.1)
_UNEVEN = NoisePrior(strength=0.05, sink=0.3, pair=0.3)
_PATTERNED = NoisePrior(strength=0.02, sink=1.0, pair=0.3)
_NAME_WEIGHT = 0.5
_PLAIN_SHARE = (0.25, 0.7)


def fit_classes(evidence: Evidence, copies: Copies) -> Fitted:
    sample = evidence.sample
    classes = len(sample.examples.classes)
    labels = np.where(sample.examples.labelled, sample.examples.labels, sample.verified)
    given = one_hot(labels, classes)
    raw = _views(evidence, given)
    seen = raw(sample)
    spreads = {name: max(float(_level(view).std()), 1e-6) for name, view in seen.items()}
    learnable = any(predicts(seen[name], given) for name in ("kernel", "outside") if name in seen)

    # The logarithm of the kernel's scores sharpens the even model, but would hide confusions.
    kinds = {
        _EVEN: [name for name in seen if name != "plain"],
        _UNEVEN: [name for name in seen if name not in ("plain", "log kernel")],
        _PATTERNED: [name for name in seen if name == "plain"],
    }

    def stack(views: dict[str, Matrix], names: list[str]) -> Matrix:
        return np.stack([_level(views[name]) / spreads[name] for name in names])

    def usual(names: list[str]) -> Floats:
        # A class's name, or a model fine-tuned on few rows, has to earn its weight.
        unproven = ("name", "outside") if evidence.ridge else ()
        trusted = np.array([name not in unproven for name in names], float)
        return np.asarray(trusted / trusted.sum())

    models = [
        (names, fit_class_noise(stack(seen, names), usual(names), labels.astype(np.int64), prior))
        for prior, names in kinds.items()
        if names
    ]
    noise = [
        1 - (model.posterior(stack(seen, names), given) * given).sum(axis=1).mean()
        for names, model in models
    ]
    plain = np.clip(_PLAIN_SHARE[0] + 2 * (noise[2] - noise[1]), *_PLAIN_SHARE) if noise[2:] else 0
    shares = np.array([(1 - plain) / 2, (1 - plain) / 2, plain], np.float32)
    clues = [name for name in seen if name not in ("plain", "log kernel")]
    middles = stack(seen, clues).mean(axis=1, keepdims=True)

    def judge(batch: Batch) -> Belief:
        views = raw(batch)
        own = one_hot(batch.examples.labels, classes)
        votes = own + copies.votes(batch.rows)
        chances = np.zeros_like(own)
        for share, (names, model) in zip(shares, models, strict=False):
            chances += share * model.posterior(stack(views, names), votes)
        candidates = np.broadcast_to(np.arange(classes, dtype=np.float64), own.shape)
        return Belief(chances, candidates, own > 0, list(stack(views, clues) - middles))

    return Fitted(judge, learnable)


def _views(evidence: Evidence, given: Matrix) -> Views:
    floor = 0.1 / given.shape[1]
    inside = _frozen_views(evidence, given) if evidence.ridge else lambda batch: {}

    def views(batch: Batch) -> dict[str, Matrix]:
        found = inside(batch)
        if batch.examples.predictions is not None:
            found["outside"] = np.log(batch.examples.predictions + floor / 10, dtype=np.float32)
        return found

    return views


def _frozen_views(evidence: Evidence, given: Matrix) -> Views:
    assert evidence.ridge
    sample = evidence.sample
    kernel = evidence.ridge.fit(given)
    vectors = evidence.vectors(sample)
    centres = prototypes(vectors, sample.folds, given)
    names = evidence.class_names()
    if names is not None:
        by_centre, by_name = centres.predict(vectors, sample.folds), vectors @ names
        usual = by_name.mean(axis=0)
        by_centre, by_name = _level(by_centre), _level(by_name - usual)
        # Names that mean nothing, such as 0 and 1, do not agree with the centres.
        slope = max(float((by_centre * by_name).sum() / max((by_name**2).sum(), 1e-9)), 0)

    def views(batch: Batch) -> dict[str, Matrix]:
        assert batch.features is not None
        scores = kernel.predict(batch.features, batch.folds)
        vectors = evidence.vectors(batch)
        found = {
            "kernel": scores,
            "log kernel": np.log(scores.clip(0) + 0.3 / given.shape[1]),
            "centre": centres.predict(vectors, batch.folds),
        }
        found["plain"] = found["centre"]
        if names is not None:
            found["name"] = vectors @ names - usual
            found["plain"] = found["centre"] + _NAME_WEIGHT * slope * found["name"]
        return found

    return views


def _level(view: Matrix) -> Matrix:
    """Only the differences between a row's classes matter."""
    return np.asarray(view - view.mean(axis=1, keepdims=True))
