"""Reads one sheet of an Excel workbook."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat
from pathlib import Path
from xml.parsers import expat

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, listed, quoted
from labelsieve.files.limits import check_cells
from labelsieve.files.readers.base import CheckedFile, FileLayout, Reader, RowSample
from labelsieve.files.readers.header import HEAD_ROWS, default_headings, find_header, is_empty
from labelsieve.files.readers.xlsx_scan import (
    SheetScan,
    check_archive,
    is_plain_workbook,
    scan_sheet,
)
from labelsieve.schemas.common import Notice
from labelsieve.schemas.examples import MIN_USABLE_ROWS
from labelsieve.schemas.tables import Reading
from labelsieve.settings import Limits

_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    expat.ExpatError,
    EOFError,
    LookupError,
    OSError,
    OverflowError,
    RuntimeError,  # A password, or an unknown compression.
    ValueError,
)


class XlsxReader(Reader):
    def records(self) -> Iterator[list[Cell]]:
        return self.data_rows(self.grid())

    def data_rows(self, grid: Iterator[list[Cell]]) -> Iterator[list[Cell]]:
        filled = (row for row in islice(grid, self.reading.skip_rows, None) if not is_empty(row))
        return islice(filled, int(bool(self.reading.header)), None)

    def locate(self) -> tuple[int, list[int]]:
        """How many columns lie left of the table, and the sheet's numbers for its header and its
        data rows, counting from 1."""
        rows = islice(enumerate(self._placed_rows(), 1), self.reading.skip_rows, None)
        filled = [(number, left) for number, (left, cells) in rows if not is_empty(cells)]
        return filled[0][1], [number for number, _ in filled]

    def grid(self) -> Iterator[list[Cell]]:
        """Every row from the first, without the empty columns to the left of the table."""
        return (cells for _, cells in self._placed_rows())

    def scan(self) -> SheetScan:
        """Finds the cells that calamine skips, if there are any."""
        scanned = SheetScan([], None)
        if self.layout.unread_cells:
            with zipfile.ZipFile(self.path) as archive:
                scan_sheet(archive, self.reading.sheet or "", scanned)
        return scanned

    def _placed_rows(self) -> Iterator[tuple[int, list[Cell]]]:
        name, scanned = self.reading.sheet or "", self.scan()
        with _open(self.path) as book:
            sheet = book.get_sheet_by_name(name)
        if sheet.start is None or sheet.end is None:
            return
        # Such cells may lie outside the grid that calamine found.
        left = min([sheet.start[1], *(column for _, column in scanned.unread)])
        right = max([sheet.end[1], *(column for _, column in scanned.unread)])
        bottom = max([sheet.end[0], *(row for row, _ in scanned.unread)])
        rows: Iterator[list[Cell]] = chain(sheet.iter_rows(), repeat([None] * sheet.width))
        for number, row in zip(range(bottom + 1), rows, strict=False):
            cells = [_typed(cell) for cell in row]
            if scanned.unread:
                cells = [None] * (sheet.start[1] - left) + cells + [None] * (right - sheet.end[1])
                cells = [scanned.unread.get((number, n), c) for n, c in enumerate(cells, left)]
            yield left, cells


def _open(path: Path) -> CalamineWorkbook:
    # Given a path, calamine would go by its extension.
    with path.open("rb") as stream:
        return CalamineWorkbook.from_filelike(stream)


def _typed(cell: Cell) -> Cell:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)  # Excel has one type of number, and shows 3.0 as 3.
    return None if cell == "" else cell


def check_xlsx(path: Path, asked: Reading, limits: Limits) -> CheckedFile:
    try:
        with zipfile.ZipFile(path) as archive:
            string_sizes = check_archive(archive, limits)
            name, sheet, warnings = _choose_sheet(path, archive, string_sizes, asked, limits)
            in_place = is_plain_workbook(archive)
        if not in_place:
            message = (
                "The workbook has macros or is a template, so it comes back as the values of one "
                "sheet, without its formatting. To keep the rest, save it as plain XLSX first."
            )
            warnings.append(Notice(code="formatting_lost", message=message))
        if sheet.formulas:
            message = (
                f"The sheet has formulas in {sheet.formulas:,} of its cells. Each is read as the "
                "value stored with it, or as text if it has none. If rows are left out or added, "
                "the cleaned file has those values in their place."
            )
            warnings.append(Notice(code="formulas", message=message))
        reading = Reading(format="xlsx", sheet=name)
        layout = FileLayout(unread_cells=bool(sheet.unread), in_place=in_place)
        reader = XlsxReader(path, reading, layout)
        return _check_rows(reader, asked, limits, warnings)
    except BaseException as error:
        # A panic in calamine arrives as a BaseException whose class cannot be imported.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            "damaged_file",
            f"The workbook is damaged or cut short ({quoted(str(error))}). Save it again.",
        ) from None


def _choose_sheet(
    path: Path, archive: zipfile.ZipFile, sizes: Sequence[int], asked: Reading, limits: Limits
) -> tuple[str, SheetScan, list[Notice]]:
    with _open(path) as book:
        found = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in found]
    if asked.sheet is None:
        candidates = [e.name for e in found if e.visible == SheetVisibleEnum.Visible] or names
    else:
        candidates = [name for name in names if name.casefold() == asked.sheet.casefold()]
        if not candidates:
            raise InputError(
                "unknown_sheet",
                f"There is no sheet {quoted(asked.sheet)}. Set `sheet` to {listed(names)}.",
            )
    sheets = {}
    for name in candidates:
        sheets[name] = SheetScan(sizes, limits)
        scan_sheet(archive, name, sheets[name])
        if sheets[name].filled_rows > MIN_USABLE_ROWS:
            break
    name = max(sheets, key=lambda name: sheets[name].filled_rows)
    sheets[name].check_density()
    if len(names) == 1 or asked.sheet is not None:
        return name, sheets[name], []
    message = (
        f"The workbook has the sheets {listed(names)}. Only {quoted(name)} is checked. "
        "To read another, set `sheet`."
    )
    return name, sheets[name], [Notice(code="sheet_guessed", message=message)]


def _check_rows(
    reader: XlsxReader, asked: Reading, limits: Limits, warnings: list[Notice]
) -> CheckedFile:
    grid = reader.grid()
    head = list(islice(grid, HEAD_ROWS + (asked.skip_rows or 0)))
    header = find_header(head, asked)
    check_cells(header.cells, limits, "The first row")
    headings = header.cells if header.present else default_headings(len(header.cells))
    reader.layout.headings = headings
    found = {"header": header.present, "skip_rows": header.skip_rows}
    reader.reading = reader.reading.model_copy(update=found)
    sample = RowSample(limits)
    for row in reader.data_rows(chain(head, grid)):
        size = sum(len(cell) for cell in row if isinstance(cell, str))
        if size > limits.max_cell_bytes // 4:
            check_cells(row, limits, f"Row {sample.total_rows} (counting from 0)")
        sample.add(row, size + 50 * len(row))
    return CheckedFile(reader, sample, warnings + header.warnings)
