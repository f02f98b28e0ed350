"""Writes JSON Lines and JSON, always as UTF-8."""

from collections.abc import Iterable, Iterator

from labelsieve.files.cells import json_text
from labelsieve.files.readers.base import Reader, Record
from labelsieve.files.readers.text import open_text
from labelsieve.files.writers.streams import encoded

_CHUNK = 1 << 16


def standard_json(records: Iterable[Record], lines: bool) -> Iterator[bytes]:
    return encoded(_lines(records, "\n") if lines else _whole(_list(records, "\n")))


def own_json(records: Iterable[Record], reader: Reader) -> Iterator[bytes]:
    """What stands around the upload's list of rows is copied as it is."""
    newline = reader.layout.newline
    if reader.reading.format == "jsonl":
        return encoded(_lines(records, newline))
    if reader.layout.reshaped:
        return standard_json(records, lines=False)
    return encoded(_wrapped(_list(records, newline), reader))


def _row(record: Record) -> str:
    text = json_text(record)
    if text.isascii():
        return text
    # Many programs split lines at these too.
    return text.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def _lines(records: Iterable[Record], newline: str) -> Iterator[str]:
    return (_row(record) + newline for record in records)


def _list(records: Iterable[Record], newline: str) -> Iterator[str]:
    yield "["
    for number, record in enumerate(records):
        yield ("," if number else "") + newline + _row(record)
    yield newline + "]"


def _whole(rows: Iterator[str]) -> Iterator[str]:
    yield from rows
    yield "\n"


def _wrapped(rows: Iterator[str], reader: Reader) -> Iterator[str]:
    start, end = reader.layout.span
    with open_text(reader.path, reader.reading.encoding, reader.layout) as stream:
        for done in range(0, start, _CHUNK):
            yield stream.read(min(_CHUNK, start - done))
        yield from rows
        for done in range(start, end, _CHUNK):
            stream.read(min(_CHUNK, end - done))
        while rest := stream.read(_CHUNK):
            yield rest
