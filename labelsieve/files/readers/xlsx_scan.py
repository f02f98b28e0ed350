"""Looks inside a workbook before calamine does.

Calamine holds a sheet as one dense grid, and ends the whole process if that does not fit in
memory. It also gives an empty cell for an error such as `#N/A`, and for a formula with no stored
value, which is what pandas makes of text that starts with `=`.
"""

import posixpath
import re
import zipfile
from array import array
from collections.abc import Callable, Sequence
from xml.parsers import expat

from labelsieve.errors import InputError
from labelsieve.files.limits import check_memory_size, past_limit
from labelsieve.settings import Limits

_BYTES_PER_CELL = 32
_BYTES_PER_VALUE = 64
"""Calamine lists the filled cells before it lays out the grid, and each text has an overhead."""
_LONGEST_ESCAPE = len("_x0000_")
_LARGEST_SPARSE_GRID = 2_000_000
_LARGEST_SMALL_PART = 64 << 20
_REFERENCE = re.compile(r"([A-Za-z]{1,7})(\d{1,10})")

Start = Callable[[str, dict[str, str]], None]


class SheetScan:
    """The extent and weight of one sheet, and by row and column the cells that calamine skips."""

    def __init__(self, string_sizes: Sequence[int], limits: Limits | None) -> None:
        self.unread: dict[tuple[int, int], str] = {}
        self.placeholders = [""]
        """What stands for the value of a formula that was never worked out."""
        self.filled_rows = self.formulas = 0
        self._string_sizes = string_sizes
        self._limits = limits
        self._row = self._column = self._height = self._width = self._filled = 0
        self._bytes = sum(string_sizes) + len(string_sizes) * _BYTES_PER_VALUE
        self._kind = self._value = self._formula = self._inside = ""
        self._used = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._inside = tag
        if tag == "c":
            self._column += 1
            if reference := _REFERENCE.fullmatch(attributes.get("r", "")):
                self._row, self._column = int(reference[2]), column_number(reference[1])
            self._kind, self._value, self._formula = attributes.get("t", ""), "", ""
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        elif tag in ("v", "is", "f"):
            self._used = True
            self.formulas += tag == "f"
            self.filled_rows += self._row > self._height
            self._height = max(self._height, self._row)
            self._width = max(self._width, self._column)

    def text(self, text: str) -> None:
        if self._inside in ("v", "t"):
            self._value += text
        elif self._inside == "f":
            self._formula += text
        size = len(self._value) + len(self._formula)
        if self._limits and size > _LONGEST_ESCAPE * self._limits.max_cell_bytes:
            raise past_limit(self._limits, "max_cell_bytes", f"Row {self._row}")

    def end(self, tag: str) -> None:
        self._inside = ""
        if tag != "c" or not self._used:
            return
        self._used = False
        self._filled += 1
        value = self._value.strip()
        if self._kind == "e":
            self.unread[self._row - 1, self._column - 1] = value
        elif self._formula and self._kind != "str" and value in self.placeholders:
            self.unread[self._row - 1, self._column - 1] = f"={self._formula}"
        if self._limits:
            shared = self._kind == "s" and value
            self._bytes += self._string_sizes[int(value)] if shared else _size(self._value)
            self._bytes += _size(self._formula)
            self._check(self._limits)

    def _check(self, limits: Limits) -> None:
        if self._width > limits.max_columns:
            raise past_limit(limits, "max_columns", f"Row {self._row}")
        if self._height > 2 * limits.max_rows + 1_000:
            raise past_limit(limits, "max_rows")
        cells = max(self._height * self._width, self._filled)
        size = self._bytes + cells * _BYTES_PER_CELL + self._filled * _BYTES_PER_VALUE
        check_memory_size(size, limits, "The sheet")

    def check_density(self) -> None:
        if self._height * self._width > max(_LARGEST_SPARSE_GRID, 20 * self._filled):
            raise InputError(
                "sparse_sheet",
                f"The sheet reaches row {self._height:,} and column {self._width:,}, but is almost "
                "empty. Delete the stray cells outside the table, or save it as CSV.",
            )


