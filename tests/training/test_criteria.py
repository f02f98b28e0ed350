from collections import Counter
from statistics import correlation

import numpy as np
import pytest

from labelsieve.methods.two_step import (
    chance_of_noise,
    default_tolerance,
    draw_samples,
    pearson_criterion,
    prediction_criterion,
)
from labelsieve.schemas.methods import TwoStepOptions

# Exactly m = 8 rows, so every draw is the same and the outcome can be worked out.
LABELS = [0.0, 0.5, 1.0, 2.0, 3.0, 4.0, 4.5, 5.0]
PSEUDO = [0.3, 0.4, 1.5, 1.8, 3.4, 3.7, 4.4, 4.6]


def noisy(labels, pseudo, tolerance=0.75, **options):
    labels, pseudo = np.array(labels, dtype=float), np.array(pseudo, dtype=float)
    candidates = prediction_criterion(labels, pseudo, tolerance)
    random = np.random.default_rng(0)
    return pearson_criterion(labels, pseudo, candidates, TwoStepOptions(**options), random)


def test_a_candidate_is_strictly_further_than_the_tolerance():
    labels = np.array([1.75, 1.76, 0.24, np.nan])
    assert prediction_criterion(labels, np.ones(4), 0.75).tolist() == [False, True, True, False]


@pytest.mark.parametrize(("label", "pseudo"), [(5.0, 1.0), (5.0, 4.2), (2.0, 3.0), (8.0, 7.0)])
def test_a_candidate_is_noisy_when_it_moves_r_by_more_than_the_threshold(label, pseudo):
    labels, pseudos = [*LABELS, label], [*PSEUDO, pseudo]
    shift = abs(correlation(labels, pseudos) - correlation(LABELS, PSEUDO))
    assert noisy(labels, pseudos, threshold=shift * 0.999).tolist() == [False] * 8 + [True]
    assert not noisy(labels, pseudos, threshold=shift * 1.001).any()


def test_all_draws_must_agree():
    # Of the four samples of three, one lies so that the candidate hardly moves its r.
    labels, pseudo, candidate = [0, 1, 2, 9], [0.5, 0.6, 2.4, 9], (3, 2)
    shifts = []
    for left_out in range(4):
        x, y = np.delete(labels, left_out).tolist(), np.delete(pseudo, left_out).tolist()
        shifts.append(abs(correlation([*x, candidate[0]], [*y, candidate[1]]) - correlation(x, y)))
    threshold = np.mean(sorted(shifts)[:2])
    rows = labels + [candidate[0]] * 4000, pseudo + [candidate[1]] * 4000
    for draws in (1, 5):
        share = noisy(*rows, sample_size=3, draws=draws, threshold=threshold)[4:].mean()
        assert share == pytest.approx(0.75**draws, abs=0.03)


def test_a_draw_of_equal_labels_does_not_clear_a_candidate():
    random = np.random.default_rng(0)
    truth = np.where(random.random(2000) < 0.85, 5.0, random.integers(3, 5, 2000))
    wrong = np.arange(2000) < 200
    found = noisy(np.where(wrong, 1.0, truth), truth + random.normal(0, 0.1, 2000))
    assert found[wrong].mean() > 0.95
    assert not found[~wrong].any()


@pytest.mark.parametrize("clean", [0, 1, 2, 3, 7])
def test_fewer_clean_rows_than_m(clean):
    found = noisy([*LABELS[:clean], 5, 0], [*PSEUDO[:clean], 0, 5])
    assert found.tolist() == [False] * clean + [True, True]


def test_rows_without_a_label_are_never_drawn():
    assert not noisy([*LABELS, 5.0, *[np.nan] * 50], [*PSEUDO, 4.2, *[0.0] * 50]).any()


def test_samples_are_uniform_and_without_replacement():
    samples = draw_samples(10_000, 3, 5, np.random.default_rng(0))
    counts = Counter(frozenset(sample) for sample in samples.tolist())
    assert {len(sample) for sample in counts} == {3}
    assert list(counts.values()) == pytest.approx([1000] * 10, abs=120)


def test_the_default_tolerance_is_the_papers_on_both_of_its_scales():
    assert default_tolerance(np.linspace(0, 5, 26)) == pytest.approx(0.75)
    z_scores = np.random.default_rng(0).normal(size=2000)
    assert default_tolerance(z_scores) == pytest.approx(1.0, abs=0.1)


def test_one_wild_label_does_not_widen_the_tolerance():
    assert default_tolerance(np.append(np.linspace(0, 5, 200), 500)) == pytest.approx(0.75)


def test_on_a_coarse_scale_the_nearest_label_is_no_candidate():
    assert default_tolerance(np.array([0.0, 1, 2] * 10)) == 0.5


def test_the_chance_of_noise_rises_with_the_gap_and_sums_to_the_noise():
    random = np.random.default_rng(0)
    gaps = np.concatenate([random.normal(0, 0.08, 1600), random.uniform(-0.5, 0.5, 400), [np.nan]])
    chances = chance_of_noise(gaps)
    assert chances[-1] == 0
    assert (np.diff(chances[np.argsort(np.abs(gaps[:-1]))]) >= 0).all()
    # Of the 20% that are stray, 60% are over a fifth of the range off.
    assert chances.mean() == pytest.approx(0.12, abs=0.03)
