from dataclasses import replace

import numpy as np
import pytest

from labelsieve.errors import InputError
from labelsieve.evaluation.verdict import compare, experiment
from labelsieve.evaluation.verdict.arms import DecidedLabels, cleaned_arms, thinned
from labelsieve.evaluation.verdict.bootstrap import resample
from labelsieve.evaluation.verdict.experiment import held_out
from labelsieve.evaluation.verdict.inputs import VerdictInput
from labelsieve.labels import kind_of
from labelsieve.methods.interface import Detection
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.methods import AutoOptions, BaselineOptions
from labelsieve.schemas.verdicts import VerdictRequest
from tests.support import samples

NAN = np.nan
ROWS = samples.ratings(300)
TRUTH = np.array([row["gold"] for row in ROWS])
CLEAN = Examples("score", [(row["text"],) for row in ROWS], TRUTH)
NOISY = np.where(np.random.default_rng(0).random(300) < 0.3, 6 - TRUTH, TRUTH)
TRAINING, TEST = np.arange(200), np.arange(200, 300)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def runtime(runtime, cache):
    return replace(runtime, cache_dir=cache)


@pytest.fixture
def case(tiny_model):
    """Makes a case whose detector suggests `suggested`, and that notes the rows it was shown."""

    def make(given, suggested, shown=None, examples=CLEAN, **more):
        def clean(rows, _):
            if shown is not None:
                shown.append(rows)
            differs = suggested[rows] != given[rows]
            return Detection(differs * 1.0, suggested[rows], differs, differs, None)

        own = replace(examples.take(np.arange(len(given))), labels=given)
        method = AutoOptions(effort="fast", model=tiny_model)
        return replace(
            VerdictInput(own, method, "repair", clean, DecidedLabels.nothing(len(own))), **more
        )

    return make


def codes(found):
    return [caveat.code for caveat in found.caveats]


def test_true_repairs_help_and_false_ones_hurt(case, runtime):
    helped = compare(case(NOISY, TRUTH), VerdictRequest(), runtime)
    assert (helped.answer, helped.test_rows, helped.measure) == ("helped", 300, "pearson")
    assert helped.sentence.startswith("Cleaning helped: with the labels repaired, Pearson's r on")
    assert codes(helped) == ["noisy_test_labels", "frozen_encoder"]
    raw, discarded, repaired, random = helped.arms
    wrong = round(0.8 * (NOISY != TRUTH).sum())
    assert (raw.rows, raw.relabelled, repaired.rows, repaired.relabelled) == (240, 0, 240, wrong)
    assert discarded.rows == random.rows == 240 - wrong
    assert random.against_raw.answer != "helped"
    hurt = compare(case(TRUTH, NOISY), VerdictRequest(), runtime)
    assert hurt.answer == "hurt"
    assert hurt.sentence.endswith("may share the errors removed.")


def test_cleaning_that_changes_nothing_makes_no_difference(case, runtime):
    found = compare(case(NOISY, NOISY), VerdictRequest(), runtime)
    assert found.answer == "no clear difference"
    assert "changed none" in found.sentence


def test_discarding_every_row_hurts(case, runtime):
    found = compare(case(TRUTH, TRUTH + 1, strategy="discard"), VerdictRequest(seeds=2), runtime)
    assert (found.answer, found.arms[1].rows, found.arms[1].value) == ("hurt", 0, 0)


def test_the_detector_never_sees_a_held_out_row_and_their_labels_stay(case, runtime):
    shown = []
    everything = DecidedLabels(np.ones(300, bool), TRUTH)
    found = compare(case(NOISY, TRUTH, shown, decided=everything), VerdictRequest(), runtime)
    unseen = [np.setdiff1d(np.arange(300), rows) for rows in shown]
    assert sorted(np.concatenate(unseen)) == list(range(300))
    # No model can agree with the noisy labels better than the truth does.
    assert found.arms[2].value < np.corrcoef(NOISY, TRUTH)[0, 1] + 0.05
    on_gold = compare(case(NOISY, TRUTH, gold=TRUTH), VerdictRequest(), runtime)
    assert on_gold.arms[2].value > 0.8
    assert "noisy_test_labels" not in codes(on_gold)


def test_a_test_set_is_used_less_the_rows_that_were_trained_on(case, runtime):
    test = CLEAN.take(np.arange(190, 300))
    found = compare(case(NOISY[TRAINING], TRUTH, test=test), VerdictRequest(seeds=2), runtime)
    assert (found.answer, found.test_rows, found.arms[0].rows) == ("helped", 100, 200)
    assert codes(found) == ["few_test_rows", "repeated_test_rows", "frozen_encoder"]
    with pytest.raises(InputError, match="whose texts are not in"):
        compare(case(NOISY, TRUTH, test=test), VerdictRequest(), runtime)


def test_the_answer_is_about_the_jobs_strategy(case, runtime):
    worse = np.where(NOISY != TRUTH, NOISY + (NOISY - 3), NOISY)
    repairing = case(NOISY[TRAINING], worse, test=CLEAN.take(TEST))
    found = compare(repairing, VerdictRequest(seeds=2), runtime)
    assert (found.answer, codes(found)[0]) == ("hurt", "other_strategy_helped")
    found = compare(replace(repairing, strategy="resample"), VerdictRequest(seeds=2), runtime)
    assert (found.answer, found.judged) == ("helped", "discarded")


