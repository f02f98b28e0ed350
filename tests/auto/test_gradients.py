"""The hand-derived gradients against finite differences, and what a fit says when it fails."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from labelsieve.methods.auto import optimiser
from labelsieve.methods.auto.context import Batch
from labelsieve.methods.auto.noise.model import Belief
from labelsieve.methods.auto.noise.multilabel.flips import FlipFit
from labelsieve.methods.auto.noise.provenance import ProvenanceFit
from labelsieve.methods.auto.noise.score_mixture import Levels, ScoreMixtureFit
from labelsieve.methods.auto.noise.transitions import TransitionFit
from labelsieve.methods.auto.noise.verified import Correction
from labelsieve.methods.auto.optimiser import Optimiser, softmax
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.schemas.examples import Examples
from tests.auto.helpers import detect, flip, topics

ROWS, CLASSES, STEP = 80, 3, 3e-3


def examples(random):
    return Examples(
        "class",
        [("",)] * ROWS,
        random.integers(CLASSES, size=ROWS).astype(float),
        ("a", "b", "c"),
        verified=random.integers(CLASSES, size=ROWS).astype(float),
        confidence=random.random(ROWS),
        raters=random.integers(-1, 2, ROWS),
        rater_names=("first", "second"),
    )


def transitions(random):
    evidence = random.normal(size=(2, ROWS, CLASSES)).astype(np.float32)
    given, prior = random.integers(CLASSES, size=ROWS), PARAMETERS.classes.confusion_prior
    return TransitionFit(evidence, np.array([0.7, 0.3]), given, prior)


def score_mixture(random):
    predictions = random.normal(size=(ROWS, 2))
    scores = (0.5 + 0.1 * predictions[:, 0] + random.normal(0, 0.2, ROWS)).clip(0, 1)
    return ScoreMixtureFit(predictions, scores, Levels.of(scores))


def flips(random):
    features = random.normal(size=(2, ROWS, CLASSES)).astype(np.float32)
    given = (features[0] + random.normal(size=(ROWS, CLASSES)) > 0.5).astype(np.float32)
    fit = FlipFit(features, given, given.mean(axis=0, dtype=float))
    return SimpleNamespace(objective=lambda: fit.objective(sharpening=0.5))


def provenance(random):
    return ProvenanceFit(examples(random), random.random(ROWS), calibrated=True)


def correction(random):
    rows, sample = np.arange(ROWS), examples(random)
    logits, feature = random.normal(size=(2, ROWS, CLASSES)).astype(np.float32)
    candidates = np.tile(np.arange(float(CLASSES)), (ROWS, 1))
    right = candidates == sample.labels[:, None]
    belief = Belief(softmax(logits), softmax(logits), candidates, right, [feature], {})
    return Correction(belief, Batch(rows, sample, rows, None), Optimiser())


@pytest.mark.parametrize("build", [transitions, score_mixture, flips, provenance, correction])
def test_a_gradient_matches_finite_differences(build):
    random = np.random.default_rng(0)
    objective = build(random).objective()
    point = {
        name: np.asarray(value + random.normal(0, 0.2, value.shape))
        for name, value in objective.start.items()
    }
    _, gradient = objective.loss(point)
    for name, value in point.items():
        numerical = np.empty(value.shape)
        for index in np.ndindex(value.shape):
            step = np.zeros(value.shape)
            step[index] = STEP
            above, _ = objective.loss(point | {name: np.asarray(value + step)})
            below, _ = objective.loss(point | {name: np.asarray(value - step)})
            numerical[index] = (above - below) / (2 * STEP)
        assert gradient[name] == pytest.approx(numerical, abs=0.01 * np.abs(numerical).max()), name


def test_a_fit_that_does_not_converge_says_so(runtime, monkeypatch):
    monkeypatch.setattr(optimiser, "_TUNED", replace(optimiser._TUNED, max_iterations=2))
    detect(flip(topics(), {3, 60, 120}), runtime)
    assert "noise model did not converge" in runtime.report.warnings["not_converged"]
