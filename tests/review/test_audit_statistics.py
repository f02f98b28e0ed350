import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import binomtest

from labelsieve.evaluation.audit.estimation import Answers, estimate
from labelsieve.evaluation.audit.intervals import StratumCounts, share
from labelsieve.evaluation.audit.sampling import Frame, Stratum, draw


def population(rows=3000, *, blind=False):
    """A detector that misses the errors of one class, or that knows nothing at all."""
    random = np.random.default_rng(0)
    p_wrong, classes = random.beta(0.4, 2, rows), random.integers(4, size=rows).astype(float)
    chance = 0.3 if blind else np.maximum(p_wrong, 0.4 * (classes == 0))
    return Frame(p_wrong, p_wrong > 0.5, classes), random.random(rows) < chance


def answered(sample, wrong, verified=None):
    known = np.zeros(len(wrong), bool) if verified is None else verified
    return Answers(sample.stratum, wrong[sample.positions].astype(float), known[sample.positions])


def held(intervals, truth):
    return np.mean([low <= truth <= high for _, low, high in intervals])


@pytest.mark.parametrize("hits", [0, 1, 17, 50, 100])
def test_one_stratum_gives_wilsons_interval(hits):
    found = share(StratumCounts(np.array([1e12]), np.array([100.0]), np.array([float(hits)])))
    wilson = binomtest(hits, 100).proportion_ci(method="wilson")
    assert found == pytest.approx((hits / 100, wilson.low, wilson.high), abs=1e-4)


@pytest.mark.parametrize("blind", [False, True])
def test_the_intervals_hold_the_truth(blind):
    frame, wrong = population(blind=blind)
    samples = (draw(frame, 100, seed) for seed in range(300))
    found = [estimate(sample.strata, answered(sample, wrong)) for sample in samples]
    assert held([each.noise for each in found], wrong.mean()) >= 0.93
    assert held([each.precision for each in found], wrong[frame.flagged].mean()) >= 0.92
    assert held([each.recall for each in found], frame.flagged[wrong].mean()) >= 0.92
    value, low, high = np.mean([each.noise for each in found], axis=0)
    assert value == pytest.approx(wrong.mean(), abs=0.008)
    plain = binomtest(round(100 * wrong.mean()), 100).proportion_ci(method="wilson")
    assert high - low < (1.02 if blind else 1) * (plain.high - plain.low)


def test_rows_of_a_stratum_have_the_same_chance():
    frame, _ = population(60)
    times = sum(np.bincount(draw(frame, 20, seed).positions, minlength=60) for seed in range(1500))
    everything = draw(frame, 60, 0)
    for stratum in range(len(everything.strata)):
        chances = times[everything.positions[everything.stratum == stratum]] / 1500
        assert np.ptp(chances) < 0.07


@pytest.mark.parametrize("size", [1, 33, 100, 499, 500, 9000])
def test_a_larger_sample_starts_with_the_smaller(size):
    frame, _ = population(500)
    everything = draw(frame, 500, 3).positions
    assert sorted(everything) == list(range(500))
    assert draw(frame, size, 3).positions.tolist() == everything[:size].tolist()


def test_a_place_in_the_order_tells_nothing():
    frame, _ = population()
    flagged = np.mean([frame.flagged[draw(frame, 40, seed).positions] for seed in range(400)], 0)
    assert np.ptp(flagged) < 0.12


def test_answering_every_row_leaves_no_doubt():
    frame, wrong = population(80)
    sample = draw(frame, 100, 0)
    found = estimate(sample.strata, answered(sample, wrong))
    assert found.noise == pytest.approx([wrong.mean()] * 3)
    assert found.recall == pytest.approx([frame.flagged[wrong].mean()] * 3, abs=1e-6)


def test_a_sample_with_no_wrong_row_does_not_prove_that_there_is_none():
    frame, wrong = population()
    sample = draw(frame, 100, 0)
    found = estimate(sample.strata, answered(sample, wrong & False))
    assert (found.noise.value, found.noise.low, found.recall) == (0, 0, None)
    assert 0.03 < found.noise.high < 0.05


def test_answering_only_the_wrong_rows_gives_no_estimate():
    frame, wrong = population()
    sample = draw(frame, 200, 0)
    found = estimate(sample.strata, answered(sample, np.where(wrong, 1, np.nan)))
    assert found.noise is None
    assert 0 < found.needed <= 20 - wrong[sample.positions[:20]].sum()


@pytest.mark.parametrize("skipped", [slice(None, None, 2), slice(3, None), slice(0, 60)])
def test_an_estimate_comes_with_exactly_the_answers_that_were_needed(skipped):
    answers = Answers(np.zeros(100, int), np.zeros(100), np.zeros(100, bool))
    answers.wrong[skipped] = np.nan
    for needed in range(estimate([Stratum(5000, False)], answers).needed, 0, -1):
        found = estimate([Stratum(5000, False)], answers)
        assert (found.needed, found.noise) == (needed, None)
        answers.wrong[np.isnan(answers.wrong).argmax()] = 0
    assert estimate([Stratum(5000, False)], answers).noise is not None


def test_skipping_every_eighth_row_loses_no_answer():
    answers = Answers(np.zeros(100, int), np.zeros(100), np.zeros(100, bool))
    answers.wrong[::8] = np.nan
    found = estimate([Stratum(5000, False)], answers)
    assert (found.counted, found.skipped, found.needed) == (87, 13, 0)


def test_answers_past_a_long_gap_wait():
    frame, wrong = population()
    sample = draw(frame, 100, 0)
    answers = answered(sample, wrong)
    start = estimate(sample.strata, answers.take(slice(40)))
    answers.wrong[40:70] = np.nan
    assert estimate(sample.strata, answers) == start
    assert start.counted == 40


def test_the_interval_holds_whatever_the_skipped_rows_are():
    wrong = np.tile([1.0, 0, 0, 0], 25)

    def noise(skipped):
        answers = Answers(np.zeros(100, int), wrong.copy(), np.zeros(100, bool))
        answers.wrong[30:35] = skipped
        return estimate([Stratum(5000, False)], answers).noise

    assert noise(np.nan) == pytest.approx((24 / 95, noise(0).low, noise(1).high))


def test_verified_rows_count_as_noise_but_do_not_flatter_the_flags():
    frame, wrong = population(400, blind=True)
    verified = np.arange(400) < 200
    told = Frame(np.where(verified, wrong, frame.p_wrong), verified & wrong | frame.flagged, None)
    sample = draw(told, 400, 0)
    found = estimate(sample.strata, answered(sample, wrong, verified))
    assert found.noise.value == pytest.approx(wrong.mean())
    assert found.precision.value == pytest.approx(wrong[told.flagged & ~verified].mean())
    assert found.recall.value == pytest.approx(told.flagged[wrong & ~verified].mean())


def test_the_api_loads_nothing_heavy_for_an_audit():
    script = "import sys, labelsieve.api.app; print({'torch', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
