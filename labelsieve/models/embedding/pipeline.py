"""How an encoder's own files say that it is run: its prompt, window, pooling and later modules.

The files are those that sentence-transformers saves. A model without them is mean-pooled.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from labelsieve.arrays import Ints, Matrix
from labelsieve.errors import UnavailableError
from labelsieve.models.hub import cannot_load, fetch_model, listed_files
from labelsieve.models.language import ENGLISH_MODEL, MULTILINGUAL_MODEL
from labelsieve.models.runtime import Runtime

_MODULES, _PROMPTS = "modules.json", "config_sentence_transformers.json"
_LENGTH, _TOKENIZER = "sentence_bert_config.json", "tokenizer_config.json"
_POOLING = "1_Pooling/config.json"
_DEFAULT_WINDOW = 256
_POOLING_FLAGS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}
"""Each `pooling_mode`, and the flag that older files have in its place."""
_ACTIVATIONS: dict[str, Callable[[Matrix], Matrix]] = {
    "Identity": lambda vectors: vectors,
    "ReLU": lambda vectors: vectors.clip(0),
    "Tanh": np.tanh,
}
# These need a prompt, but only their README says so.
_E5 = re.compile(r"intfloat/(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?(@\w+)?")
_out_of_reach: set[Path] = set()
"""Models whose download this process has given up on, since each try takes many seconds."""


@dataclass(frozen=True)
class Step:
    """A module after the pooling: a Dense layer in `folder`, or with no activation, Normalize."""

    folder: str = ""
    activation: str | None = None


@dataclass(frozen=True)
class Pipeline:
    pooling: str = "mean"
    window: int = _DEFAULT_WINDOW
    prompt: str = ""
    lower_case: bool = False
    steps: tuple[Step, ...] = ()

    def prepare(self, text: str) -> str:
        return (self.prompt + text).lower() if self.lower_case else self.prompt + text


def read_pipeline(model: str, runtime: Runtime) -> Pipeline:
    """Refuses a model whose files ask for something that is not done here."""
    folder = fetch_model(model, runtime, [_LENGTH, _POOLING, _TOKENIZER])
    length = read_json(folder / _LENGTH)
    # The default encoders' other files add nothing, and a copy made without them must still open.
    if runtime.plain_pooling or model in (ENGLISH_MODEL, MULTILINGUAL_MODEL):
        first_token = read_json(folder / _POOLING).get(_POOLING_FLAGS["cls"])
        window = length.get("max_seq_length") or _DEFAULT_WINDOW
        return Pipeline("cls" if first_token else "mean", window)

    _fetch_descriptions(model, folder, runtime)
    try:
        pooling, steps = _read_modules(model, folder, runtime)
        prompt = _prompt(model, read_json(folder / _PROMPTS))
        if prompt and not pooling.get("include_prompt", True):
            raise cannot_load(model, "it leaves its prompt out of the pooling, which is not done")
        window = length.get("max_seq_length")
        if not window and (folder / _MODULES).exists():
            window = read_json(folder / _TOKENIZER).get("model_max_length")
        lower_case = bool(length.get("do_lower_case"))
        mode = _pooling_mode(model, pooling)
        return Pipeline(mode, int(window or _DEFAULT_WINDOW), prompt, lower_case, steps)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        reason = f"its sentence-transformers files are not as expected ({error!r})"
        raise cannot_load(model, reason) from error


def _fetch_descriptions(model: str, folder: Path, runtime: Runtime) -> None:
    """A model that was downloaded without these files still opens with no network, if it can."""
    if folder not in _out_of_reach:
        try:
            fetch_model(model, runtime, [_MODULES, _PROMPTS])
            return
        except UnavailableError:
            has_more = any(re.match(r"[2-9]_(?!Normalize)", file) for file in listed_files(folder))
            if has_more or not any(folder.glob("*.safetensors")):
                raise
            _out_of_reach.add(folder)
    if present := [file for file in (_MODULES, _PROMPTS) if (folder / file).exists()]:
        fetch_model(model, runtime, present)
    if _PROMPTS in listed_files(folder) and _PROMPTS not in present:
        runtime.report.warn(
            "model_incomplete",
            f"The {_PROMPTS} of {model!r} could not be downloaded, so any prompt that it names "
            f"was left out. With the network up, run: labelsieve fetch {model}",
        )


def _read_modules(
    model: str, folder: Path, runtime: Runtime
) -> tuple[dict[str, Any], tuple[Step, ...]]:
    """The pooling module's config, and the modules after it."""
    if not (folder / _MODULES).exists():
        return read_json(folder / _POOLING), ()
    pooling, steps = {}, []
    for module in json.loads((folder / _MODULES).read_bytes()):
        kind, path = module["type"].rpartition(".")[2], module["path"]
        known = kind in ("Transformer", "Pooling", "Dense", "Normalize", "Dropout")
        if not (known and module["type"].startswith("sentence_transformers.")):
            raise cannot_load(model, f"its module {module['type']} is not supported")
        if kind == "Normalize":
            steps.append(Step())
        elif kind in ("Pooling", "Dense"):
            if not re.fullmatch(r"\w+", path):
                raise cannot_load(model, f"its module {path!r} is not in a folder of its own")
            file = f"{path}/config.json"
            config = json.loads(_module_file(model, file, runtime).read_bytes())
            if kind == "Pooling":
                pooling = config
            else:
                steps.append(_dense_step(model, path, config))
    while steps and steps[-1] == Step():  # Only a vector's direction is kept in any case.
        steps.pop()
    return pooling, tuple(steps)