def test_fine_tuning_cleans_once_and_trains_every_arm(case, runtime, tiny_model):
    shown, method = [], BaselineOptions(model=tiny_model, epochs=3, learning_rate=3e-3)
    tuned = case(6 - TRUTH, np.where(np.arange(300) < 280, TRUTH, 6 - TRUTH), shown, gold=TRUTH)
    found = compare(replace(tuned, method=method), VerdictRequest(fine_tune=True, seeds=2), runtime)
    assert (len(shown), found.test_rows, codes(found)) == (1, 60, ["few_test_rows"])
    assert found.arms[0].value < -0.5 < 0.5 < found.arms[2].value


def test_mined_pairs_are_trained_against_shuffled_ones(case, runtime):
    texts = [row["text"] for row in ROWS]
    matches = np.arange(300) % 4 > 0
    pairs = [(text, text if matches[n] else texts[n - 1]) for n, text in enumerate(texts)]
    truth = Examples("class", pairs, 1.0 - matches, ("match", "other"))
    mined = case(np.zeros(200), truth.labels, examples=truth)
    with pytest.raises(InputError, match="the same label"):
        compare(mined, VerdictRequest(), runtime)
    found = compare(replace(mined, test=truth.take(TEST)), VerdictRequest(seeds=2), runtime)
    assert (found.measure, found.arms[0].rows, found.arms[2].relabelled) == ("accuracy", 200, 50)
    assert found.arms[2].value > 0.95


def test_a_large_dataset_is_cleaned_whole_and_sampled_for_training(case, runtime, monkeypatch):
    monkeypatch.setattr(experiment, "_MOST_TEST_ROWS", 50)
    monkeypatch.setattr(experiment, "_MOST_FROZEN_ROWS", 100)
    shown = []
    found = compare(case(NOISY, TRUTH, shown), VerdictRequest(seeds=2), runtime)
    assert ([len(rows) for rows in shown], found.arms[0].rows, found.test_rows) == ([240], 100, 50)
    assert "sampled_training_rows" in codes(found)


def test_arms_hold_what_an_export_would():
    given, suggested = np.array([1, 1, 1, 1, 1, NAN]), np.full(6, 2.0)
    flagged, repairable = np.array([[0, 1, 1, 1, 0, 0], [0, 0, 1, 1, 0, 0]], bool)
    found = Detection(np.zeros(6), suggested, flagged, repairable, None, np.full(6, 1.5))
    decided = DecidedLabels(np.array([0, 0, 0, 1, 1, 0], bool), np.array([0, 0, 0, 3, NAN, 0]))
    arms = cleaned_arms(given, found, decided, "smooth")
    np.testing.assert_equal(arms["discarded"], [1, NAN, NAN, 3, NAN, NAN])
    np.testing.assert_equal(arms["repaired"], [1, 1, 2, 3, NAN, NAN])
    np.testing.assert_equal(arms["smoothed"], [1.5, 1.5, 1.5, 3, NAN, NAN])
    assert np.nansum(thinned(given, arms["discarded"], 0)) == 2


def test_a_family_is_never_split():
    family, everything = np.random.default_rng(0).integers(30, size=400), np.ones(400, bool)
    for split in held_out(family, everything, 5, 0):
        assert not set(family[split.training]) & set(family[split.test])
        assert 60 < len(split.test) < 100
    with pytest.raises(InputError, match="without splitting a group"):
        held_out(family * 0, everything, 5, 0)


def interval_of_gain(raw, repaired, truth, family, measure="accuracy"):
    kind = kind_of("class" if measure == "accuracy" else "score")
    measured = resample({"raw": raw, "repaired": repaired}, truth, family, kind)
    return (measured["repaired"] - measured["raw"]).interval()


def test_the_bootstrap_is_paired_and_resamples_whole_families():
    truth, rows = np.ones(1000), np.arange(1000)
    raw, repaired = (rows < 500)[None] * 1.0, (rows < 520)[None] * 1.0
    margin = 1.96 * np.sqrt(0.02 * 0.98 / 1000)
    found = interval_of_gain(raw, repaired, truth, rows)
    assert found == pytest.approx((0.02, 0.02 - margin, 0.02 + margin), abs=0.002)
    assert interval_of_gain(raw, repaired, truth, rows // 20)[1] == 0


def test_one_lucky_seed_is_no_gain():
    rows = np.arange(1000)
    raw, repaired = np.tile(rows < 500, (3, 1)) * 1.0, (rows < np.c_[[500, 500, 800]]) * 1.0
    value, low, _ = interval_of_gain(raw, repaired, np.ones(1000), rows)
    assert low < 0 < value


def test_a_constant_prediction_has_no_correlation():
    found = interval_of_gain(np.ones((1, 300)), NOISY[None], TRUTH, np.arange(300), "pearson")
    assert found[0] == pytest.approx(np.corrcoef(NOISY, TRUTH)[0, 1])
