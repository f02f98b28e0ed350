"""Writes CSV and TSV: the standard form, or the dialect of the upload."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, quoted, text_of
from labelsieve.files.export.edits import Editor
from labelsieve.files.numbers import parse_number
from labelsieve.files.readers.delimited import ParsedRow
from labelsieve.files.writers.streams import encoded, spooled
from labelsieve.schemas.tables import Reading

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")


@dataclass
class _RowFormatter:
    """Python's writer is not used: it leaves a lone CR unquoted where lines end in LF."""

    delimiter: str
    escape_formulas: bool
    quoting: bool = True
    spaced: bool = False
    backslash: bool = False
    quote_words: bool = False
    """R takes an apostrophe or a `#` outside quotes for markup."""

    def __post_init__(self) -> None:
        self.gap = self.delimiter + " " * self.spaced
        special = re.escape(self.delimiter) + '\r\n"'[: 3 if self.quoting else 2]
        self._is_special = re.compile(f"[{special}]" + "|^ " * self.spaced).search

    def line(self, cells: Iterable[Cell]) -> str:
        return self.gap.join([self._cell(text_of(cell)) for cell in cells])

    def _cell(self, text: str) -> str:
        if self.escape_formulas and _FORMULA.match(text) and parse_number(text.strip(" ")) is None:
            text = f"'{text}"
        if self.backslash:
            text = re.sub(rf'"|\\(?=["\\{re.escape(self.delimiter)}]|\Z)', r"\\\g<0>", text)
            return f'"{text}"' if self._is_special(text) or self._is_word(text) else text
        if not self._is_special(text) and not self._is_word(text):
            return text
        if not self.quoting:
            raise _cannot_hold(f"{quoted(text)}, because it has no quoting")
        return '"' + text.replace('"', '""') + '"'

    def _is_word(self, text: str) -> bool:
        return self.quote_words and text != "NA" and parse_number(text) is None


def standard_delimited(
    headings: Sequence[str], rows: Iterable[Sequence[Cell]], delimiter: str, escape_formulas: bool
) -> Iterator[bytes]:
    formatter = _RowFormatter(delimiter, escape_formulas)
    return encoded(formatter.line(row) + "\n" for row in chain([headings], rows))


def own_dialect(editor: Editor, escape_formulas: bool) -> Iterator[bytes]:
    return in_own_encoding(_dialect_lines(editor, escape_formulas), editor.table.reading)


def in_own_encoding(lines: Iterable[str], reading: Reading) -> Iterator[bytes]:
    encoding = reading.encoding or "utf-8"
    chunks = encoded(lines, encoding)
    if encoding.startswith("utf-") and reading.quoting != "none":
        return chunks
    try:
        return spooled(lambda file: file.writelines(chunks))
    except UnicodeEncodeError as error:
        text = error.object[error.start : error.end]
        raise _cannot_hold(f"{quoted(text)}, because it is {encoding}") from None


def _dialect_lines(editor: Editor, escape_formulas: bool) -> Iterator[str]:
    reading, layout = editor.table.reading, editor.table.reader.layout
    quoting = reading.quoting != "none"
    formatter = _RowFormatter(
        reading.delimiter or ",",
        escape_formulas,
        quoting,
        layout.spaced,
        backslash=reading.quoting == "backslash",
        quote_words=layout.row_names and quoting,
    )
    copy_text = len(editor.kept) == len(layout.headings) and not escape_formulas
    comma = reading.decimal == "," and reading.delimiter != ","
    headings = [*(layout.headings[n] for n in editor.kept), *editor.added]
    yield "\ufeff" * layout.bom + formatter.line(headings[layout.row_names :]) + layout.newline
    for edit in editor.edits():
        added = [
            text_of(cell).replace(".", ",") if comma and isinstance(cell, float) else cell
            for cell in edit.added
        ]
        if copy_text and isinstance(edit.record, ParsedRow):
            # An untouched row is copied, so that even its needless quotes stay.
            line = edit.record.text.rstrip("\r\n") + formatter.gap + formatter.line(added)
        else:
            line = formatter.line([*(edit.record[n] for n in editor.kept), *added])
        yield line + layout.newline


def _cannot_hold(what: str) -> InputError:
    return InputError(
        "format_cannot_hold",
        f"The upload's format cannot hold {what}. Ask for a format by name, such as csv.",
    )
