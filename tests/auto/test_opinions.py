"""Opinions as fallible votes. Points in clusters stand for texts, so that no encoder is needed."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.crowds.sets import with_ratings
from labelsieve.methods import auto
from labelsieve.methods.auto.optimiser import softmax
from labelsieve.methods.interface import MethodInput
from labelsieve.models.judge.judge import Judge
from labelsieve.models.judge.prompt import Prompt
from labelsieve.models.judge.server import JudgeServer
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.methods import AutoOptions
from tests.auto.helpers import Heard, detect, flip, topics
from tests.support.judges import ScriptedJudge

ROWS = 600
TEXTS = [(f"row {number}",) for number in range(ROWS)]
TRUTH = np.arange(ROWS) % 3.0


def spoilt(labels, share, seed):
    random = np.random.default_rng(seed)
    return np.where(random.random(len(labels)) < share, random.permutation(labels), labels)


def classes(noise=0.4, sharpness=1.5):
    logits = sharpness * np.eye(3)[TRUTH.astype(int)] + np.random.default_rng(0).normal(
        size=(ROWS, 3)
    )
    predictions = softmax(sharpness * logits).astype(float)
    return Examples(
        "class", TEXTS, spoilt(TRUTH, noise, 1), ("a", "b", "c"), predictions=predictions
    )


def opined(examples, *columns):
    names = tuple(f"column {number}" for number in range(len(columns)))
    return replace(examples, opinions=np.column_stack(columns), opinion_names=names)


def wrong_after(examples, runtime, truth=TRUTH, found=None):
    found = found or detect(examples, runtime)
    repaired = np.where(found.repairable, found.suggested, examples.labels)
    return (np.abs(repaired - truth) > examples.kind.tolerance(examples.labels)).mean()


def judged(examples, answers, budget, runtime):
    with ScriptedJudge(
        dict(zip(examples.texts, map(examples.label, answers), strict=True))
    ) as server:
        judge = Judge(JudgeServer(server.url, "any"), Prompt(examples), budget)
        found = auto.detect(MethodInput(examples, judge=judge), AutoOptions(effort="fast"), runtime)
    return found, server.asked


@pytest.mark.parametrize(("share", "accuracy"), [(0.05, 0.97), (0.5, 0.67)])
def test_a_source_is_trusted_as_far_as_it_deserves(runtime, share, accuracy):
    examples, votes = classes(), spoilt(TRUTH, share, 2)
    found = detect(opined(examples, votes), runtime)
    assert found.opinions.sources[0].accuracy == pytest.approx(accuracy, abs=0.08)
    assert found.opinions.sources[0].noise == pytest.approx(0.27, abs=0.07)
    after = wrong_after(examples, runtime, found=found)
    assert after < wrong_after(examples, runtime)
    assert after < (votes != TRUTH).mean() + 0.01


@pytest.mark.parametrize(
    ("votes", "said"),
    [
        (spoilt(TRUTH, 1, 2), "no better than chance"),
        ((TRUTH + 1) % 3, "no better than chance"),
        (classes().labels, "repeats the labels"),
        (np.where(np.arange(ROWS) < 2, TRUTH, np.nan), "only 2 votes"),
        (np.full(ROWS, np.nan), "no opinion"),
    ],
)
def test_a_useless_source_changes_nothing(runtime, votes, said):
    found, unaided = detect(opined(classes(), votes), runtime), detect(classes(), runtime)
    assert said in runtime.report.warnings["opinions_ignored"]
    assert not found.opinions.sources[0].used
    assert found.p_wrong == pytest.approx(unaided.p_wrong, abs=1e-3)
    assert np.array_equal(found.repairable, unaided.repairable)


@pytest.mark.parametrize(
    "columns",
    [
        [spoilt(TRUTH, 0.07, 2)],
        [spoilt(TRUTH, 0.4, 2)] * 3,
        [np.where((TRUTH == 0) & (np.arange(ROWS) % 5 > 1), 1, TRUTH)],
        [np.where(TRUTH == 0, 1, TRUTH)],
    ],
    ids=["good", "three that are one", "mixes two classes up", "lacks a class"],
)
def test_a_clean_file_is_not_made_worse(runtime, columns):
    assert wrong_after(opined(classes(noise=0, sharpness=2.5), *columns), runtime) < 0.01


def test_verified_rows_beat_a_source_and_expose_its_patterns(runtime):
    examples = classes(noise=0)
    votes = examples.predictions.argmax(axis=1) * 1.0  # It errs just where the texts mislead.
    verified = np.where((votes != TRUTH) & (np.cumsum(votes != TRUTH) <= 20), TRUTH, np.nan)
    found = detect(opined(replace(examples, verified=verified), votes), runtime)
    assert not found.repairable.any()
    assert found.opinions.sources[0].accuracy == pytest.approx((votes == TRUTH).mean(), abs=0.06)


def test_scores_gain_from_a_source_with_a_scale_of_its_own(runtime):
    random = np.random.default_rng(0)
    truth = random.uniform(0, 10, ROWS)
    labels, predicted, votes = truth + random.normal(size=(3, ROWS)) * [[1.5], [2.5], [0.5]]
    examples = Examples("score", TEXTS, labels.clip(0, 10).round(), predictions=predicted[:, None])
    after = wrong_after(opined(examples, 0.7 * votes + 2), runtime, truth)
    assert after < wrong_after(examples, runtime, truth) / 3


def test_a_crowd_gains(runtime):
    votes = np.column_stack([spoilt(TRUTH, 0.5, seed) for seed in (3, 4, 5)])
    items, raters = np.divmod(np.arange(votes.size), 3)
    crowd = with_ratings(classes(sharpness=0.5), items, raters, votes.ravel())
    assert (
        wrong_after(opined(crowd, spoilt(TRUTH, 0.05, 2)), runtime)
        < wrong_after(crowd, runtime) / 2
    )


def test_multi_label_rows_gain(runtime):
    random = np.random.default_rng(0)
    has = random.random((ROWS, 4)) < 0.3
    predictions = 1 / (1 + np.exp(-3 * has + 2 - random.normal(0, 1.5, has.shape)))
    empty = Examples("multilabel", TEXTS, TRUTH, tuple("abcd"), predictions=predictions)
    truth, labels, votes = (
        empty.kind.numbers_of(has ^ (random.random(has.shape) < share))
        for share in (0, 0.08, 0.005)
    )
    examples = replace(empty, labels=labels)
    assert (
        wrong_after(opined(examples, votes), runtime, truth)
        < wrong_after(examples, runtime, truth) / 2
    )


def test_votes_teach_the_rows_that_have_none(runtime):
    clean = topics()
    ruled = np.array(
        ["keeper" in text or "referee" in text or "coach" in text for (text,) in clean.texts]
    )
    examples = replace(clean, labels=np.where(ruled, 0, clean.labels))
    voted = np.arange(len(clean)) % 2 == 0
    found = detect(opined(examples, np.where(voted, clean.labels, np.nan)), runtime)
    assert found.repairable[ruled & ~voted].mean() > 0.8
    assert not found.repairable[~ruled].any()
    assert "The column “column 0” says “football”." in found.reasons[np.argmax(ruled & voted)]


def test_the_budget_goes_where_it_mends_most(runtime):
    examples = replace(classes(), held_out=np.arange(ROWS) >= 550)
    found, asked = judged(examples, TRUTH, 100, runtime)
    assert len(set(asked)) == len(asked) == 100
    assert not set(asked) & set(TEXTS[550:])
    assert not found.repairable[550:].any()
    assert found.flagged[550:][found.p_wrong[550:] > 0.5].all()
    at_random = opined(examples, np.where(np.arange(ROWS) < 100, TRUTH, np.nan))
    assert wrong_after(examples, runtime, found=found) < wrong_after(at_random, runtime) - 0.02


def test_a_judge_no_better_than_chance_is_not_paid_to_the_end(runtime):
    _, asked = judged(classes(), spoilt(TRUTH, 1, 2), ROWS, runtime)
    assert len(asked) < ROWS / 2
    assert "no better than chance" in runtime.report.warnings["judge_ignored"]


def test_descriptions_stand_in_for_names_that_mean_nothing(runtime):
    wrong = list(range(0, 147, 4))
    examples = replace(flip(topics(), wrong), classes=("K1", "K2", "K3")).take(np.arange(0, 147, 3))
    descriptions = {"k1": "Cooking and recipes.", "K2": "Football.", "K3": "The weather.", "K9": ""}
    given = MethodInput(examples, class_descriptions=descriptions)
    described = auto.detect(given, AutoOptions(effort="fast"), runtime)
    assert "“K9”" in runtime.report.warnings["unknown_class_described"]
    is_wrong = np.isin(np.arange(0, 147, 3), wrong)

    def lead(found):
        return found.p_wrong[is_wrong].mean() - found.p_wrong[~is_wrong].mean()

    assert lead(described) > lead(detect(examples, runtime))


@pytest.mark.parametrize("checked", [0, 20])
def test_many_repairs_are_warned_of_until_a_person_has_checked_some(runtime, checked):
    examples = replace(classes(), verified=np.where(np.arange(ROWS) < checked, TRUTH, np.nan))
    runtime = replace(runtime, report=Heard())
    detect(opined(examples, TRUTH), runtime)
    assert ("opinions_unchecked" in runtime.report.warnings) == (not checked)
