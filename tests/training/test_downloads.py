"""Downloading and mending a model, with the hub's real client and a hub of the test's own."""

import json
import shutil
import time
from dataclasses import replace
from functools import partial
from itertools import repeat
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
from filelock import FileLock
from huggingface_hub import constants, file_download
from huggingface_hub.utils import _http

from labelsieve.errors import InputError, UnavailableError
from labelsieve.methods.auto import probe
from labelsieve.models import hub as hub_module
from labelsieve.models.embedding import embed
from labelsieve.models.hub import fetch_model
from tests.support.deployment import environment, run_command
from tests.support.tiny_models import tiny_encoder
from tests.training.loopback_hub import NAME, WEIGHTS, LoopbackHub
from tests.training.toys import colours

TEXTS = ["the cat sleeps", "good film"]


@pytest.fixture
def runtime(runtime, tmp_path):
    return replace(runtime, model_dir=tmp_path / "models")


@pytest.fixture
def source(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "source")


@pytest.fixture
def hub(source, tmp_path, monkeypatch):
    with LoopbackHub() as hub:
        hub.publish(source)
        own = {"endpoint": hub.url, "token": False}
        download = partial(huggingface_hub.hf_hub_download, cache_dir=tmp_path / "hf", **own)
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
        monkeypatch.setattr(huggingface_hub, "model_info", huggingface_hub.HfApi(**own).model_info)
        monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 8192)
        for module in (file_download, _http):  # They pause between tries.
            clock = SimpleNamespace(**vars(time) | {"sleep": lambda _: None})
            monkeypatch.setattr(module, "time", clock)
        yield hub


def cut_short(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def zero_part(file):
    content = bytearray(file.read_bytes())
    middle = len(content) // 2
    content[middle : middle + 16] = bytes(16)
    file.write_bytes(content)


@pytest.mark.parametrize("fault", ["breaks off", "hangs", "garbles"])
def test_a_download_that_goes_wrong_once_still_ends_whole(hub, source, runtime, monkeypatch, fault):
    if fault == "hangs":
        monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 1)
    hub.faults, shares = iter([fault]), []
    runtime.report.progress = lambda _, done, total: shares.append(done / total)
    folder = fetch_model(NAME, runtime)
    assert (folder / WEIGHTS).read_bytes() == (source / WEIGHTS).read_bytes()
    resumed = any(start for file, start in hub.sent if file == WEIGHTS)
    assert resumed == (fault != "garbles")
    # A slow download is heard from at each chunk, so it does not count as stalled.
    assert shares == sorted(shares)
    assert len(set(shares)) > 5


@pytest.mark.parametrize("fault", ["is silent", "garbles"])
def test_a_download_that_keeps_going_wrong_is_explained_and_not_used(
    hub, source, runtime, monkeypatch, fault
):
    fetch_model(NAME, runtime, ["*.json"])
    hub.faults = repeat(fault)
    with monkeypatch.context() as patch:
        patch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.05 if fault == "is silent" else 60)
        for _ in range(2):
            with pytest.raises(UnavailableError, match=f"{NAME}.* could not be downloaded"):
                fetch_model(NAME, runtime)
    hub.faults = iter(())
    assert (fetch_model(NAME, runtime) / WEIGHTS).read_bytes() == (source / WEIGHTS).read_bytes()


def test_waiting_for_another_jobs_download_is_not_a_stall(hub, runtime, monkeypatch):
    monkeypatch.setattr(hub_module, "_LOCK_SECONDS", 0)
    runtime.model_dir.mkdir()
    other, stages = FileLock(runtime.model_dir / "some--model.lock"), []
    other.acquire()
    runtime.report.progress = lambda stage, *_: (stages.append(stage), other.release())
    fetch_model(NAME, runtime)
    assert stages[:2] == ["waiting for the model", "downloading the model"]


@pytest.mark.parametrize("damage", [cut_short, zero_part])
@pytest.mark.parametrize("file", [WEIGHTS, "tokenizer.json", ".listing.json"])
def test_a_damaged_file_is_refused_by_name_offline_and_mended_online(
    hub, runtime, tmp_path, file, damage
):
    path = fetch_model(NAME, runtime) / file
    whole = path.read_bytes()
    damage(path)
    (tmp_path / "newer").mkdir()
    hub.publish(tmp_path / "newer")
    hub.down = True
    with pytest.raises(UnavailableError, match=f"damaged file, .*{file}, .* labelsieve fetch"):
        embed(TEXTS, NAME, runtime)
    hub.down = False
    assert len(embed(TEXTS, NAME, runtime)) == len(TEXTS)
    assert path.read_bytes() == whole


def test_the_fetch_command_mends_a_model(hub, runtime, source, tmp_path):
    folder = fetch_model(NAME, runtime)
    zero_part(folder / WEIGHTS)
    env = environment(tmp_path, runtime.model_dir)
    env |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "hf"), "HF_TOKEN": ""}
    fetched = run_command(env, "fetch", NAME)
    assert (fetched.returncode, "downloading the model" in fetched.stderr) == (0, True)
    assert (folder / WEIGHTS).read_bytes() == (source / WEIGHTS).read_bytes()


def test_a_copy_of_a_download_is_checked_too(hub, runtime, tmp_path):
    copy = shutil.copytree(fetch_model(NAME, runtime), tmp_path / "copy")
    assert fetch_model(str(copy), runtime) == copy
    zero_part(copy / WEIGHTS)
    with pytest.raises(InputError, match=r"its model\.safetensors is damaged"):
        fetch_model(str(copy), runtime)


def test_a_model_downloaded_without_its_prompts_opens_offline_with_a_warning(hub, source, runtime):
    prompts = {"prompts": {"own": "a good dog "}, "default_prompt_name": "own"}
    (source / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    hub.publish(source)
    fetch_model(NAME, runtime)
    hub.down = True
    bare = embed(TEXTS, NAME, runtime)
    assert f"labelsieve fetch {NAME}" in runtime.report.warnings["model_incomplete"]
    hub.down = False
    fetch_model(NAME, runtime, ["*.json"])
    assert not np.allclose(embed(TEXTS, NAME, runtime), bare)


def test_a_saved_model_keeps_its_encoders_revision(hub, source, runtime):
    examples = colours(30)
    student = probe.Probe(examples.texts, runtime, NAME)
    head = student.fit(np.eye(3)[examples.labels.astype(int)])
    probe.save(runtime.scratch_dir, NAME, student.feature_map, head, runtime)
    expected = probe.predict(runtime.scratch_dir, examples.texts, runtime)
    before = embed(TEXTS, NAME, runtime)

    hub.publish(tiny_encoder(source, layers=1))
    shutil.rmtree(runtime.model_dir)
    assert not np.allclose(embed(TEXTS, NAME, runtime), before), "The cache kept the old vectors."
    assert probe.predict(runtime.scratch_dir, examples.texts, runtime) == pytest.approx(expected)
