import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

from labelsieve.errors import InputError
from labelsieve.models.embedding import embed, embed_layers, encoder, onnx_backend
from labelsieve.models.embedding.torch_backend import TorchBackend
from labelsieve.models.language import ENGLISH_MODEL
from labelsieve.models.training import pretrained
from tests.auto.helpers import topics
from tests.support.tiny_models import tiny_encoder

TEXTS = ["the cat sleeps", "a red bird sings on the bad dog", "", "good film"]


@pytest.fixture
def runtime(runtime, tmp_path):
    return replace(runtime, cache_dir=tmp_path / "cache")


@pytest.fixture
def encoded(monkeypatch):
    """Every text that reaches an encoder."""
    texts, encode = [], encoder.Encoder.encode

    def spy(self, some, report):
        texts.extend(some)
        return encode(self, some, report)

    monkeypatch.setattr(encoder.Encoder, "encode", spy)
    return texts


def cosines_with_torch(texts, model, runtime, monkeypatch):
    quick = embed_layers(texts, model, runtime).take(slice(None))
    shutil.rmtree(runtime.cache_dir)
    monkeypatch.setattr(onnx_backend, "supports", lambda *_: False)
    monkeypatch.setattr(pretrained, "has_native_bf16", lambda: False)
    return (quick * embed_layers(texts, model, runtime).take(slice(None))).sum(axis=2)


def test_int8_is_faithful_to_the_real_encoder(runtime, monkeypatch):
    texts = [text for (text,) in topics().texts[::5]]
    assert cosines_with_torch(texts, ENGLISH_MODEL, runtime, monkeypatch).min() > 0.98


@pytest.mark.parametrize(("family", "first_token"), [("bert", True), ("roberta", False)])
def test_the_exact_graph_takes_over_from_int8_and_equals_torch(
    runtime, tmp_path, monkeypatch, family, first_token
):
    folder = tiny_encoder(tmp_path / family, family)
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(
        json.dumps({"pooling_mode_cls_token": first_token})
    )
    assert onnx_backend.supports(folder, json.loads((folder / "config.json").read_text()))
    monkeypatch.setattr(onnx_backend, "_LEAST_COSINE", 2)
    assert cosines_with_torch(TEXTS, str(folder), runtime, monkeypatch).min() > 0.99999


def test_weights_in_half_precision_are_read(runtime, tmp_path, monkeypatch):
    folder = tiny_encoder(tmp_path / "model", "bert")
    weights = folder / "model.safetensors"
    save_file({name: each.astype(np.float16) for name, each in load_file(weights).items()}, weights)
    assert onnx_backend.supports(folder, json.loads((folder / "config.json").read_text()))
    assert cosines_with_torch(TEXTS, str(folder), runtime, monkeypatch).min() > 0.98


def test_another_family_runs_on_torch(runtime, tmp_path):
    vectors = embed(TEXTS, str(tiny_encoder(tmp_path / "model", "distilbert")), runtime)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)


def test_torch_halves_a_batch_that_does_not_fit(runtime, tiny_model, monkeypatch):
    monkeypatch.setattr(onnx_backend, "supports", lambda *_: False)
    roomy, pool = embed(TEXTS, tiny_model, runtime), TorchBackend._pool
    shutil.rmtree(runtime.cache_dir)

    def cramped(backend, windows):
        if len(windows) > 1:
            raise torch.OutOfMemoryError
        return pool(backend, windows)

    monkeypatch.setattr(TorchBackend, "_pool", cramped)
    assert embed(TEXTS, tiny_model, runtime) == pytest.approx(roomy, abs=0.01)


def test_torch_leaves_float16_when_it_overflows(tiny_model):
    backend = TorchBackend(Path(tiny_model), "cpu", pooling="mean", threads=1)
    backend._model.encoder.layer[0].intermediate.dense.weight.data *= 1e6
    backend.dtype = torch.float16
    assert np.isfinite(backend.pool([np.array([2, 9, 3])])).all()
    assert backend.dtype == torch.float32


def test_a_translation_model_is_refused(runtime, tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    (folder / "config.json").write_text(
        json.dumps({"model_type": "t5", "is_encoder_decoder": True})
    )
    with pytest.raises(InputError, match="not a text encoder"):
        embed(TEXTS, str(folder), runtime)


def test_each_text_is_encoded_once_ever(runtime, tiny_model, encoded):
    first = embed(TEXTS[:3] * 2, str(tiny_model), runtime)
    second = embed(TEXTS[::-1], str(tiny_model), runtime)
    assert sorted(encoded) == sorted(TEXTS)
    assert np.array_equal(first[3:], second[:0:-1])
    assert runtime.report.stages["embedding"][-1] == 1


def test_models_do_not_share_vectors(runtime, tiny_model, tmp_path, encoded):
    for model in (tiny_model, shutil.copytree(tiny_model, tmp_path / "other")):
        embed(TEXTS, str(model), runtime)
    assert len(encoded) == 2 * len(TEXTS)


@pytest.mark.parametrize("kept", [0, 20, 200])
def test_a_torn_shard_is_passed_over(runtime, tiny_model, kept):
    whole = embed(TEXTS, str(tiny_model), runtime)
    (shard,) = runtime.cache_dir.rglob("*.npy")
    shard.write_bytes(shard.read_bytes()[:kept])
    assert np.array_equal(embed(TEXTS, str(tiny_model), runtime), whole)


def test_a_garbled_shard_is_encoded_again_and_replaced(runtime, tiny_model, encoded):
    whole = embed(TEXTS, tiny_model, runtime)
    (shard,) = runtime.cache_dir.rglob("*.npy")
    content = shard.read_bytes()
    shard.write_bytes(content[:-20] + bytes(20))
    for _ in range(2):
        assert np.array_equal(embed(TEXTS, tiny_model, runtime), whole)
    assert (len(encoded), shard.read_bytes()) == (2 * len(TEXTS), content)


def test_a_default_encoders_shards_from_before_checksums_are_kept(runtime, encoded):
    whole = embed(TEXTS, ENGLISH_MODEL, runtime)
    (shard,) = runtime.cache_dir.rglob("*.npy")
    shard.rename(shard.with_stem("f" * 32))
    assert np.array_equal(embed(TEXTS, ENGLISH_MODEL, runtime), whole)
    assert len(encoded) == len(TEXTS)


def test_a_full_gpu_leaves_the_encoding_to_the_cpu(runtime, tiny_model, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB")

    monkeypatch.setattr(encoder, "resolve_device", lambda _: "cuda")
    monkeypatch.setattr(TorchBackend, "__init__", full)
    with pytest.raises(torch.OutOfMemoryError):
        embed(TEXTS, tiny_model, replace(runtime, device="cuda"))
    assert len(embed(TEXTS, tiny_model, runtime)) == len(TEXTS)
    assert "gpu_full" in runtime.report.warnings


def test_a_cache_that_cannot_be_written_costs_only_time(runtime, tiny_model):
    runtime.cache_dir.write_text("in the way")
    assert len(embed(TEXTS, str(tiny_model), runtime)) == len(TEXTS)


def test_the_end_of_a_long_text_counts(runtime, tiny_model):
    start = "the cat sleeps " * 100
    dogs, fish = embed([start + "dog " * 300, start + "fish " * 300], str(tiny_model), runtime)
    assert dogs @ fish < 0.99
