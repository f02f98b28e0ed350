"""What holds for every method that fine-tunes."""

import json
from dataclasses import replace
from functools import partialmethod

import numpy as np
import pytest

from labelsieve.errors import InputError
from labelsieve.methods import load_method
from labelsieve.methods.fine_tuning.state import History
from labelsieve.methods.interface import MethodInput
from labelsieve.models.training.model import TextModel
from tests.training.toys import Recorder, colours, mined_pairs, reviews, spoil


def problem_for(name):
    if name == "two-step":
        return MethodInput(spoil(reviews(60))[0], "resample", pretraining=reviews(30, seed=1))
    if name == "confidence-layer":
        return MethodInput(replace(mined_pairs(40), confidence=np.arange(40.0)))
    return MethodInput(spoil(colours(60))[0])


METHODS = ["two-step", "noise-layer", "confidence-layer", "baseline"]


def findings(found):
    return [each.tolist() for each in (found.p_wrong, found.suggested, found.flagged)]


@pytest.mark.parametrize("name", METHODS)
def test_a_run_resumed_from_any_checkpoint_ends_as_it_would_have(detect, runtime, tmp_path, name):
    whole = detect(name, problem_for(name), pretrain_epochs=2)
    whole.save(tmp_path / "whole")
    first = runtime.report
    assert len(first.checkpoints) == (5 if name == "two-step" else 3)
    for file in first.checkpoints:
        later = Recorder(tmp_path)
        resuming = replace(runtime, resume_from=file, report=later)
        resumed = detect(name, problem_for(name), resuming, pretrain_epochs=2)
        resumed.save(tmp_path / "resumed")

        assert findings(resumed) == findings(whole)
        for saved in (tmp_path / "whole").iterdir():
            assert (tmp_path / "resumed" / saved.name).read_bytes() == saved.read_bytes()
        assert len(later.steps) < len(first.steps)
        assert later.steps == first.steps[len(first.steps) - len(later.steps) :]
        assert later.epochs == first.epochs[len(first.epochs) - len(later.epochs) :]
        assert later.training == first.training[len(first.training) - len(later.training) :]


def test_a_checkpoint_of_hconv_that_holds_only_the_top_layers_resumes(detect, runtime, tmp_path):
    def run(runtime):
        return detect("two-step", reviews(30), runtime, head="hconv", epochs=2)

    with pytest.MonkeyPatch.context() as earlier:
        earlier.setattr(History, "so_far", lambda runtime: History())
        earlier.setattr(
            History, "model_dump_json", partialmethod(History.model_dump_json, exclude={"version"})
        )
        whole = run(runtime)
    file = runtime.report.checkpoints[0]
    assert findings(run(replace(runtime, resume_from=file, report=Recorder(tmp_path)))) == findings(
        whole
    )
    assert findings(run(runtime)) != findings(whole)


def test_a_model_that_was_saved_with_the_first_hconv_keeps_that_head(detect, runtime, tmp_path):
    with pytest.MonkeyPatch.context() as earlier:
        earlier.setattr(History, "so_far", lambda runtime: History())
        detect("baseline", reviews(30), runtime, head="hconv", epochs=1).save(tmp_path / "model")
    texts, card = reviews(5).texts, tmp_path / "model" / "head.json"
    before = TextModel.load(card.parent).predict(texts)
    card.write_text(
        json.dumps({k: v for k, v in json.loads(card.read_text()).items() if k != "version"})
    )
    assert (TextModel.load(card.parent).predict(texts) == before).all()


def test_the_seed_alone_decides_the_findings(detect, runtime):
    first, again, other = (
        detect("two-step", problem_for("two-step"), replace(runtime, seed=seed), epochs=1)
        for seed in (1, 1, 2)
    )
    assert findings(first) == findings(again) != findings(other)


@pytest.mark.parametrize("name", METHODS)
def test_the_saved_model_labels_other_texts(detect, runtime, tmp_path, name):
    problem = problem_for(name)
    found = detect(name, problem, epochs=1)
    found.save(tmp_path / "model")
    texts = problem.examples.texts
    predictions = load_method(name).predict(tmp_path / "model", texts, runtime)

    assert {file.suffix for file in (tmp_path / "model").iterdir()} == {".json", ".safetensors"}
    assert (TextModel.load(tmp_path / "model").predict(texts) == predictions).all()
    if name == "two-step":
        assert predictions[:, 0].clip(0, 5) == pytest.approx(found.smoothed, abs=1e-4)
    else:
        assert (predictions.argmax(axis=1) == found.suggested).all()
        assert predictions.sum(axis=1) == pytest.approx(1)
    assert runtime.report.training[-1] == 1
    assert found.details["rows_per_second"].keys() >= {"training", "prediction"}
    json.dumps(found.details, allow_nan=False)


