"""An encoder is run as its own files say, or refused by name."""

import io
import json
import shutil

import numpy as np
import pytest
import sentencepiece
import torch
import transformers
from safetensors.numpy import load_file, save_file

from labelsieve.errors import InputError
from labelsieve.models.embedding import embed, embed_layers, onnx_backend, pipeline, unit
from labelsieve.models.training import pretrained
from labelsieve.models.training.translation import back_translate
from labelsieve.schemas.methods import BackTranslation
from tests.support.tiny_models import WORDS

TEXTS = ["the cat sleeps", "a red bird sings on the bad dog", "", "good film"]
PACKAGE = "sentence_transformers.models"
POOLINGS = {
    "cls": lambda states: states[0],
    "lasttoken": lambda states: states[-1],
    "max": lambda states: states.max(axis=0),
    "mean": lambda states: states.mean(axis=0),
    "weightedmean": lambda states: np.average(states, 0, np.arange(len(states)) + 1),
}


@pytest.fixture(autouse=True)
def _exact(monkeypatch):
    monkeypatch.setattr(onnx_backend, "_LEAST_COSINE", 2)
    monkeypatch.setattr(pretrained, "has_native_bf16", lambda: False)


@pytest.fixture
def folder(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "model")


def update(file, **values):
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | values))


def add_modules(folder, *kinds, package=PACKAGE):
    modules = [{"path": "", "type": f"{PACKAGE}.Transformer"}]
    for place, kind in enumerate(kinds, 1):
        modules.append({"path": f"{place}_{kind}", "type": f"{package}.{kind}"})
        update(folder / f"{place}_{kind}/config.json")
    (folder / "modules.json").write_text(json.dumps(modules))


def pooled(folder, texts, pooling):
    """By transformers alone, a text at a time."""
    model = transformers.AutoModel.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    with torch.no_grad():
        outputs = [model(**tokenizer(text, return_tensors="pt")) for text in texts]
    return np.stack([POOLINGS[pooling](each.last_hidden_state[0].numpy()) for each in outputs])


def assert_embeds_as(expected, folder, runtime):
    found = embed(TEXTS, str(folder), runtime)[:, : expected.shape[1]]
    assert (found * unit(expected)).sum(axis=1).min() > 0.9999


@pytest.mark.parametrize("backend", ["onnx", "torch"])
@pytest.mark.parametrize(
    ("config", "pooling"),
    [({"pooling_mode": mode}, mode) for mode in POOLINGS]
    + [({"pooling_mode_max_tokens": True}, "max"), ({"pooling_mode_lasttoken": True}, "lasttoken")],
)
def test_each_pooling(folder, runtime, monkeypatch, config, pooling, backend):
    if backend == "torch":
        monkeypatch.setattr(onnx_backend, "supports", lambda *_: False)
    update(folder / "1_Pooling/config.json", **config)
    assert_embeds_as(pooled(folder, TEXTS, pooling), folder, runtime)


@pytest.mark.parametrize("width", [8, 48])
def test_a_dense_module_follows_the_pooling(folder, runtime, width):
    add_modules(folder, "Pooling", "Normalize", "Dense", "Normalize")
    update(folder / "3_Dense/config.json", activation_function="torch.nn.modules.activation.Tanh")
    random = np.random.default_rng(0)
    weight, bias = (random.normal(size=size).astype("f") for size in ((width, 32), width))
    save_file({"linear.weight": weight, "linear.bias": bias}, folder / "3_Dense/model.safetensors")
    expected = np.tanh(unit(pooled(folder, TEXTS, "mean")) @ weight.T + bias)
    assert_embeds_as(expected, folder, runtime)
    assert embed_layers(TEXTS, str(folder), runtime).distinct.shape == (4, 2, max(width, 32))


@pytest.mark.parametrize(
    ("config", "prompt"),
    [
        ({"prompts": {"a": "red ", "b": "blue "}, "default_prompt_name": "b"}, "blue "),
        ({"prompts": {"query": "red ", "Classification": "blue "}}, "blue "),
        ({"prompts": {"query": "query: ", "document": "passage: "}}, "query: "),
        ({"prompts": {"query": "for a search: ", "document": ""}}, ""),
    ],
)
def test_the_prompt_comes_first(folder, runtime, config, prompt):
    update(folder / "config_sentence_transformers.json", **config)
    assert_embeds_as(pooled(folder, [prompt + text for text in TEXTS], "mean"), folder, runtime)


