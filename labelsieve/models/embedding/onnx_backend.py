"""Runs BERT and RoBERTa models on the CPU with ONNX Runtime, in int8 where that is faithful."""

import os
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

from labelsieve.arrays import Ints
from labelsieve.models.embedding.onnx_graph import build_graph, weight_names
from labelsieve.models.embedding.pipeline import token_weights
from labelsieve.models.integrity import mapped_tensors, stamp

_WEIGHTS = "model.safetensors"
_WORDS = "embeddings.word_embeddings.weight"
_FLOATS = {"F32": np.float32, "F16": np.float16}
_LARGEST_GRAPH = 2**31
_LEAST_COSINE = 0.98
_TRIAL = (
    "Is the quick path as good as the exact one?",
    "Prices rose by 4% in March, the bank said on Friday, and shares fell.",
    "a man is slicing bread",
)
_last_session: dict[str, Any] = {}
"""A job opens its encoder again for the names of its classes, and for each further file."""


def supports(folder: Path, config: dict[str, Any]) -> bool:
    file = folder / _WEIGHTS
    if not (
        config.get("model_type") in ("bert", "roberta", "xlm-roberta")
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
        and file.exists()
    ):
        return False
    with safe_open(file, "numpy") as tensors:
        names = tensors.keys()
        types = [tensors.get_slice(name).get_dtype() for name in names if name.endswith(_WORDS)]
        # A checkpoint that lacks weights is left to transformers, which says which.
        whole = len(types) == 1 and _own_names(names).keys() >= weight_names(config)
    fits = 48 * config["num_hidden_layers"] * config["hidden_size"] ** 2 < _LARGEST_GRAPH
    return whole and fits and types[0] in _FLOATS


class OnnxBackend:
    batch_tokens = 512
    """Small batches stay in the processor's cache, and their activations round more finely."""

    def __init__(
        self,
        folder: Path,
        config: dict[str, Any],
        tokenizer: Tokenizer,
        pooling: str,
        threads: int,
        *,
        proven: bool,
    ) -> None:
        """A model that is `proven` in int8 is spared the trial."""
        self.width: int = config["hidden_size"]
        # A batch is too small to share out, so each thread takes its own.
        self.batches_at_once = threads
        self._pooling = pooling
        self._file = cast(Any, safe_open(folder / _WEIGHTS, "numpy"))
        self._names = _own_names(self._file.keys())

        # The table can be most of the file, and a dataset has few of its words.
        self._words = next(
            content.view(_FLOATS[tensor["dtype"]]).reshape(tensor["shape"])
            for name, tensor, content in mapped_tensors(folder / _WEIGHTS)
            if name == self._names[_WORDS]
        )
        skipped = 0 if config["model_type"] == "bert" else config.get("pad_token_id", 1) + 1
        self._positions = self._weights("embeddings.position_embeddings.weight")[skipped:]
        self._positions += self._weights("embeddings.token_type_embeddings.weight")[0]

        made_from = repr((folder, stamp(folder / _WEIGHTS), config, pooling, proven, _LEAST_COSINE))
        self._session: Any = _last_session.get(made_from)
        if self._session is None:
            _last_session.clear()
            self._session = start_session(build_graph(self._weights, config, int8=True))
            if not proven:
                self._try_int8(config, tokenizer)
            _last_session[made_from] = self._session

    def pool(self, windows: Sequence[Ints]) -> NDArray[np.float32]:
        pooled = []
        # Windows of one length go together, so that there is no padding to compute or to mask.
        for length, alike in groupby(windows, len):
            embedded = self._words[np.stack(list(alike))] + self._positions[:length]
            middle, last = self._session.run(None, {"embedded": embedded})
            pooled.append(np.stack([middle.mean(axis=1), self._summarise(last)], axis=1))
        return np.concatenate(pooled)

    def _try_int8(self, config: dict[str, Any], tokenizer: Tokenizer) -> None:
        """Some models have activations too uneven for a byte, so int8 has to pass a trial."""
        trial = [np.array(tokenizer.encode(text).ids[: len(self._positions)]) for text in _TRIAL]
        quick, found = self._session, self.pool(trial)
        self._session = start_session(build_graph(self._weights, config, int8=False))
        if _cosines(found, self.pool(trial)).mean(axis=0).min() >= _LEAST_COSINE:
            self._session = quick

    def _summarise(self, states: NDArray[np.float32]) -> NDArray[np.float32]:
        if self._pooling == "mean":
            return np.asarray(states.mean(axis=1))
        if self._pooling == "max":
            return np.asarray(states.max(axis=1))
        (weights,) = token_weights(self._pooling, np.array([states.shape[1]]))
        return np.asarray(weights @ states)

    def _weights(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._file.get_tensor(self._names[name]), np.float32)


def _own_names(names: list[str]) -> dict[str, str]:
    """The file's name for each weight of the bare encoder."""
    prefix = next(name for name in names if name.endswith(_WORDS)).removesuffix(_WORDS)
    return {_modern(name.removeprefix(prefix)): name for name in names}


def _modern(name: str) -> str:
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


def start_session(graph: bytes) -> Any:
    # ONNX Runtime reports to its maker unless this is set before it loads.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False  # Hardly two batches have the same shape.
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _cosines(left: NDArray[np.float32], right: NDArray[np.float32]) -> NDArray[np.float32]:
    lengths = np.linalg.norm(left, axis=-1) * np.linalg.norm(right, axis=-1)
    return np.asarray((left * right).sum(axis=-1) / lengths)