def _module_file(model: str, file: str, runtime: Runtime) -> Path:
    path = fetch_model(model, runtime, [file]) / file
    if not path.exists():
        raise cannot_load(model, f"it has no {file}, which its modules.json calls for")
    return path


def _dense_step(model: str, folder: str, config: dict[str, Any]) -> Step:
    activation = config.get("activation_function", "Tanh").rpartition(".")[2]
    if activation not in _ACTIVATIONS:
        raise cannot_load(model, f"the activation {activation} of its {folder} is not supported")
    on_tokens = config.get("module_input_name", "sentence_embedding") != "sentence_embedding"
    if on_tokens or config.get("use_residual"):
        raise cannot_load(model, f"its {folder} is not a plain layer on the pooled vector")
    return Step(folder, activation)


def _pooling_mode(model: str, config: dict[str, Any]) -> str:
    flagged = [mode for mode, flag in _POOLING_FLAGS.items() if config.get(flag)]
    named = config.get("pooling_mode") or flagged or "mean"
    mode: str = named if isinstance(named, str) else " and ".join(named)
    if mode not in _POOLING_FLAGS:
        raise cannot_load(model, f"its pooling, {mode}, is not supported")
    return mode


def _prompt(model: str, config: dict[str, Any]) -> str:
    """The default prompt, or else the one for classifying or for comparing texts."""
    prompts: dict[str, str] = config.get("prompts") or {}
    if default := config.get("default_prompt_name"):
        return prompts[default]
    prompts = {name.lower(): prompt for name, prompt in prompts.items() if prompt}
    if "classification" in prompts:
        return prompts["classification"]
    # A model that prompts its documents too has never seen a bare text.
    if "query" in prompts and prompts.keys() & {"document", "passage"}:
        return prompts["query"]
    return "query: " if _E5.fullmatch(model) else ""


def token_weights(pooling: str, lengths: Ints) -> NDArray[np.float32]:
    """Each token's share in its window's vector, and 0 for padding. For any pooling but `max`."""
    place, length = np.arange(1, lengths.max() + 1), lengths[:, None]
    real = place <= length
    shares = {
        "cls": real & (place == 1),
        "lasttoken": place == length,
        "mean": real / length,
        "mean_sqrt_len_tokens": real / np.sqrt(length),
        "weightedmean": real * place / (length * (length + 1) / 2),
    }
    return np.asarray(shares[pooling], np.float32)


class Projection:
    """Runs the modules that follow the pooling."""

    def __init__(self, model: str, steps: tuple[Step, ...], width: int, runtime: Runtime) -> None:
        self._steps, self._layers = steps, {}
        for step in steps:
            if step.activation:
                layer = load_file(_module_file(model, f"{step.folder}/model.safetensors", runtime))
                if "linear.weight" not in layer or layer["linear.weight"].shape[1] != width:
                    raise cannot_load(
                        model, f"its {step.folder} does not fit the vectors before it"
                    )
                self._layers[step] = layer
                width = len(layer["linear.weight"])
        self.width = width

    def __call__(self, vectors: Matrix) -> Matrix:
        for step in self._steps:
            if step.activation:
                layer = self._layers[step]
                linear = vectors @ layer["linear.weight"].T + layer.get("linear.bias", 0)
                vectors = _ACTIVATIONS[step.activation](linear)
            else:
                vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        return vectors


def read_json(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes())) if file.exists() else {}
