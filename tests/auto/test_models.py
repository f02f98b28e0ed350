"""The saved model, the probe, and fine-tuning."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from labelsieve.errors import InputError
from labelsieve.methods import auto
from labelsieve.methods.auto import probe, sampling
from labelsieve.methods.auto.context import Context
from labelsieve.methods.auto.evidence import fine_tuning
from labelsieve.methods.auto.probe import Probe
from labelsieve.schemas.methods import AutoOptions
from tests.auto.helpers import detect, flagged, flip, pairs, relabel, stars, topics
from tests.support.needs import ROOT
from tests.support.tiny_models import tiny_encoder


def saved(examples, runtime):
    detect(examples, runtime).save(runtime.scratch_dir)
    assert {file.suffix for file in runtime.scratch_dir.iterdir()} == {".json", ".safetensors"}
    return lambda *texts: auto.predict(runtime.scratch_dir, texts, runtime)


def test_a_saved_model_labels_new_texts_and_has_not_learnt_the_errors(runtime):
    predict = saved(flip(topics(), {3, 60, 120}), runtime)
    chances = predict(topics().texts[3], ("A late goal won the match.",), ("Rain all week.",))
    assert chances.argmax(axis=1).tolist() == [0, 1, 2]
    assert chances.sum(axis=1) == pytest.approx(1)


def test_a_saved_model_scores_in_the_labels_unit(runtime):
    predict = saved(replace(stars(), labels=stars().labels * 100), runtime)
    scores = predict(stars().texts[0], stars().texts[-1])
    assert scores[:, 0] == pytest.approx([100, 500], abs=60)


def test_the_model_of_clean_mined_pairs_still_knows_a_mismatch(runtime):
    predict = saved(pairs(()), runtime)
    assert predict(*pairs({1}).texts[:2]).argmax(axis=1).tolist() == [0, 1]


def test_a_probe_learns_whichever_labels_it_is_given(runtime):
    student, labels = Probe(topics().texts, runtime), topics().labels
    for taught in (labels, 2 - labels):
        head = student.fit(np.eye(3)[taught.astype(int)])
        chances = head.predict(student.features(np.arange(147)))
        assert np.array_equal(chances.argmax(axis=1), taught)


def save_probe(encoder, runtime):
    student = Probe(topics().texts[::4], runtime, str(encoder))
    head = student.fit(np.eye(3)[topics().labels[::4].astype(int)])
    probe.save(runtime.scratch_dir, str(encoder), student.feature_map, head, runtime)
    return lambda: probe.predict(runtime.scratch_dir, topics().texts[:5], runtime)


def test_a_saved_model_refuses_a_folder_whose_weights_have_changed(runtime, tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "encoder")
    predict = save_probe(folder, runtime)
    assert predict().shape == (5, 3)
    tiny_encoder(folder, layers=1)
    with pytest.raises(InputError, match="does not hold the weights that this model was trained"):
        predict()


def test_a_model_saved_before_prompts_were_read_gets_the_vectors_it_learnt_from(
    runtime, tiny_model, tmp_path
):
    folder = shutil.copytree(tiny_model, tmp_path / "encoder")
    predict = save_probe(folder, runtime)
    expected = predict()
    prompts = {"prompts": {"own": "a good dog "}, "default_prompt_name": "own"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    assert np.abs(np.log(predict() / expected)).max() > 0.1
    (runtime.scratch_dir / "probe.json").write_text(json.dumps({"encoder": str(folder)}))
    assert predict() == pytest.approx(expected)


@pytest.mark.parametrize("cause", ["no CLS token", "too little memory"])
def test_fine_tuning_that_was_not_asked_for_gives_way(
    runtime, tiny_model, tmp_path, monkeypatch, cause
):
    def full(*_):
        raise torch.OutOfMemoryError

    folder = shutil.copytree(tiny_model, tmp_path / "encoder")
    monkeypatch.setattr(fine_tuning.TextModel, "start", full)
    if cause == "no CLS token":
        file = folder / "tokenizer_config.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | {"cls_token": None}))
    context = Context(topics(), None, AutoOptions(), runtime, kernel=False)
    assert not fine_tuning.fine_tune_if_possible(context, str(folder), check_sample=None)
    assert cause in runtime.report.warnings["effort_lowered"]


def test_fast_loads_no_heavy_library(runtime):
    script = f"""
import sys
from pathlib import Path
from labelsieve.models.runtime import Runtime
from tests.auto.helpers import detect, stars
folder = Path({str(runtime.scratch_dir)!r})
detect(stars(), Runtime(Path({str(runtime.model_dir)!r}), folder, folder, device="cpu"))
print(*sorted({{"onnxruntime", "sklearn", "torch", "transformers"}} & set(sys.modules)))
"""
    runs = [subprocess.check_output([sys.executable, "-c", script], cwd=ROOT) for _ in range(2)]
    assert [run.split() for run in runs] == [[b"onnxruntime"], []]


@pytest.mark.parametrize(
    "examples", [flip(topics(), {2, 60}), relabel(stars(), {2: 5, 60: 1})], ids=["class", "score"]
)
def test_thorough_fine_tunes_and_judges_after_each_epoch(
    runtime, tiny_model, examples, monkeypatch
):
    monkeypatch.setattr(sampling, "_TUNED", replace(sampling._TUNED, max_rows=66))
    fast = detect(examples, runtime, model=str(tiny_model))
    found = detect(examples, runtime, model=str(tiny_model), effort="thorough")
    assert (fast.details["effort"], found.details["effort"]) == ("fast", "thorough")
    assert not np.array_equal(found.p_wrong, fast.p_wrong)
    assert {2, 60} & flagged(found)
    assert [epoch for epoch, _, _ in runtime.report.epochs] == list(range(1, 9))
    assert runtime.report.epochs[-1][2].shape == (len(examples),)
    done = runtime.report.stages["training"]
    assert done == pytest.approx(sorted(done))
    assert done[-1] == pytest.approx(1)
