from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from labelsieve.errors import InputError
from labelsieve.methods import load_method
from labelsieve.methods.interface import MethodInput
from labelsieve.methods.scoring import precision_and_recall
from labelsieve.models.training.model import TextModel
from labelsieve.schemas.examples import Examples
from tests.training.toys import colours, reviews, spoil

VALIDATION = Examples("score", [("the",), ("a",), ("an",)], np.array([0.0, 1.0, 5.0]))


@pytest.fixture
def script(monkeypatch):
    """Dictates each epoch's predictions: a pair of (for the validation rows, for all rows)."""

    def script(*predictions):
        remaining, current = list(predictions), []

        def predict(model, tokens, advance):
            validating = len(tokens) == len(VALIDATION)
            if validating:
                current[:] = remaining.pop(0)
            return np.array(current[0 if validating else 1], dtype=float)[:, None]

        monkeypatch.setattr(TextModel, "predict", predict)

    return script


def off_by(labels, gaps):
    moved = labels.copy()
    moved[list(gaps)] += list(gaps.values())
    return [0, 1, 5], moved


def scripted(detect, examples, strategy, **options):
    problem = MethodInput(examples, strategy, validation=VALIDATION)
    return detect("two-step", problem, **{"criterion": "prediction"} | options)


def rows_of(examples, labels=None):
    labels = examples.labels if labels is None else labels
    return [(text, label) for (text,), label in zip(examples.texts, labels, strict=True)]


def test_it_finds_planted_errors_and_reports_each_epoch(detect, runtime):
    clean = reviews(800)
    examples, wrong = spoil(clean)
    found = detect("two-step", examples)

    assert min(precision_and_recall(found.flagged, wrong)) > 0.8
    assert found.p_wrong[wrong].mean() > 0.8 > 0.2 > found.p_wrong[~wrong].mean()
    assert np.abs(found.suggested - clean.labels)[wrong].mean() < 0.7
    assert set(found.suggested) <= set(clean.labels)
    assert (found.repairable == found.flagged).all()

    report = runtime.report
    assert [epoch for epoch, _ in report.epochs] == [1, 2, 3]
    assert not report.warnings
    assert {"loss", "validation_loss", "pearson", "spearman"} <= report.epochs[0][1].keys()
    assert (report.flags[-1] == found.flagged).all()
    assert [step for step, _ in report.steps] == list(range(1, len(report.steps) + 1))
    assert report.training == sorted(report.training)
    assert report.training[-1] == 1
    assert np.diff(report.training).max() < 0.1


def test_a_warm_start_teaches_the_task_and_not_the_wrong_labels(detect, epochs):
    clean = reviews(300)
    examples, wrong = spoil(clean)
    found = detect("two-step", examples, warm_start=True, epochs=1)
    assert len(epochs) == 3
    taught = dict(epochs[0])
    targets = np.array([taught.get(text, np.nan) for (text,) in examples.texts])
    assert np.nanmean(np.abs(targets - clean.labels)[wrong]) < 1
    assert np.nanmean(np.abs(targets - examples.labels)[wrong]) > 1.5
    cold = detect("two-step", examples, epochs=1)
    assert found.flagged[~wrong].sum() < cold.flagged[~wrong].sum() / 2


def test_there_is_no_warm_start_on_random_labels_or_beside_another(detect, epochs):
    examples = reviews(120)
    shuffled = replace(examples, labels=np.random.default_rng(0).permutation(examples.labels))
    detect("two-step", shuffled, warm_start=True, epochs=1)
    assert len(epochs) == 1
    problem = MethodInput(examples, pretraining=reviews(24, seed=1))
    detect("two-step", problem, warm_start=True, epochs=1, pretrain_epochs=1)
    assert [len(rows) for rows in epochs[1:2]] == [24]


def test_the_pseudo_label_is_the_mean_of_the_best_models_predictions(detect, script):
    examples = reviews(24)
    fair, bad, good = [0, 2, 5], [5, 1, 0], [0, 1, 5]
    script((fair, [1] * 24), (bad, [5] * 24), (good, [4] * 24), (bad, [0] * 24))
    found = scripted(detect, examples, "discard", epochs=4)
    assert found.smoothed == pytest.approx([(1 + 1 + 4 + 4) / 4] * 24)
    assert found.details["best_epoch"] == 3


def test_without_early_stopping_the_latest_model_predicts(detect, script):
    script(([0, 1, 5], [1] * 24), ([5, 1, 0], [5] * 24))
    found = scripted(detect, reviews(24), "discard", epochs=2, early_stopping=False)
    assert found.smoothed == pytest.approx([3] * 24)


