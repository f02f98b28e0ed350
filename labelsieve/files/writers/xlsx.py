"""Writes a workbook of one sheet. Text is always stored as text, never as a formula."""

import datetime
import math
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import IO, Any

import xlsxwriter
from xlsxwriter.worksheet import Worksheet

from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, Digits, Percentage, quoted, text_of
from labelsieve.files.writers.streams import spooled, without_surrogates

MOST_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_LONGEST_TEXT = 32_767
_EXACT_INTEGERS = 10**15
_NUMBER_FORMATS = {
    Percentage: "0.0##%",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})|^<(?=r>)")
_SHEET_NAME = re.compile(r"(?!')[^\[\]:*?/\\]{1,31}(?<!')")


def xlsx_file(
    headings: Sequence[str], rows: Iterable[Sequence[Cell]], sheet: str | None
) -> Iterator[bytes]:
    if len(headings) > _MOST_COLUMNS:
        raise cannot_hold(f"more than {_MOST_COLUMNS:,} columns")
    return spooled(lambda file: _write(file, headings, rows, sheet))


def _write(
    file: IO[bytes], headings: Sequence[str], rows: Iterable[Sequence[Cell]], name: str | None
) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch}) as book,
    ):
        book.use_zip64()
        name = name if name and _SHEET_NAME.fullmatch(name) else None
        sheet = book.add_worksheet(name, _Worksheet)
        formats = {kind: book.add_format({"num_format": f}) for kind, f in _NUMBER_FORMATS.items()}
        sheet.freeze_panes(1, 0)
        for row, cells in enumerate(chain([headings], rows)):
            if row >= MOST_ROWS:
                raise cannot_hold(f"more than {MOST_ROWS - 1:,} rows")
            for column, cell in enumerate(cells):
                if cell is None or cell == "" or _write_typed(sheet, row, column, cell, formats):
                    continue
                text = without_surrogates(text_of(cell))
                if (
                    len(text) > _LONGEST_TEXT // 2
                    and len(text.encode("utf-16-le")) > 2 * _LONGEST_TEXT
                ):
                    raise cannot_hold(
                        f"the cell of {quoted(headings[column])} in row {row - 1} (counting from "
                        f"0), which has more than {_LONGEST_TEXT:,} characters"
                    )
                sheet.write_string(row, column, text)


class _Worksheet(Worksheet):  # type: ignore[misc]
    @staticmethod
    def _escape_control_characters(text: object) -> str:
        """XlsxWriter's own rule garbles text that looks like its escapes or its markup."""
        return escaped(str(text))


def escaped(text: str) -> str:
    """Spells out what XML cannot hold, as Excel does."""
    return _NEEDS_ESCAPE.sub(lambda char: f"_x{ord(char[0]):04X}_", text)


def _write_typed(sheet: Any, row: int, column: int, cell: Cell, formats: dict[type, Any]) -> bool:
    """Declines whatever Excel's own types would change."""
    if isinstance(cell, str):
        return False
    if isinstance(cell, Digits) and len(cell.text) <= 16 and math.isfinite(float(cell.text)):
        cell = float(cell.text)
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif isinstance(cell, float) and math.isfinite(cell):
        sheet.write_number(row, column, _ExactFloat(cell), formats.get(type(cell)))
    elif isinstance(cell, int) and abs(cell) < _EXACT_INTEGERS:
        sheet.write_number(row, column, cell)
    elif type(cell) in formats and _is_excel_time(cell):
        sheet.write_datetime(row, column, cell, formats[type(cell)])
    else:
        return False
    return True


class _ExactFloat(float):
    """XlsxWriter formats a number with 16 digits, and a float needs up to 17."""

    def __format__(self, spec: str) -> str:
        return float.__repr__(self).upper()


def _is_excel_time(cell: Cell) -> bool:
    """Excel has no time zones, nothing finer than a millisecond, and gets 1900 wrong."""
    if isinstance(cell, datetime.timedelta):
        return 0 <= cell.days < 59 and cell.microseconds % 1000 == 0
    return (
        getattr(cell, "tzinfo", None) is None
        and getattr(cell, "microsecond", 0) % 1000 == 0
        and getattr(cell, "year", 2000) > 1900
    )


def cannot_hold(what: str) -> InputError:
    return InputError(
        "format_cannot_hold", f"XLSX cannot hold {what}. Ask for another format, such as csv."
    )