def test_e5_gets_the_prompt_that_only_its_readme_names():
    assert pipeline._prompt("intfloat/multilingual-e5-base", {}) == "query: "


def test_the_tokenizers_length_sets_the_windows_and_each_has_the_prompt(folder, runtime):
    add_modules(folder, "Pooling")
    update(folder / "tokenizer_config.json", model_max_length=6)
    update(folder / "config_sentence_transformers.json", prompts={"classification": "red "})
    windows = pooled(folder, ["red the cat sleeps", "red a dog runs"], "mean")
    (found,) = embed(["the cat sleeps a dog runs"], str(folder), runtime)
    assert found @ unit(windows.sum(axis=0)) > 0.9999


def drop_a_weight(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["encoder.layer.1.output.dense.weight"]
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


def own_code(folder):
    drop_a_weight(folder)
    update(folder / "config.json", auto_map={"AutoModel": "own.Model"})


def no_tokenizer(folder):
    for file in folder.glob("tokenizer*"):
        file.unlink()


def cut_short(file):
    file.write_bytes(file.read_bytes()[:200])


FAULTS = {
    "lack 1 of the weights .* encoder.layer.1.output.dense.weight": drop_a_weight,
    "needs code of its own": own_code,
    "no tokenizer.json or vocabulary": no_tokenizer,
    "its tokenizer.json is damaged": lambda f: cut_short(f / "tokenizer.json"),
    "its model.safetensors is damaged": lambda f: cut_short(f / "model.safetensors"),
    "its config.json is damaged": lambda f: cut_short(f / "config.json"),
    "its tokenizer cannot be read": lambda f: (f / "tokenizer.json").write_text("{}"),
    "pooling, cls and mean,": lambda f: update(
        f / "1_Pooling/config.json", pooling_mode=["cls", "mean"]
    ),
    "module sentence_transformers.models.LSTM": lambda f: add_modules(f, "LSTM", "Pooling"),
    "module own.Pooling": lambda f: add_modules(f, "Pooling", package="own"),
    "no 2_Dense/model.safetensors": lambda f: add_modules(f, "Pooling", "Dense"),
}


@pytest.mark.parametrize("words", FAULTS)
def test_what_cannot_be_run_rightly_is_refused_by_name(folder, runtime, words):
    FAULTS[words](folder)
    with pytest.raises(InputError, match=f"{folder}' cannot be loaded: .*{words}"):
        embed(TEXTS, str(folder), runtime)


def test_a_run_of_zeros_in_a_folders_weights_is_warned_of(folder, runtime):
    embed(TEXTS, str(folder), runtime)
    assert not runtime.report.warnings
    weights = load_file(folder / "model.safetensors")
    weights["embeddings.position_embeddings.weight"][:] = 0
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    embed(TEXTS, str(folder), runtime)
    assert "embeddings.position_embeddings.weight" in runtime.report.warnings["blank_weights"]


def test_a_marian_model_translates_and_a_garbled_translation_is_made_again(runtime, tmp_path):
    trained = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(WORDS.split()),
        model_writer=trained,
        model_type="char",
        minloglevel=2,
    )
    pieces = ["</s>", "<unk>", "<pad>", "▁", *"abcdefghijklmnopqrstuvwxyz"]
    folder = tmp_path / "marian"
    update(folder / "vocab.json", **{piece: number for number, piece in enumerate(pieces)})
    update(folder / "tokenizer_config.json", tokenizer_class="MarianTokenizer")
    for side in ("source", "target"):
        (folder / f"{side}.spm").write_bytes(trained.getvalue())
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    config = transformers.MarianConfig(
        vocab_size=len(pieces),
        d_model=16,
        pad_token_id=2,
        decoder_start_token_id=2,
        **{f"{side}_{key}": sizes[key] for side in ("encoder", "decoder") for key in sizes},
    )
    transformers.MarianMTModel(config).save_pretrained(folder)

    options = BackTranslation(model=str(folder))
    first = back_translate(["a cat", "good"], options, runtime)
    (cached,) = runtime.cache_dir.glob("translations-*")
    cached.write_bytes(cached.read_bytes()[:-6] + bytes(6))
    assert len(first) == 2
    assert back_translate(["a cat", "good"], options, runtime) == first
