"""fastText's training files: each line is a text, with `__label__x` before or after it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, quoted, text_of
from labelsieve.files.readers.base import CheckedFile, Reader, Record, RowSample
from labelsieve.files.readers.text import TextFile, read_lines
from labelsieve.schemas.common import Notice
from labelsieve.schemas.tables import Format, Reading
from labelsieve.settings import Limits

_PREFIX = "__label__"
_LABEL = re.compile(rf"(?<![^ \t]){_PREFIX}([^ \t]+)[ \t]*")


class Line(list[Cell]):
    """A line's label and text, with the line itself."""

    def __init__(self, text: str) -> None:
        labels = _LABEL.findall(text)
        super().__init__([labels if labels[1:] else "".join(labels), _LABEL.sub("", text).strip()])
        self.text = text


class FastTextReader(Reader):
    def records(self, limits: Limits | None = None) -> Iterator[Line]:
        return (Line(line) for _, line in read_lines(self, limits) if line.strip())

    def put(self, record: Record, column: int, cell: Cell) -> Record:
        names = [text_of(each) for each in (cell if isinstance(cell, list) else [cell])]
        if column or any(len(name.split()) != 1 for name in names):
            raise InputError(
                "format_cannot_hold",
                f"A fastText line cannot hold the label {quoted(text_of(cell))}: it must be one "
                f"word, after {_PREFIX}.",
            )
        new, text = " ".join(_PREFIX + name for name in names), record.text
        first = _LABEL.search(text)
        if first is None:
            return Line(f"{new} {text}")
        return Line(text[: first.start()] + new + _LABEL.sub("", text[first.end(1) :]))


def is_fasttext(head: str, hint: Format | None) -> bool:
    """A table may spell its labels this way too. It has a header, or the name of a table."""
    lines = [line for line in re.split("[\r\n]", head, maxsplit=200)[:200] if line.strip()]
    labelled = [line for line in lines if _LABEL.search(line)]
    if len(labelled) <= len(lines) / 2:
        return False
    if hint == "csv" and any("," in name for name in _LABEL.findall(labelled[0])):
        return False
    delimiter = "," if hint == "csv" else "\t"
    header = lines[0] != labelled[0] and delimiter in lines[0] and delimiter in labelled[0]
    return not header and not (hint == "tsv" and "\t" in labelled[0])


def check_fasttext(file: TextFile, limits: Limits) -> CheckedFile:
    reading = Reading(format="fasttext", encoding=file.encoding)
    reader = FastTextReader(file.path, reading, replace(file.layout, headings=["label", "text"]))
    sample = RowSample(limits)
    for line in reader.records(limits):
        sample.add(line, 2 * len(line.text) + 100)
    message = (
        "The file is in fastText's format, which has no place for the `sieve_` columns. To get "
        "them, ask for another format, such as csv."
    )
    return CheckedFile(reader, sample, [Notice(code="no_added_columns", message=message)])
