"""What a user can add to the labels: verified rows, raters, confidences and predictions."""

from dataclasses import replace

import numpy as np
import pytest

from labelsieve.models.language import ENGLISH_MODEL
from labelsieve.schemas.examples import Examples
from tests.auto.helpers import detect, flagged, flip, pairs, relabel, topics

ROWS = 1500


def simulated(wrong):
    """Three classes with middling predictions, so that no encoder is needed."""
    random = np.random.default_rng(0)
    truth = random.integers(3, size=ROWS)
    odds = np.exp(2 * (2 * np.eye(3)[truth] + random.normal(size=(ROWS, 3))))
    labels = np.where(wrong, (truth + random.integers(1, 3, ROWS)) % 3, truth).astype(float)
    texts = [(f"row {row}",) for row in range(ROWS)]
    predictions = odds / odds.sum(axis=1, keepdims=True)
    return Examples("class", texts, labels, ("a", "b", "c"), predictions=predictions)


def mistakes(found, wrong):
    return int((found.flagged != wrong).sum())


@pytest.fixture
def careless():
    """Rows from a careless source, and the rows that are wrong."""
    rows = np.arange(ROWS) % 4 == 0
    return rows, np.random.default_rng(1).random(ROWS) < np.where(rows, 0.5, 0.02)


def test_predictions_stand_in_for_the_encoder(runtime, careless, tmp_path):
    _, wrong = careless
    found = detect(simulated(wrong), replace(runtime, model_dir=tmp_path / "none"))
    assert not (tmp_path / "none").exists()
    assert (found.model, found.save, found.neighbours) == (None, None, None)
    assert mistakes(found, wrong) < 0.6 * wrong.sum()
    assert found.p_wrong.mean() == pytest.approx(wrong.mean(), abs=0.03)


def test_predictions_join_an_encoder_that_is_asked_for(runtime):
    examples = flip(topics(), {3, 60, 120})
    guesses = np.random.default_rng(0).dirichlet([1, 1, 1], 147)
    found = detect(replace(examples, predictions=guesses), runtime, model=ENGLISH_MODEL)
    assert flagged(found) == {3, 60, 120}
    assert found.reasons[3].startswith("It reads like")


def test_predicted_scores_stand_in_too(runtime):
    random = np.random.default_rng(0)
    truth = random.uniform(0, 10, 200)
    predictions = (truth + random.normal(0, 0.3, 200))[:, None]
    examples = Examples(
        "score", [(str(row),) for row in range(200)], truth, predictions=predictions
    )
    worst = {int(truth.argmax()): 1.0, int(truth.argmin()): 9.0}
    found = detect(relabel(examples, worst), runtime)
    assert flagged(found) == set(worst)
    assert found.reasons[truth.argmax()].startswith("Your predictions point to 9.")


def test_predictions_for_mined_pairs_are_taken_as_they_are(runtime):
    doubt = np.where(np.arange(147) == 9, 0.9, 0.01)
    found = detect(replace(pairs(()), predictions=np.column_stack([1 - doubt, doubt])), runtime)
    assert found.p_wrong == pytest.approx(doubt)
    assert flagged(found) == {9}


def test_a_careless_rater_is_found_out(runtime, careless):
    rows, wrong = careless
    examples = simulated(wrong)
    raters = np.where(rows, 0, np.arange(ROWS) % 2 * 2 - 1)
    found = detect(replace(examples, raters=raters, rater_names=("rule 7", "rule 8")), runtime)
    assert mistakes(found, wrong) < 0.85 * mistakes(detect(examples, runtime), wrong)
    assert "“rule 7”" in found.reasons[np.flatnonzero(found.flagged & rows)[0]]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_confidence_is_believed_as_far_as_the_rows_bear_it_out(runtime, careless, sign):
    rows, wrong = careless
    examples, confidence = simulated(wrong), sign * np.where(rows, 20.0, 90.0)
    confidence[::50] = np.nan
    found = detect(replace(examples, confidence=confidence), runtime)
    assert mistakes(found, wrong) < 0.85 * mistakes(detect(examples, runtime), wrong)


def test_a_verified_row_follows_its_verified_label(runtime):
    verified = np.full(147, np.nan)
    examples = relabel(flip(topics(), {3, 60}), {20: np.nan})
    verified[[3, 10, 20]] = examples.labels[3], 1, 2
    found = detect(replace(examples, verified=verified), runtime)
    assert found.p_wrong[[3, 10, 20]].tolist() == [0, 1, 0]
    assert np.array_equal(found.suggested[[3, 10, 20]], verified[[3, 10, 20]])
    assert flagged(found) == {10, 60}
    assert found.repairable[10]
    assert found.reasons[10] == "It was verified as “football”."


def test_verified_rows_expose_a_rule_that_the_model_had_learnt(runtime):
    truth = topics().labels
    # Three ways of beginning a cooking text are always labelled as football.
    examples = relabel(topics(), dict.fromkeys(range(21), 1))
    checked = np.arange(147) % 3 == 0
    hidden = set(np.flatnonzero(~checked[:21]).tolist())
    before = detect(examples, runtime)
    after = detect(replace(examples, verified=np.where(checked, truth, np.nan)), runtime)
    assert before.repairable[list(hidden)].sum() < len(hidden) / 2
    assert after.repairable[list(hidden)].sum() > 0.8 * len(hidden)
    assert not after.flagged[21:].any()
