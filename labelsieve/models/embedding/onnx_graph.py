"""Writes the layers of a BERT-shaped model as an ONNX graph of ONNX Runtime's fused operators.

Building the graph from the model's own weights needs neither torch nor somebody's export of it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.models.embedding.onnx_format import FUSED, Graph

Weights = Callable[[str], NDArray[np.float32]]

_ATTENTION = ("query", "key", "value")
_LARGEST_WEIGHT = 64
"""Without VNNI, two products of a byte and a weight are summed in 16 bits, which must hold them."""


def weight_names(config: dict[str, Any]) -> set[str]:
    """All that a model of this shape needs, with the three tables that make its input."""
    parts = [f"attention.self.{part}" for part in _ATTENTION] + ["intermediate.dense"]
    parts += [f"{a}.{b}" for a in ("attention.output", "output") for b in ("dense", "LayerNorm")]
    layers = range(config["num_hidden_layers"])
    modules = ["embeddings.LayerNorm", *(f"encoder.layer.{n}.{p}" for n in layers for p in parts)]
    tables = {f"embeddings.{kind}_embeddings.weight" for kind in ("word", "position", "token_type")}
    return tables | {f"{module}.{part}" for module in modules for part in ("weight", "bias")}


def build_graph(weights: Weights, config: dict[str, Any], int8: bool) -> bytes:
    """A model from `embedded` (texts × tokens × width, with no padding) to each layer's states.

    Only those of the middle and of the last layer are given out.
    """
    graph = _Layers(weights, config, int8)
    depth = config["num_hidden_layers"]
    states = [graph.normalise("embedded", "embeddings.LayerNorm")]
    for layer in range(depth):
        states.append(graph.layer(states[-1], f"encoder.layer.{layer}"))

    outputs = dict.fromkeys((states[depth // 2], states[depth]), np.float32)
    return graph.model({"embedded": np.float32}, outputs)


class _Layers(Graph):
    """Each method adds operators and returns the name of their result."""

    def __init__(self, weights: Weights, config: dict[str, Any], int8: bool) -> None:
        super().__init__()
        self._weights, self._config, self._int8 = weights, config, int8

    def layer(self, states: str, name: str) -> str:
        parts = [self._linear(states, f"{name}.attention.self.{part}") for part in _ATTENTION]
        heads = self._config["num_attention_heads"]
        mixed = self.node("MultiHeadAttention", parts, domain=FUSED, num_heads=heads)
        states = self._add_back(mixed, states, f"{name}.attention.output")
        wide = self._linear(states, f"{name}.intermediate.dense")
        return self._add_back(self.node("Gelu", [wide], domain=FUSED), states, f"{name}.output")

    def normalise(self, states: str, name: str) -> str:
        scale = [self.constant(self._weights(f"{name}.{part}")) for part in ("weight", "bias")]
        epsilon = float(self._config.get("layer_norm_eps", 1e-12))
        return self.node("LayerNormalization", [states, *scale], epsilon=epsilon)

    def _add_back(self, update: str, states: str, name: str) -> str:
        total = self.node("Add", [self._linear(update, f"{name}.dense"), states])
        return self.normalise(total, f"{name}.LayerNorm")

    def _linear(self, states: str, name: str) -> str:
        matrix = self._weights(f"{name}.weight")
        bias = self.constant(self._weights(f"{name}.bias"))
        if not self._int8:
            product = self.node("MatMul", [states, self.constant(matrix.T)])
            return self.node("Add", [product, bias])
        scale = np.abs(matrix).max(axis=1).clip(1e-12) / _LARGEST_WEIGHT
        whole = np.rint(matrix / scale[:, None]).astype(np.int8).T
        inputs = [states, self.constant(whole), self.constant(scale), "", bias]
        return self.node("DynamicQuantizeMatMul", inputs, domain=FUSED)
