"""A crowd's consensus, its confidence, and what is said of its raters."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from benchmarks.crowds.sets import with_ratings
from labelsieve.methods import auto
from labelsieve.methods.auto.noise.crowd.agreement import alpha
from labelsieve.methods.auto.noise.crowd.estimation import prior_objective
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.schemas.examples import Examples, Ratings
from tests.auto.helpers import detect, stars, topics


def rate(examples, accuracies, votes, seed=0):
    """Each item gets `votes` of the raters. A rater who errs answers at random."""
    random = np.random.default_rng(seed)
    items = np.repeat(np.arange(len(examples)), votes)
    raters = np.concatenate([random.permutation(len(accuracies))[:votes] for _ in examples.texts])
    careful = random.random(len(items)) < np.array(accuracies)[raters]
    guesses = random.choice(np.unique(examples.labels), len(items))
    return with_ratings(examples, items, raters, np.where(careful, examples.labels[items], guesses))


def revote(examples, labels):
    return with_ratings(examples, examples.ratings.items, examples.ratings.raters, labels)


def textless(truth, classes):
    """Predictions that say nothing stand in for the encoder."""
    names = tuple(f"class {number}" for number in range(classes))
    blank = np.random.default_rng(1).dirichlet(np.ones(classes), len(truth))
    texts = [(f"item {number}",) for number in range(len(truth))]
    return Examples("class", texts, truth * 1.0, names, predictions=blank)


def by_name(found):
    return {rater.rater: rater for rater in found.crowd.raters}


def test_alpha_matches_krippendorffs_own_example():
    """Four observers and twelve units, from "Computing Krippendorff's alpha-reliability"."""
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    cells = [(i, int(v)) for row in observers for i, v in enumerate(row) if v != "."]
    items, votes = np.array(sorted(cells)).T
    assert alpha(items, csr_array(np.eye(6)[votes])) == pytest.approx(0.743, abs=5e-4)
    assert alpha(items, csr_array(votes[:, None])) == pytest.approx(0.849, abs=5e-4)


def test_alpha_is_undefined_where_no_two_votes_could_differ():
    assert alpha(np.arange(3), csr_array(np.eye(3))) is None
    assert alpha(np.array([0, 0, 1, 1]), csr_array(np.full((4, 1), 0.1))) is None


def test_the_priors_gradient_matches_finite_differences():
    random = np.random.default_rng(0)
    *evidence, votes = random.normal(size=(3, 50, 4)).astype(np.float32)
    point = {"weights": random.normal(size=2), "bias": random.normal(size=4)}
    loss = prior_objective(np.stack(evidence), votes, point).loss
    for name, value in point.items():
        steps = 0.01 * np.eye(len(value))
        ends = [[loss(point | {name: value + way * each})[0] for each in steps] for way in (1, -1)]
        assert loss(point)[1][name] == pytest.approx(np.subtract(*ends) / 0.02, abs=1e-3)


def test_the_consensus_beats_the_majority_and_the_reasons_name_the_votes(runtime, tmp_path):
    truth = topics()
    crowd = rate(replace(truth, classes=("{food}", *truth.classes[1:])), [0.9, 0.8, 0.7, 0, 0], 3)
    found = detect(crowd, runtime)
    assert (crowd.labels != truth.labels).sum() > 20
    assert (found.crowd.consensus != truth.labels).sum() <= 2
    assert (found.repairable == (found.crowd.consensus != crowd.labels)).all()
    assert (found.suggested == found.crowd.consensus)[found.repairable].all()
    assert found.crowd.summary.overruled == found.repairable.sum()
    for row in np.flatnonzero(found.flagged):
        count = (crowd.ratings.labels[crowd.ratings.items == row] == crowd.labels[row]).sum()
        assert found.reasons[row].startswith(
            f"Votes: {count} for {crowd.kind.show(crowd.labels[row])}"
        )
    standings = {name: rater.standing for name, rater in by_name(found).items()}
    assert [name for name in sorted(standings) if standings[name] == "random"] == [
        "rater-3",
        "rater-4",
    ]
    assert found.crowd.raters[0].standing == "random"

    found.save(tmp_path)
    assert (
        auto.predict(tmp_path, truth.texts, runtime).argmax(axis=1) == truth.labels
    ).mean() > 0.97


@pytest.mark.parametrize("classes", [2, 40])
def test_the_votes_work_where_the_text_says_nothing(runtime, classes):
    truth = textless(np.arange(1000) % classes, classes)
    crowd = rate(truth, [0.9, 0.8, 0.8, 0.6, 0.6, 0, 0, 0], 4)
    found = detect(crowd, runtime)
    right = found.crowd.consensus == truth.labels
    assert right.mean() > (crowd.labels == truth.labels).mean() + 0.03
    # These raters err independently, for which the confidence is meant to be a little low.
    assert -0.06 < found.crowd.confidence.mean() - right.mean() < 0.02
    assert right[~found.flagged].mean() > 0.95 > 0.85 > right[found.flagged].mean()
    assert (found.skill, "unlearnable_labels" in runtime.report.warnings) == ("good", False)
    votes = crowd.ratings
    actual = np.bincount(votes.raters, votes.labels == truth.labels[votes.items])
    raters = [by_name(found)[name] for name in crowd.rater_names]
    covered = [r.low <= a / r.ratings <= r.high for r, a in zip(raters, actual, strict=True)]
    assert sum(covered) >= 7


def test_a_rater_with_one_answer_is_random_and_a_habit_is_named(runtime):
    truth = textless(np.arange(600) % 3, 3)
    crowd = rate(truth, [0.9] * 6, 4)
    raters, labels = crowd.ratings.raters, crowd.ratings.labels.copy()
    labels[raters == 0] = 2
    labels[(raters == 1) & (labels == 0)] = 1
    found = by_name(detect(revote(crowd, labels), runtime))
    assert [found[f"rater-{n}"].standing for n in range(3)] == ["random", "weak", "reliable"]
    habit = found["rater-1"].confusions[0]
    assert (habit.true, habit.given, habit.share > 0.9) == ("class 0", "class 1", True)
    assert "“class 1” to" in found["rater-1"].description


def test_one_rating_proves_nothing_and_unknown_raters_are_not_listed(runtime):
    truth = textless(np.arange(700) % 4, 4)
    votes = rate(truth, [0.7] * 3, 3).ratings
    crowd = with_ratings(truth, votes.items, np.arange(len(votes.items)), votes.labels)
    found = detect(crowd, runtime)
    assert {rater.standing for rater in found.crowd.raters} == {"too_few"}
    assert min(rater.high - rater.low for rater in found.crowd.raters) > 0.75
    clear = np.array([len(set(each)) < 3 for each in votes.labels.reshape(-1, 3)])
    assert not found.repairable[clear].any()

    unknown = replace(crowd, ratings=replace(votes, raters=0 * votes.raters - 1), rater_names=())
    unnamed = detect(unknown, runtime).crowd
    assert (unnamed.raters, unnamed.summary.raters) == ([], 0)
    assert unnamed.confidence == pytest.approx(found.crowd.confidence, abs=1e-3)


def test_a_rare_band_of_a_scale_does_not_grow(runtime):
    """Raters who see one scale and draw the line alike. Confusion matrices alone would move it."""
    random = np.random.default_rng(0)
    rudeness, items = random.normal(size=2000), np.repeat(np.arange(2000), 5)
    truth = textless(rudeness > 1.2, 2)
    guess = 1 / (1 + np.exp(2 - 1.5 * (rudeness + random.normal(0, 0.5, 2000))))
    truth = replace(truth, predictions=np.column_stack([1 - guess, guess]))
    votes = rudeness[items] + random.normal(0, 0.6, len(items)) > 1.2
    crowd = with_ratings(truth, items, random.integers(30, size=len(items)), votes * 1.0)
    consensus = detect(crowd, runtime).crowd.consensus
    assert (consensus != truth.labels).mean() < (crowd.labels != truth.labels).mean() + 0.01


def test_lone_votes_are_doubted_but_not_overruled(runtime):
    crowd = rate(topics(), [0.9, 0.9], 1)
    found = detect(crowd, runtime)
    assert found.flagged[crowd.labels != topics().labels].all()
    assert (found.crowd.consensus == crowd.labels).all()
    assert (found.repairable.any(), found.crowd.summary.alpha) == (False, None)
    assert "few_repeated_items" in runtime.report.warnings


def test_verified_unrated_and_held_out_items(runtime):
    truth = topics()
    crowd = rate(truth, [0.9, 0.8, 0.7], 3)
    votes, labels, verified = crowd.ratings, crowd.labels.copy(), np.full(len(truth), np.nan)
    cast = np.where(votes.items == 2, 1, votes.labels)
    kept = votes.items > 1  # Item 0 has no vote, and item 1 is a row of a separate test set.
    labels[:3], verified[3] = (np.nan, 0, 1), 2
    ratings = Ratings(votes.items[kept], votes.raters[kept], cast[kept])
    held_out = np.isin(np.arange(len(truth)), [1, 2])
    found = detect(
        replace(crowd, labels=labels, ratings=ratings, verified=verified, held_out=held_out),
        runtime,
    )
    assert found.crowd.consensus[:4].tolist() == [0, 0, 1, 2]
    assert found.crowd.confidence[3] == 1
    assert not found.repairable[:3].any()
    assert (found.crowd.summary.items, found.crowd.summary.ratings) == (146, kept.sum())


def test_items_beyond_the_sample_still_teach_about_raters(runtime, monkeypatch):
    truth = textless(np.arange(900) % 3, 3)
    crowd = rate(truth, [0.9, 0.8, 0.7, 0, 0], 3)
    whole = detect(crowd, runtime).crowd
    monkeypatch.setattr(auto.sampling, "_TUNED", replace(PARAMETERS.sampling, max_rows=300))
    assert detect(crowd, runtime).crowd.confidence == pytest.approx(whole.confidence, abs=0.15)


@pytest.mark.parametrize("unit", [1, 1000])
def test_scores_are_corrected_for_leaning_and_random_raters(runtime, unit):
    random, rows = np.random.default_rng(0), np.arange(216) % 72
    truth = stars().take(rows)
    gold = truth.labels + random.normal(0, 0.5, len(rows)) + 2
    votes = rate(truth, [1] * 5, 3).ratings
    scores = gold[votes.items] + np.array([1.5, 0, 0, -0.3, 0])[votes.raters]
    scores = np.round(scores + random.normal(0, 0.5, len(scores))).clip(0, 10)
    scores = np.where(votes.raters == 4, random.integers(11, size=len(scores)), scores)
    crowd = with_ratings(truth, votes.items, votes.raters, scores * unit)
    found = detect(crowd, runtime)
    errors = [np.std(each / unit - gold) for each in (found.crowd.consensus, crowd.labels)]
    assert errors[0] < 0.6 * errors[1]
    raters = by_name(found)
    assert raters["rater-0"].leaning / unit == pytest.approx(1.3, abs=0.4)
    assert "higher" in raters["rater-0"].description
    assert [name for name in raters if raters[name].standing == "random"] == ["rater-4"]
    assert (found.smoothed == found.crowd.consensus).all()
    assert all(found.reasons[row].startswith("Votes: ") for row in np.flatnonzero(found.flagged))


def test_a_crowd_that_never_differs_has_no_random_rater(runtime):
    found = detect(rate(textless(np.zeros(40), 2), [1] * 3, 3), runtime)
    assert (found.crowd.summary.random_raters, found.flagged.any()) == (0, False)


def test_wild_scores_do_not_stretch_the_scale(runtime):
    truth = stars()
    crowd = rate(truth, [0.9] * 4, 3)
    labels = np.where(np.arange(216) % 21 == 0, 99, crowd.ratings.labels)
    consensus = detect(revote(crowd, labels), runtime).crowd.consensus
    assert (np.abs(consensus - truth.labels) < 0.8).mean() > 0.95
