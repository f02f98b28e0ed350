"""Cleans a workbook into a workbook: one sheet is edited, and the other parts are copied.

openpyxl would lose charts, pictures, pivot tables and every formula's stored value.
"""

import posixpath
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import Element, SubElement
from xml.parsers import expat

from xlsxwriter.utility import xl_col_to_name

from labelsieve.errors import InputError
from labelsieve.files.cells import quoted
from labelsieve.files.export.edits import Editor
from labelsieve.files.readers.xlsx_scan import column_number, part_name, sheet_member
from labelsieve.files.writers import xml_parts
from labelsieve.files.writers.streams import spooled
from labelsieve.files.writers.xlsx_rows import RowEditor, RowMoves
from labelsieve.files.writers.xml_parts import child, descendants, local_name, parse_part

_CALC_CHAIN = "xl/calcchain.xml"
"""Lists the cells with formulas. Excel rebuilds it if it is missing, but not if it is wrong."""
_ROWS = "labelsieve-rows"
_RANGE = re.compile(r"([A-Z]+)(\d+):([A-Z]+)(\d+)")
_NOTE_SHAPE = re.compile(rb"<(\w+):shape\b.*?</\1:shape>", re.DOTALL)
_NOTE_ROW = re.compile(rb"(?<=:Row>)\s*\d+\s*(?=</)")
_LARGEST_DRAWING = 64 << 20


def edited_workbook(editor: Editor) -> Iterator[bytes]:
    try:
        return spooled(lambda file: _write(file, editor))
    except (expat.ExpatError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        # Reading a sheet opens only the parts that hold its values.
        raise InputError(
            "format_cannot_hold",
            f"A part of the workbook is damaged ({quoted(str(error))}), so it cannot be copied. "
            "Ask for another format, such as csv.",
        ) from None


def _write(file: IO[bytes], editor: Editor) -> None:
    with (
        zipfile.ZipFile(editor.table.reader.path) as source,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as target,
        tempfile.TemporaryFile() as scratch,
    ):
        sheet = sheet_member(source, editor.table.reading.sheet or "")
        rows = RowEditor(editor, scratch)
        with source.open(sheet) as stream:
            outline = parse_part(stream, rows.take)
        related = _related_parts(source, part_name(sheet.filename))
        for member in source.infolist():
            name = part_name(member.filename)
            if name == _CALC_CHAIN:
                continue
            copy = zipfile.ZipInfo(member.filename, member.date_time)
            copy.compress_type = zipfile.ZIP_DEFLATED
            # Tells the archive whether the part needs 64-bit sizes.
            copy.file_size = member.file_size + (scratch.tell() if member is sheet else 0)
            with source.open(member) as old, target.open(copy, "w") as new:
                if member is sheet:
                    _write_sheet(new, outline, rows, scratch)
                else:
                    _copy_part(old, new, name, related.get(name), rows)


def _write_sheet(file: IO[bytes], outline: Element, rows: RowEditor, written: IO[bytes]) -> None:
    _move_ranges(outline, rows.moves)
    for element in descendants(outline, "dimension", "autoFilter"):
        _widen(element, rows)
    next(descendants(outline, "sheetData")).append(Element(_ROWS))
    before, after = xml_parts.serialised(outline).split(f"<{_ROWS} />".encode(), 1)
    file.write(xml_parts.DECLARATION + before)
    written.seek(0)
    shutil.copyfileobj(written, file)
    file.write(after)


def _copy_part(
    old: IO[bytes], new: IO[bytes], name: str, kind: str | None, rows: RowEditor
) -> None:
    """`kind` is what the part is to the edited sheet, if anything."""
    if name in ("[content_types].xml", "xl/_rels/workbook.xml.rels"):
        root = parse_part(old)
        xml_parts.remove_where(root, _names_calc_chain)
    elif name == "xl/workbook.xml":
        root = parse_part(old)
        for settings in descendants(root, "calcPr"):
            # Excel works out again what an older version saved, such as a count of the labels.
            settings.set("calcId", "0")
    elif kind == "table" or (rows.moves and kind in ("comments", "threadedComment")):
        root = parse_part(old)
        _move_ranges(root, rows.moves)
        if kind == "table":
            _edit_table(root, rows)
    else:
        if rows.moves and kind == "vmlDrawing":
            drawing = old.read(_LARGEST_DRAWING)
            new.write(_NOTE_SHAPE.sub(lambda shape: _moved_note(shape[0], rows.moves), drawing))
        shutil.copyfileobj(old, new)
        return
    new.write(xml_parts.DECLARATION + xml_parts.serialised(root))


def _related_parts(archive: zipfile.ZipFile, sheet: str) -> dict[str, str]:
    """By name, what each part that belongs to the sheet is."""
    folder, name = posixpath.split(sheet)
    wanted = f"{folder}/_rels/{name}.rels"
    member = next((m for m in archive.infolist() if part_name(m.filename) == wanted), None)
    if member is None:
        return {}
    with archive.open(member) as stream:
        relations = [each.attrib for each in parse_part(stream)]
    return {
        part_name(posixpath.join(folder, each["Target"])): posixpath.basename(each["Type"])
        for each in relations
        if {"Target", "Type"} <= each.keys()
    }


def _names_calc_chain(element: Element) -> bool:
    return element.get("PartName", element.get("Target", "")).lower().endswith("calcchain.xml")


def _move_ranges(root: Element, moves: RowMoves) -> None:
    """Links, comments, drop-down lists and the like follow their rows, or go with them."""
    if not moves:
        return
    gone = set()
    for element in root.iter():
        for key in element.attrib.keys() & {"ref", "sqref"}:
            moved = " ".join(filter(None, map(moves.range, element.attrib[key].split())))
            if not moved and local_name(element) not in ("selection", "table"):
                gone.add(element)
            element.set(key, moved or element.attrib[key])
    xml_parts.remove_where(root, gone.__contains__)


def _moved_note(shape: bytes, moves: RowMoves) -> bytes:
    """The box that shows a comment. It counts rows from 0."""
    found = _NOTE_ROW.search(shape)
    if found is None:
        return shape
    row = int(found[0]) + 1
    return _NOTE_ROW.sub(b"%d" % (moves.first(row) - 1), shape) if moves.range(f"A{row}") else b""


def _widen(element: Element, rows: RowEditor) -> bool:
    """A range over the table takes in the added columns, so that sorting keeps rows whole."""
    found = _RANGE.fullmatch(element.get("ref", ""))
    if not found or column_number(found[3]) != rows.last_column:
        return False
    if int(found[2]) != rows.top and local_name(element) != "dimension":
        return False
    last = xl_col_to_name(rows.last_column + len(rows.new_headings) - 1)
    element.set("ref", f"{found[1]}{found[2]}:{last}{found[4]}")
    return True


def _edit_table(table: Element, rows: RowEditor) -> None:
    columns = child(table, "tableColumns")
    if columns is None or table.get("headerRowCount") == "0" or not _widen(table, rows):
        return
    for element in descendants(table, "autoFilter"):
        _widen(element, rows)
    last = max((int(each.get("id", 0)) for each in columns), default=0)
    for number, name in enumerate(rows.new_headings, last + 1):
        SubElement(columns, xml_parts.sibling_tag(table, "tableColumn"), id=str(number), name=name)
    columns.set("count", str(len(columns)))
