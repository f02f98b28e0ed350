"""Edits the rows of a sheet's XML, and keeps track of where each one ends up."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator
from copy import deepcopy
from itertools import groupby
from typing import IO
from xml.etree.ElementTree import Element, SubElement

from xlsxwriter.utility import xl_col_to_name

from labelsieve.files.cells import Cell, Digits, text_of
from labelsieve.files.export.edits import Edit, Editor
from labelsieve.files.mapping.vocabulary import OWN_COLUMNS
from labelsieve.files.readers.xlsx import XlsxReader
from labelsieve.files.readers.xlsx_scan import column_number
from labelsieve.files.writers.streams import without_surrogates
from labelsieve.files.writers.xlsx import MOST_ROWS, cannot_hold, escaped
from labelsieve.files.writers.xml_parts import child, serialised, sibling_tag

_REFERENCE = re.compile(r"(\$?[A-Za-z]+\$?)(\d+)")


class RowMoves:
    """Where a sheet's rows go when some are left out or repeated. Rows count from 1."""

    def __init__(self) -> None:
        self._rows: list[int] = []
        self._shifts = [0]

    def __bool__(self) -> bool:
        return bool(self._rows)

    def add(self, row: int, copies: int) -> None:
        """Takes rows in order."""
        if copies != 1:
            self._rows.append(row)
            self._shifts.append(self._shifts[-1] + copies - 1)

    def first(self, row: int) -> int:
        """For a row that is left out, the place of the next."""
        return row + self._shifts[bisect_left(self._rows, row)]

    def range(self, reference: str) -> str:
        """Nothing, if every row of the range is left out."""
        corners = [_REFERENCE.fullmatch(corner) for corner in reference.split(":")]
        if not corners[0] or not corners[-1]:
            return reference
        top, bottom = self.first(int(corners[0][2])), self.first(int(corners[-1][2]) + 1) - 1
        if bottom < top:
            return ""
        end = f":{corners[-1][1]}{min(bottom, MOST_ROWS)}" if corners[1:] else ""
        return f"{corners[0][1]}{top}{end}"


class RowEditor:
    """Takes a sheet's rows in order, and writes them to `file` as they should be."""

    def __init__(self, editor: Editor, file: IO[bytes]) -> None:
        table, reader = editor.table, editor.table.reader
        assert isinstance(reader, XlsxReader)
        self._file, self._headed = file, bool(table.reading.header)
        self._left, numbers = reader.locate()
        self.top = numbers[0]
        """The header's row, or where there is none the first row of data."""
        self._data_rows = {number: row for row, number in enumerate(numbers[self._headed :])}
        names = table.own_columns
        self.new_headings = [name for name in editor.added if name not in names]
        self.last_column = self._left + len(names)
        """Before the added ones, counting from 1."""
        self._headings = [*names, *self.new_headings]
        self._added = [self._headings.index(name) for name in editor.added]
        self._emptied: dict[int, Cell] = {
            n: None for n, name in enumerate(names) if name in OWN_COLUMNS
        }
        """An earlier cleaning's columns. Taking one out would move those to its right."""

        self._edits: dict[int, tuple[Edit, int]] = {}
        for row, group in groupby(editor.edits(), key=lambda edit: edit.row):
            copies = list(group)
            self._edits[row] = copies[0]._replace(record=None), len(copies)
        self.moves = RowMoves()
        if not self._headed:
            self.moves.add(self.top - 1, 2)
        for number, row in self._data_rows.items():
            self.moves.add(number, self._edits[row][1] if row in self._edits else 0)
        self._lost_formulas: set[str | None] = set()
        self._unread = reader.scan().unread
        self._number = 0

    def take(self, row: Element) -> None:
        self._number = number = int(row.get("r", self._number + 1))
        cells, copies = dict(_cells(row)), 1
        new: dict[int, Cell] = {}
        if number == self.top and self._headed:
            new = {self._headings.index(name): name for name in self.new_headings}
        elif number == self.top:
            self._write(Element(row.tag), {}, dict(enumerate(self._headings)), number)
        if number in self._data_rows:
            if self._data_rows[number] not in self._edits:
                return
            edit, copies = self._edits[self._data_rows[number]]
            new = self._emptied | edit.changes | dict(zip(self._added, edit.added, strict=True))
        for column, cell in cells.items():
            self._settle_formula(cell, column, replaced=column - self._left - 1 in new)
        for copy in range(copies):
            place = self.moves.first(number) + copy
            self._write(row if copies == 1 else deepcopy(row), cells, new, place)

    def _write(
        self, row: Element, cells: dict[int, Element], new: dict[int, Cell], number: int
    ) -> None:
        if number > MOST_ROWS:
            if not cells and not new:
                return
            raise cannot_hold(f"more than {MOST_ROWS - 1:,} rows")
        cells = dict(cells)
        for index, value in new.items():
            column = self._left + index + 1
            # A new heading looks like the last one.
            like = self.last_column if number == self.top and column > self.last_column else column
            style = cells[like].get("s") if like in cells else None
            cells[column] = _cell(sibling_tag(row, "c"), value, style)
        row.set("r", str(number))
        row.attrib.pop("spans", None)
        row.tail, row[:] = None, [cells[column] for column in sorted(cells)]
        for column, cell in cells.items():
            cell.set("r", f"{xl_col_to_name(column - 1)}{number}")
        self._file.write(serialised(row))

    def _settle_formula(self, cell: Element, column: int, replaced: bool) -> None:
        """A formula becomes its value if rows move under it, or if it shares one that is gone."""
        formula = child(cell, "f")
        if formula is None:
            return
        if replaced and formula.get("t") == "shared" and formula.text:
            self._lost_formulas.add(formula.get("si"))
        if self.moves or formula.get("si") in self._lost_formulas:
            cell.remove(formula)
            shown = self._unread.get((self._number - 1, column - 1), "")
            if shown.startswith("="):  # It has no value, and may be text that starts this way.
                text = _cell(cell.tag, shown, cell.get("s"))
                cell.attrib, cell[:] = text.attrib, list(text)
            cell.attrib.pop("cm", None)


def _cells(row: Element) -> Iterator[tuple[int, Element]]:
    column = 0
    for cell in row:
        if cell.tag == sibling_tag(row, "c"):
            letters = cell.get("r", "").rstrip("0123456789")
            column = column_number(letters) if letters else column + 1
            yield column, cell


def _cell(tag: str, value: Cell, style: str | None) -> Element:
    cell = Element(tag, {"s": style} if style else {})
    number = isinstance(value, Digits) or (isinstance(value, int | float) and math.isfinite(value))
    if isinstance(value, bool):
        cell.set("t", "b")
        SubElement(cell, sibling_tag(cell, "v")).text = str(int(value))
    elif number:
        SubElement(cell, sibling_tag(cell, "v")).text = text_of(value)
    elif text := text_of(value):
        cell.set("t", "inlineStr")
        holder = SubElement(cell, sibling_tag(cell, "is"))
        inner = SubElement(holder, sibling_tag(cell, "t"), {"xml:space": "preserve"})
        inner.text = escaped(without_surrogates(text))
    return cell
