"""Where the labels do not prove that they are wrong, `auto` may rank them but changes none."""

from dataclasses import replace

import numpy as np
import pytest

from labelsieve.schemas.examples import Examples
from tests.auto.helpers import detect, flagged, flip, pairs, relabel, topics

MISMATCHED = {3, 60, 120}


def predicted(task, labels, predictions, classes=(), **columns):
    texts = [(f"row {row}",) for row in range(len(labels))]
    predictions = predictions.reshape(len(labels), -1)
    return Examples(task, texts, labels.astype(float), classes, predictions=predictions, **columns)


def two_classes(random, rows, separation):
    truth = random.integers(2, size=rows)
    odds = np.exp(separation * (separation * (truth - 0.5) + random.normal(size=rows)))
    return truth, np.column_stack([np.ones(rows), odds]) / (1 + odds[:, None])


@pytest.mark.parametrize("rows", [150, 400, 2000])
@pytest.mark.parametrize("seed", range(4))
def test_right_labels_on_a_hard_task_are_ranked_and_left(runtime, rows, seed):
    truth, predictions = two_classes(np.random.default_rng(seed), rows, separation=0.8)
    found = detect(predicted("class", truth, predictions, ("a", "b")), runtime)
    assert not found.repairable.any()
    assert found.skill != "good"
    assert {"weak_model", "unlearnable_labels"} & runtime.report.warnings.keys()
    against = predictions[np.arange(rows), 1 - truth]
    assert np.corrcoef(found.p_wrong, against)[0, 1] > 0.7


def test_a_model_that_is_sure_and_often_wrong_changes_nothing(runtime):
    random = np.random.default_rng(0)
    truth = random.integers(2, size=1000)
    guesses = np.where(random.random(1000) < 0.2, 1 - truth, truth)
    found = detect(predicted("class", truth, np.eye(2)[guesses], ("a", "b")), runtime)
    assert not found.repairable.any()


def test_noise_that_the_labels_prove_is_repaired(runtime):
    random = np.random.default_rng(0)
    truth = random.integers(4, size=2000)
    odds = np.exp(2.5 * np.eye(4)[truth] + random.normal(size=(2000, 4)))
    labels = np.where(random.random(2000) < 0.3, random.integers(4, size=2000), truth)
    predictions = odds / odds.sum(axis=1, keepdims=True)
    found = detect(predicted("class", labels, predictions, tuple("abcd")), runtime)
    assert found.skill == "good"
    assert (np.where(found.repairable, found.suggested, labels) != truth).mean() < 0.1


def test_rare_honest_scores_on_a_skewed_scale_are_mostly_left_alone(runtime):
    random = np.random.default_rng(0)
    labels = random.choice([1, 2, 3, 4, 5], 1500, p=[0.03, 0.03, 0.04, 0.05, 0.85])
    found = detect(predicted("score", labels, labels + random.normal(0, 1.5, 1500)), runtime)
    assert found.repairable.mean() <= 0.005
    assert found.flagged[labels < 5].mean() < 0.15


def test_one_surprising_verified_score_changes_little(runtime):
    random = np.random.default_rng(0)
    truth = random.uniform(0, 5, 400)
    examples = predicted("score", truth, truth + random.normal(0, 0.7, 400))
    alone = detect(examples, runtime)
    row = int(np.argmin(alone.p_wrong + (truth < 4)))
    verified = np.where(np.arange(400) == row, truth[row] - 3, np.nan)
    aided = detect(replace(examples, verified=verified), runtime)
    assert len(flagged(aided) - flagged(alone)) <= 5
    assert np.flatnonzero(aided.repairable & ~alone.repairable).tolist() == [row]


def test_one_giant_group_is_named_and_nothing_is_flagged(runtime):
    groups = np.where(np.arange(147) < 2, 1, 0)
    found = detect(replace(flip(topics(), MISMATCHED), groups=groups), runtime)
    assert (flagged(found), found.skill) == (set(), "none")
    assert "99%" in runtime.report.warnings["giant_group"]


@pytest.mark.parametrize(
    ("classes", "suggested", "repaired"),
    [
        (("1", "0"), "0", True),
        (("duplicate", "not_duplicate"), "not_duplicate", True),
        (("paraphrase", "not paraphrase"), "not paraphrase", False),
        (("paraphrase", "paraphrse", "not paraphrase"), "not paraphrase", False),
        (("keep", "other"), "other", False),
    ],
)
def test_mined_pairs_are_repaired_only_to_a_known_opposite(runtime, classes, suggested, repaired):
    examples = replace(pairs(MISMATCHED), classes=classes)
    found = detect(relabel(examples, {7: len(classes) - 2}), runtime)
    assert flagged(found) == MISMATCHED
    assert {classes[int(found.suggested[row])] for row in MISMATCHED} == {suggested}
    assert found.repairable.any() == repaired


def test_pairs_that_are_all_labelled_as_different_are_not_called_matches(runtime):
    examples = replace(pairs(range(0, 147, 2)), classes=("not_duplicate", "duplicate"))
    texts = [*examples.texts[:-1], examples.texts[-1][:1] * 2]
    found = detect(replace(examples, texts=texts), runtime)
    assert 146 in flagged(found)
    assert not flagged(found) & set(range(0, 146, 2))
    assert not found.repairable.any()


@pytest.mark.parametrize(
    "names", [("very negative", "negative", "neutral", "positive", "very positive"), tuple("edcba")]
)
def test_ordered_classes_are_treated_as_a_scale(runtime, names):
    random = np.random.default_rng(0)
    labels = random.integers(5, size=1500)
    seen = labels + random.normal(0, 0.8, 1500)
    odds = np.exp(-((seen[:, None] - np.arange(5)) ** 2) / 1.28)
    examples = predicted("class", labels, odds / odds.sum(axis=1, keepdims=True), names)
    blatant = int(seen.argmax())
    found = detect(relabel(examples, {blatant: 0}), runtime)
    assert names[0] in runtime.report.warnings["ordered_classes"]
    assert found.p_wrong.argmax() == blatant
    assert found.suggested[blatant] == 4
    assert found.flagged.mean() < 0.08
    assert found.repairable.mean() < 0.005
