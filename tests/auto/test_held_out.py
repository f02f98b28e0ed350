"""Held-out rows and the checks, through the detector and the real encoder."""

from dataclasses import replace

import numpy as np
import pytest

from labelsieve.labels import kind_of
from labelsieve.schemas.examples import Ratings
from tests.auto.helpers import detect, extend, flagged, flip, pairs, relabel, stars, topics


def split(examples):
    """Every fifth row is held out, and some of those copy a training row."""
    rows = np.append(np.arange(len(examples)), [1, 2, 2, 3])
    held_out = (np.arange(len(rows)) % 5 == 0) | (np.arange(len(rows)) >= len(examples))
    return replace(examples.take(rows), held_out=held_out)


def assert_same(first, first_rows, second, second_rows):
    for name in ("p_wrong", "suggested", "flagged", "repairable"):
        one, other = getattr(first, name)[first_rows], getattr(second, name)[second_rows]
        np.testing.assert_array_equal(one, other, name)


@pytest.mark.parametrize(
    "examples",
    [flip(topics(), [1, 52, 104]), relabel(stars(), {1: 5, 62: 1}), pairs([4, 77])],
    ids=["classes", "scores", "mined pairs"],
)
def test_held_out_rows_change_nothing_for_the_training_rows(examples, runtime):
    examples = split(examples)
    training = np.flatnonzero(~examples.held_out)
    wrong = np.where(examples.held_out, 1 if examples.classes else 100, examples.labels)
    other = replace(examples, labels=wrong, verified=np.where(examples.held_out, 1, np.nan))

    found, misled = detect(examples, runtime), detect(other, runtime)
    alone = detect(replace(examples.take(training), held_out=None), runtime)

    assert found.flagged[training].any()
    assert_same(found, training, misled, training)
    assert_same(found, training, alone, slice(None))
    assert [found.reasons[row] for row in training] == [misled.reasons[row] for row in training]
    assert not examples.held_out[found.neighbours].any()
    assert not misled.repairable[examples.held_out].any()


def test_a_wrong_held_out_label_is_flagged_but_not_repaired(runtime):
    found = detect(split(flip(topics(), [6, 52, 104, 10, 60])), runtime)

    assert flagged(found) == {6, 52, 104, 10, 60}
    assert np.flatnonzero(found.repairable).tolist() == [6, 52, 104]
    assert found.suggested[[10, 60]].tolist() == [0, 1]
    assert found.reasons[10]
    held_out = found.checks.held_out
    assert (held_out.rows, held_out.flagged, held_out.leaks) == (34, 2, 4)
    assert (held_out.score, held_out.score_without_leaks) == (32 / 34, 28 / 30)


def test_a_class_that_only_held_out_rows_have_is_not_flagged(runtime):
    examples = split(flip(topics(), [6, 52, 104]))
    examples = replace(examples, classes=(*examples.classes, "new"))
    assert flagged(detect(relabel(examples, dict.fromkeys([10, 15, 20], 3)), runtime)) == {
        6,
        52,
        104,
    }


def test_the_detector_reports_outliers_twin_classes_and_a_map(runtime):
    base = topics()
    twins = np.flatnonzero(base.labels == 2)[np.random.default_rng(0).permutation(49)[:24]]
    base = replace(relabel(base, dict.fromkeys(twins, 3)), classes=(*base.classes, "climate"))
    added = [("Who was the second president of the United States?", 0)] * 3 + [("N/A", 1)]

    checks = detect(extend(base, added), runtime).checks

    assert [(issue.example, issue.kind) for issue in checks.issues] == [
        *((row, kind) for row in (147, 148, 149) for kind in ("duplicate", "outlier")),
        (150, "junk"),
    ]
    assert [overlap.classes for overlap in checks.overlaps] == [["weather", "climate"]]
    places = checks.positions[:147]
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort()[:, 1]
    assert (topics().labels[nearest] == topics().labels).all()


def test_a_job_without_an_encoder_runs_the_checks_that_need_none(runtime):
    examples = split(extend(topics(), [("<br>", 0)]))
    predictions = 0.1 + 0.7 * examples.kind.targets(examples.labels).astype(float)

    found = detect(replace(examples, predictions=predictions), runtime)

    assert found.model is None
    assert {issue.kind for issue in found.checks.issues} == {"duplicate", "leak", "junk"}
    assert found.checks.held_out.score == 1


def crowd(misled):
    examples = split(topics())
    items, raters = np.repeat(np.arange(len(examples)), 3), np.tile(np.arange(3), len(examples))
    slips = (raters == 2) & (items % 2 == 0) | (raters == 1) & (items % 13 == 0)
    votes = (examples.labels[items] + slips) % 3
    votes[misled & examples.held_out[items] & (raters == 0)] = 2
    majority = np.median(votes.reshape(-1, 3), axis=1)
    ratings = Ratings(items, raters, votes)
    return replace(examples, labels=majority, ratings=ratings, rater_names=("a", "b", "c"))


def opinions(misled):
    right = split(topics()).labels
    examples = split(flip(topics(), range(1, 147, 8)))
    column = np.where(misled & examples.held_out, 2, right)[:, None]
    return replace(examples, opinions=column, opinion_names=("model",))


def several_labels(misled):
    examples = split(flip(topics(), [6, 52, 104]))
    kind = kind_of("multilabel", examples.classes)
    sets = [(examples.classes[int(label)],) for label in examples.labels]
    labels = np.array([kind.number(each) for each in sets])
    labels[misled & examples.held_out] = kind.number(examples.classes[1:])
    return replace(examples, task="multilabel", labels=labels, label_sets=kind.sets)


@pytest.mark.parametrize("make", [crowd, opinions, several_labels])
def test_no_other_vote_on_a_held_out_row_teaches_anything(make, runtime):
    found, misled = detect(make(False), runtime), detect(make(True), runtime)
    training = ~make(False).held_out

    assert_same(found, training, misled, training)
    assert found.p_wrong[training].any()
    assert not misled.repairable[~training].any()
