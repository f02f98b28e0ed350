from dataclasses import replace

import numpy as np
import pytest

from tests.auto.helpers import detect, extend, flagged, pairs, relabel, stars

INVERTED = {2: 5, 60: 1}


def test_inverted_ratings_are_flagged_and_whole_stars_stay_whole(runtime):
    found = detect(relabel(stars(), INVERTED), runtime)
    assert flagged(found) == set(INVERTED)
    assert np.array_equal(found.suggested, stars().labels)


@pytest.mark.parametrize(("factor", "shift"), [(1000, 0), (1e-6, 0), (0.1, -7)])
def test_the_unit_changes_nothing(runtime, factor, shift):
    examples = relabel(stars(), INVERTED)
    found = detect(examples, runtime)
    other = detect(replace(examples, labels=examples.labels * factor + shift), runtime)
    assert np.array_equal(other.flagged, found.flagged)
    assert other.p_wrong == pytest.approx(found.p_wrong, abs=1e-3)


def test_honest_low_ratings_survive_among_mostly_five_stars(runtime):
    praise = [(f"Stay {n} was wonderful, we love this superb hotel.", 5) for n in range(110)]
    examples = extend(stars().take(np.r_[0:20, 48:72]), praise)
    assert flagged(detect(relabel(examples, {3: 5, 30: 1}), runtime)) == {3, 30}


def test_a_wild_score_is_flagged_and_hides_nothing(runtime):
    found = detect(relabel(stars(), INVERTED | {30: 300}), runtime)
    assert flagged(found) == {2, 30, 60}
    assert found.suggested[30] == 3


def test_rare_scores_that_are_predicted_are_not_repaired(runtime):
    labels = np.repeat([1.0, 2, 3, 4, 5, 60], [6, 6, 6, 582, 1400, 1])
    predictions = (labels.clip(max=6) + np.random.default_rng(0).normal(0, 0.1, 2001))[:, None]
    texts = [(str(row),) for row in range(2001)]
    found = detect(replace(stars(), texts=texts, labels=labels, predictions=predictions), runtime)
    assert flagged(found) == {2000}
    assert not found.repairable.any()


def test_an_empty_score_gets_a_suggestion(runtime):
    found = detect(relabel(stars(), {1: np.nan, 70: np.nan}), runtime)
    assert found.suggested[[1, 70]].tolist() == [1, 5]
    assert flagged(found) == set()


def test_random_scores_are_reported_and_left_as_they_are(runtime):
    labels = np.random.default_rng(0).uniform(0, 1, 72)
    found = detect(replace(stars(), labels=labels), runtime)
    assert flagged(found) == set()
    assert np.array_equal(found.smoothed, labels)
    assert "unlearnable_labels" in runtime.report.warnings


def test_scores_of_pairs(runtime):
    truth = np.arange(147) % 2 * 4 + np.random.default_rng(0).uniform(0, 1, 147)
    examples = replace(pairs(range(0, 147, 2)), task="score", classes=(), labels=truth)
    assert flagged(detect(relabel(examples, {8: 4.8, 31: 0.2}), runtime)) == {8, 31}


def test_smoothing_learns_its_weight_from_verified_rows_or_repeats(runtime):
    random, truth = np.random.default_rng(0), stars().labels
    examples = replace(stars(), labels=truth + random.normal(0, 0.6, 72))
    others = np.arange(72) % 2 == 1

    def error(examples):
        return np.abs(detect(examples, runtime).smoothed[:72] - truth)[others].mean()

    unaided = error(examples)
    assert unaided < np.abs(examples.labels - truth)[others].mean()
    assert error(replace(examples, verified=np.where(others, np.nan, truth))) < 0.8 * unaided
    again = zip(
        [text for (text,) in examples.texts], truth + random.normal(0, 0.6, 72), strict=True
    )
    assert error(extend(examples, list(again))) < 0.8 * unaided