def check_archive(archive: zipfile.ZipFile, limits: Limits) -> Sequence[int]:
    """Gives the size of each shared string. No part is read past the size it declares."""
    members = archive.infolist()
    if sum(member.file_size for member in members) > limits.max_unpacked_bytes:
        raise past_limit(limits, "max_unpacked_bytes")
    names = [part_name(member.filename) for member in members]
    if "xl/workbook.xml" not in names:
        raise InputError(
            "unsupported_format",
            "The file is a ZIP archive but no XLSX workbook. Unpack it, or save it as XLSX.",
        )
    if len(set(names)) < len(names):
        raise zipfile.BadZipFile("A part is there twice.")
    sizes: Sequence[int] = []
    for name, member in zip(names, members, strict=True):
        if name == "xl/sharedstrings.xml":
            sizes = _string_sizes(archive, member, limits)
        elif name in ("xl/styles.xml", "xl/workbook.xml", "xl/_rels/workbook.xml.rels"):
            if member.file_size > _LARGEST_SMALL_PART:
                raise zipfile.BadZipFile(f"{name} is far too large.")
            _parse(archive, member, lambda tag, attributes: None)
    return sizes


def is_plain_workbook(archive: zipfile.ZipFile) -> bool:
    """Excel refuses a template, or a workbook with macros, under the name .xlsx."""
    kinds: set[str] = set()

    def note(tag: str, attributes: dict[str, str]) -> None:
        if (kind := attributes.get("ContentType", "")).endswith(".main+xml"):
            kinds.add(kind.rpartition("/")[2])

    for member in archive.infolist():
        if part_name(member.filename) == "[content_types].xml":
            _parse(archive, member, note)
    return kinds == {"vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"}


def scan_sheet(archive: zipfile.ZipFile, name: str, sheet: SheetScan) -> None:
    def note(tag: str, attributes: dict[str, str]) -> None:
        if tag == "calcPr" and attributes.get("fullCalcOnLoad") in ("1", "true"):
            sheet.placeholders.append("0")

    members = {part_name(member.filename): member for member in archive.infolist()}
    _parse(archive, members["xl/workbook.xml"], note)
    _parse(archive, sheet_member(archive, name), sheet.start, sheet.text, sheet.end)


def sheet_member(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    members = {part_name(member.filename): member for member in archive.infolist()}
    ids: dict[str, str] = {}
    targets: dict[str, str] = {}

    def note(tag: str, attributes: dict[str, str]) -> None:
        if tag == "sheet":
            key = next(key for key in attributes if key.endswith(":id"))
            ids.setdefault(attributes["name"], attributes[key])
        elif tag == "Relationship":
            targets[attributes["Id"]] = attributes["Target"]

    _parse(archive, members["xl/workbook.xml"], note)
    _parse(archive, members["xl/_rels/workbook.xml.rels"], note)
    target = part_name(targets[ids[name]])
    return members[target if target.startswith("xl/") else f"xl/{target}"]


def _string_sizes(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, limits: Limits
) -> Sequence[int]:
    sizes = array("q")
    total = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        if tag == "si":
            sizes.append(0)
        # Calamine sets aside room for as many strings as the part announces.
        announced = int(attributes.get("uniqueCount", 0)) if tag == "sst" else 0
        check_memory_size(
            total + max(announced, len(sizes)) * _BYTES_PER_VALUE, limits, "The workbook"
        )

    def text(text: str) -> None:
        nonlocal total
        if sizes:
            sizes[-1] += _size(text)
            total += _size(text)
            if sizes[-1] > _LONGEST_ESCAPE * limits.max_cell_bytes:
                raise past_limit(limits, "max_cell_bytes")

    _parse(archive, member, start, text)
    return sizes


def _parse(
    archive: zipfile.ZipFile,
    member: zipfile.ZipInfo,
    start: Start,
    text: Callable[[str], None] | None = None,
    end: Callable[[str], None] | None = None,
) -> None:
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = lambda tag, found: start(tag.rpartition(":")[2], found)
    parser.CharacterDataHandler = text
    parser.EndElementHandler = end and (lambda tag: end(tag.rpartition(":")[2]))
    parser.StartDoctypeDeclHandler = _refuse_doctype
    with archive.open(member) as stream:
        size = 0
        while chunk := stream.read(1 << 20):
            parser.Parse(chunk)
            size += len(chunk)
            if size - parser.CurrentByteIndex > 8 << 20:
                raise expat.ExpatError("A tag never ends.")
        parser.Parse(b"", True)


def _refuse_doctype(*declaration: object) -> None:
    raise expat.ExpatError("A workbook declares no entities.")


def _size(text: str) -> int:
    return len(text.encode())


def part_name(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/")).lstrip("/").lower()


def column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number