@pytest.mark.parametrize("strategy", ["discard", "mark", "smooth"])
def test_a_discarded_row_can_come_back(detect, script, epochs, strategy):
    examples = reviews(24)
    labels, rows = examples.labels, rows_of(examples)
    script(off_by(labels, {0: 1, 1: 3}), off_by(labels, {1: 3}), off_by(labels, {1: 3}))
    found = scripted(detect, examples, strategy)
    assert epochs == [rows, rows[2:], [rows[0], *rows[2:]]]
    assert np.flatnonzero(found.flagged).tolist() == [1]


def test_repair_gives_each_row_its_own_pseudo_label(detect, script, epochs):
    examples = reviews(24)
    first = off_by(examples.labels, {5: 1.25, 17: -2.5})
    script(first, first)
    scripted(detect, examples, "repair", epochs=2)
    assert epochs[1] == rows_of(examples, first[1])


@pytest.mark.parametrize(("flagged", "times"), [(4, {1, 2}), (19, {4, 5})])
def test_resampling_tops_up_with_clean_rows_however_few(detect, script, epochs, flagged, times):
    examples = reviews(24)
    first = off_by(examples.labels, dict.fromkeys(range(flagged), 2))
    script(first, first)
    scripted(detect, examples, "resample", epochs=2)
    assert len(epochs[1]) == 24
    assert set(epochs[1]) == set(rows_of(examples)[flagged:])
    assert set(Counter(epochs[1]).values()) == times


def test_with_every_row_flagged_it_warns_and_goes_on(detect, runtime, epochs):
    detect("two-step", reviews(40), tolerance=1e-9, epochs=2)
    assert runtime.report.warnings.keys() == {"all_flagged", "many_flags"}
    assert epochs[0] == epochs[1]


def test_the_second_step_clears_some_candidates(detect, script):
    examples = reviews(60)
    first = off_by(examples.labels, {0: 0.8, 1: 0.8, 2: 4})
    for criterion, flagged in [("prediction", [0, 1, 2]), ("two-step", [2])]:
        script(first)
        found = scripted(detect, examples, "discard", epochs=1, criterion=criterion, threshold=0.03)
        assert np.flatnonzero(found.flagged).tolist() == flagged


@pytest.mark.parametrize("strategy", ["discard", "repair"])
def test_rescaling_the_labels_changes_no_flag(detect, strategy):
    examples, _ = spoil(reviews())
    found = detect("two-step", MethodInput(examples, strategy))
    rescaled = replace(examples, labels=examples.labels * 17.3 - 40)
    again = detect("two-step", MethodInput(rescaled, strategy))
    assert found.flagged.any()
    assert (again.flagged == found.flagged).all()
    assert again.p_wrong == pytest.approx(found.p_wrong)


def test_the_saved_model_is_the_best_and_not_the_last(detect, runtime, tmp_path):
    # Against reversed labels, the model validates worse the more it learns.
    validation = reviews(40, seed=1)
    validation = replace(validation, labels=5 - validation.labels)
    problem = MethodInput(reviews(), "discard", validation)
    found = detect("two-step", problem, epochs=4, tolerance=10)
    found.save(tmp_path / "model")
    scores = load_method("two-step").predict(tmp_path / "model", validation.texts, runtime)

    each_epoch = [values["pearson"] for _, values in runtime.report.epochs]
    assert max(each_epoch) > each_epoch[-1] + 0.01
    assert np.corrcoef(scores[:, 0], validation.labels)[0, 1] == pytest.approx(max(each_epoch))


def test_unlabelled_rows_get_suggestions_and_verified_ones_their_label(detect, epochs):
    examples = reviews(300)
    truth, verified = examples.labels.copy(), np.full(300, np.nan)
    examples.labels[:20] = np.nan
    verified[20:22] = (truth[20] + 3) % 6, truth[21]
    found = detect("two-step", replace(examples, verified=verified), early_stopping=False, epochs=5)

    assert not found.flagged[:20].any()
    assert not found.p_wrong[:20].any()
    assert np.abs(found.suggested - truth)[:20].mean() < 0.7
    assert found.p_wrong[20:22].tolist() == [1, 0]
    assert found.suggested[20] == verified[20]
    assert len(epochs[0]) == 280
    assert (examples.texts[20][0], verified[20]) in epochs[-1]


def test_a_wild_label_is_found_and_does_not_spoil_training(detect):
    examples = reviews(300)
    examples.labels[7] = 5000
    found = detect("two-step", examples, epochs=4)
    assert found.p_wrong.argmax() == 7
    assert found.flagged[7]
    assert found.details["validation"]["pearson"] > 0.8


def test_classes_are_refused(detect):
    with pytest.raises(InputError, match="two-step checks scores"):
        detect("two-step", colours())
