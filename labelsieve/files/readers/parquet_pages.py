"""Reads the sizes of a Parquet file's pages, which Arrow does not tell.

Arrow unpacks a page whole, at the size that its header declares. The footer and the page headers
are in Thrift's compact protocol, where a field has a number and no name.
"""

import os
from pathlib import Path
from typing import Any, BinaryIO

from labelsieve.files.limits import check_held
from labelsieve.settings import Limits

_ROW_GROUPS, _COLUMNS, _CHUNK = 4, 1, 3
_CHUNK_VALUES, _CHUNK_PACKED, _DATA_OFFSET, _DICTIONARY_OFFSET = 5, 7, 9, 11
_PAGE_UNPACKED, _PAGE_PACKED, _DATA_PAGES, _PAGE_VALUES = 2, 3, (5, 8), 1
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET = range(1, 11)
_STRUCT = 12
_USUAL_RATIO = 20
"""Real text packs to a third or a tenth of its size."""


def check_pages(path: Path, limits: Limits) -> None:
    """One page of each column is held at once, and the different values of one row group."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(-8, os.SEEK_END)
        file.seek(-8 - int.from_bytes(file.read(4), "little"), os.SEEK_END)
        try:
            for group in _struct(file)[_ROW_GROUPS]:
                chunks = [_page_sizes(file, column[_CHUNK]) for column in group[_COLUMNS]]
                largest = sum(max(pages, default=0) for pages in chunks)
                unusual = sum(map(sum, chunks)) - _USUAL_RATIO * size
                check_held(max(largest, unusual), limits, "A row group")
        except (LookupError, TypeError, RecursionError):
            raise ValueError("A page or the footer cannot be read.") from None


def _page_sizes(file: BinaryIO, chunk: dict[int, Any]) -> list[int]:
    offsets = (chunk.get(_DICTIONARY_OFFSET), chunk[_DATA_OFFSET])
    at = min(filter(None, offsets), default=0)
    end, values, sizes = at + chunk[_CHUNK_PACKED], chunk[_CHUNK_VALUES], []
    while at < end and values > 0:
        file.seek(at)
        header = _struct(file)
        if min(header[_PAGE_UNPACKED], header[_PAGE_PACKED]) < 0:
            raise ValueError("A page has a size below zero.")
        sizes.append(header[_PAGE_UNPACKED])
        values -= sum(header[kind][_PAGE_VALUES] for kind in _DATA_PAGES if kind in header)
        at = file.tell() + header[_PAGE_PACKED]
    return sizes


def _struct(file: BinaryIO) -> dict[int, Any]:
    fields, number = {}, 0
    while byte := file.read(1)[0]:
        step, kind = divmod(byte, 16)
        number = number + step if step else _value(file, _I16)
        if kind not in (_TRUE, _FALSE):  # Such a field has no bytes of its own.
            fields[number] = _value(file, kind)
    return fields


def _value(file: BinaryIO, kind: int) -> Any:
    """Gives integers, lists and structs, and passes over the rest."""
    if kind in (_I16, _I32, _I64):
        zigzag = _varint(file)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if kind == _STRUCT:
        return _struct(file)
    if kind in (_LIST, _SET):
        length, inner = divmod(file.read(1)[0], 16)
        return [_value(file, inner) for _ in range(_varint(file) if length == 15 else length)]
    if kind == _BINARY:
        file.seek(_varint(file), os.SEEK_CUR)
    elif kind not in (_TRUE, _FALSE, _BYTE, _DOUBLE) or not file.read(8 if kind == _DOUBLE else 1):
        raise ValueError("A field is cut short or of an unknown type.")
    return None


def _varint(file: BinaryIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        more, bits = divmod(file.read(1)[0], 128)
        number |= bits << shift
        if not more:
            return number
    raise ValueError("A number never ends.")