@pytest.mark.parametrize(("examples", "metric"), [(reviews, "pearson"), (colours, "accuracy")])
def test_the_baseline_learns_and_doubts_nothing(detect, epochs, examples, metric):
    spoilt, _ = spoil(examples(300))
    found = detect("baseline", MethodInput(spoilt, validation=examples(50, seed=1)))
    assert found.details["validation"][metric] > 0.85
    assert not found.flagged.any()
    assert not found.p_wrong.any()
    assert len(epochs[0]) == 300
    assert epochs[0] == epochs[2]


def test_held_out_rows_are_not_trained_on_but_are_scored(detect, epochs):
    examples, wrong = spoil(reviews(400), every=6)
    found = detect("two-step", examples, validation_share=0.25, epochs=5)
    trained = {text for epoch in epochs for text, _ in epoch}
    held_out = np.array([text not in trained for (text,) in examples.texts])
    assert held_out.sum() == found.details["validation"]["rows"] == 100
    assert found.flagged[held_out & wrong].mean() > 0.7


def test_fixed_epochs_hold_nothing_out(detect, runtime, epochs):
    found = detect("two-step", reviews(40), early_stopping=False)
    assert len(epochs[0]) == 40
    assert found.details["best_epoch"] == 3
    assert runtime.report.epochs[0][1].keys() == {"loss", "training_pearson", "training_spearman"}


def test_joint_rows_are_trained_on_and_checked_but_are_no_findings(detect, epochs):
    joint = reviews(30, seed=1)
    joint.labels[0] = 9
    problem = MethodInput(reviews(40), "discard", joint=joint)
    found = detect("two-step", problem, early_stopping=False, criterion="prediction")
    assert len(found.flagged) == len(found.p_wrong) == len(found.suggested) == 40
    assert len(epochs[0]) == 70
    assert (joint.texts[0][0], 9) in set(epochs[0]) - set(epochs[1])


def test_pretraining_comes_first_and_may_use_another_unit(detect, runtime, epochs):
    other = reviews(300, seed=1)
    problem = MethodInput(reviews(30), "discard", reviews(40, seed=2))
    cold = detect("baseline", problem, epochs=1)
    pretraining = replace(other, labels=other.labels * 20)
    warm = detect("baseline", replace(problem, pretraining=pretraining), epochs=1)
    assert [len(epoch) for epoch in epochs] == [30, 300, 300, 300, 30]
    assert warm.details["validation"]["loss"] < cold.details["validation"]["loss"] / 2
    assert any("pretraining_loss" in values for _, values in runtime.report.steps)


def test_a_run_can_start_from_an_earlier_jobs_model(detect, encoder, tmp_path):
    validation, folder = reviews(40, seed=2), tmp_path / "earlier"
    earlier = detect("baseline", MethodInput(reviews(300), validation=validation))
    earlier.save(folder)
    problem = MethodInput(reviews(30, seed=1), validation=validation, pretrained=folder)

    later = detect("two-step", problem, model=None, learning_rate=1e-9, epochs=1)
    before = earlier.details["validation"]["pearson"]
    assert later.details["validation"]["pearson"] == pytest.approx(before, abs=1e-4)
    assert later.model == encoder

    # Another task takes the encoder alone.
    assert len(detect("baseline", MethodInput(colours(30), pretrained=folder)).suggested) == 30
    with pytest.raises(InputError, match="Leave `model` out"):
        detect("two-step", problem, model="other/encoder")
    with pytest.raises(InputError, match="no fine-tuned encoder"):
        detect("two-step", replace(problem, pretrained=tmp_path))


@pytest.mark.parametrize(
    "other", [{"validation": reviews()}, {"pretraining": reviews()}, {"joint": mined_pairs()}]
)
def test_a_second_dataset_of_another_kind_is_refused(detect, other):
    with pytest.raises(InputError, match=f"The {next(iter(other))} dataset needs"):
        detect("baseline", MethodInput(colours(), **other))


def test_long_texts_are_cut_with_a_warning(detect, runtime):
    examples = reviews(20)
    long = replace(examples, texts=[(f"{text} " * 1000,) for (text,) in examples.texts])
    detect("baseline", long, max_tokens=512, epochs=1)
    assert "20 rows reach the limit of 128 tokens" in runtime.report.warnings["texts_cut"]
