"""Writes a graph in ONNX's file format, which is a protocol buffer.

The `onnx` package would do it, but takes half a second to import, in every job that embeds. The
field numbers below are those of its `onnx.proto`.
"""

import struct
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

FUSED = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""

_IR_VERSION = 8
_OPERATOR_SETS = {"": 17, FUSED: 1}
_ELEMENTS: dict[type, int] = {np.float32: 1, np.uint8: 2, np.int8: 3, np.int32: 6}

_Message = list[bytes]
"""In pieces, so that nesting a message does not copy the weights in it."""
_Field = tuple[int, int | float | str | _Message]


class Graph:
    """`node` and `constant` return the name by which later nodes take the value."""

    def __init__(self) -> None:
        self._fields: list[_Field] = []

    def node(self, operator: str, inputs: list[str], domain: str = "", **attributes: float) -> str:
        name = f"{operator}{len(self._fields)}"
        given = [(1, each) for each in inputs]
        settings = [(5, _attribute(*each)) for each in attributes.items()]
        self._fields.append((1, _message(*given, (2, name), (4, operator), *settings, (7, domain))))
        return name

    def constant(self, value: NDArray[Any]) -> str:
        name = f"constant{len(self._fields)}"
        shape = [(1, size) for size in value.shape]
        tensor = _message(
            *shape, (2, _ELEMENTS[value.dtype.type]), (8, name), (9, [value.tobytes()])
        )
        self._fields.append((5, tensor))
        return name

    def model(self, inputs: Mapping[str, type], outputs: Mapping[str, type]) -> bytes:
        """`inputs` and `outputs` have the element type of each name. Any shape may be given."""
        ends = [(11, _value(*each)) for each in inputs.items()]
        ends += [(12, _value(*each)) for each in outputs.items()]
        graph = _message(*self._fields, (2, "graph"), *ends)
        sets = [(8, _message((1, name), (2, number))) for name, number in _OPERATOR_SETS.items()]
        return b"".join(_message((1, _IR_VERSION), (7, graph), *sets))


def _attribute(name: str, value: float) -> _Message:
    field, kind = (3, 2) if isinstance(value, int) else (2, 1)
    return _message((1, name), (field, value), (20, kind))


def _value(name: str, element: type) -> _Message:
    tensor = _message((1, _ELEMENTS[element]))
    return _message((1, name), (2, _message((1, tensor))))


def _message(*fields: _Field) -> _Message:
    """A field is its number and its wire type, and then its value."""
    pieces = []
    for number, value in fields:
        if isinstance(value, int):
            pieces += [*_varint(number << 3), *_varint(value)]
        elif isinstance(value, float):
            pieces += [*_varint(number << 3 | 5), struct.pack("<f", value)]
        else:
            content = [value.encode()] if isinstance(value, str) else value
            pieces += [*_varint(number << 3 | 2), *_varint(sum(map(len, content))), *content]
    return pieces


def _varint(number: int) -> Iterator[bytes]:
    while number > 127:
        yield bytes([number & 127 | 128])
        number >>= 7
    yield bytes([number])
