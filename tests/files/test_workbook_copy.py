"""A workbook that is cleaned into a workbook keeps all that is not a changed label."""

import io
import zipfile

import openpyxl
import pytest
import xlsxwriter

from labelsieve.files import RowOutcome
from tests.support.files import ADDED, ROWS, TEXTS, clean, codes, relabel, workbook


@pytest.fixture(scope="module")
def decorated():
    """The table is in B3:E27, under a title."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        notes, sheet = book.add_worksheet("Notes"), book.add_worksheet("Tickets")
        notes.write_formula("A1", '=COUNTIF(Tickets!D:D,"login")', None, 8)
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Notes!$A$1:$A$1"})
        notes.insert_chart("C1", chart)
        bold = book.add_format({"bold": True})
        sheet.merge_range("B1:E1", "March", bold)
        names = [{"header": h, "header_format": bold} for h in ("id", "text", "label", "length")]
        sheet.add_table("B3:E27", {"columns": names})
        for n, (text, label) in enumerate(ROWS, 4):
            sheet.write_url(f"B{n}", f"https://tickets.example/{n}", string=f"T{n}")
            sheet.write(f"C{n}", text)
            sheet.write(f"D{n}", label, bold)
            sheet.write_formula(f"E{n}", f"=LEN(C{n})", None, len(text))
        sheet.write_formula("C27", "=why me")
        sheet.write_comment("C5", "Second row")
        sheet.write_comment("C7", "Fourth row")
        sheet.data_validation("D4:D27", {"validate": "list", "source": ["billing", "login"]})
        sheet.set_column("C:C", 60)
    return file.getvalue()


def parts(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def sheet_of(content):
    return openpyxl.load_workbook(io.BytesIO(content))["Tickets"]


@pytest.mark.parametrize("format", [None, "xlsx"])
def test_only_the_label_and_the_added_columns_change(desk, decorated, format):
    content = clean(desk.open(decorated), relabel(0, "login"), format=format)
    before, after = parts(decorated), parts(content)
    edited = {"xl/worksheets/sheet2.xml", "xl/tables/table1.xml", "xl/workbook.xml"}
    edited |= {"[Content_Types].xml", "xl/_rels/workbook.xml.rels"}
    assert before.keys() == after.keys()
    assert {name for name in before if before[name] != after[name]} <= edited

    sheet = sheet_of(content)
    first = ["T4", TEXTS[0], "login", "=LEN(C4)", "billing", "login", 0.75, True, "model"]
    assert [cell.value for cell in sheet[4][1:]] == first
    assert [(cell.value, cell.font.bold) for cell in sheet[3][5:]] == [(n, True) for n in ADDED]
    assert (sheet["D4"].font.bold, sheet["C5"].comment.text) == (True, "Second row")
    assert sheet["B4"].hyperlink.target == "https://tickets.example/4"
    assert (sheet["B1"].value, round(sheet.column_dimensions["C"].width)) == ("March", 61)
    table = sheet.tables["Table1"]
    assert (table.ref, table.autoFilter.ref, table.column_names[4:]) == ("B3:J27", "B3:J27", ADDED)

    twice = desk.open(clean(desk.open(content)))
    assert twice.columns == ["id", "text", "label", "length", *ADDED]
    assert next(twice.rows())[2:6] == ["login", len(TEXTS[0]), "login", None]


def test_links_and_comments_follow_their_rows(desk, decorated):
    copies = {0: 0, 1: 0, 2: 2}
    outcomes = [RowOutcome(row, None, None, 0.5, True, "given", n) for row, n in copies.items()]
    content = clean(desk.open(decorated), *outcomes)
    sheet = sheet_of(content)
    assert [sheet[f"B{n}"].value for n in (4, 5, 6, 26, 27)] == ["T6", "T6", "T7", "T27", None]
    assert [sheet[f"B{n}"].hyperlink.target[-2:] for n in (4, 6)] == ["/6", "/7"]
    assert [(cell.row, cell.comment.text) for cell in sheet["C"] if cell.comment] == [
        (6, "Fourth row")
    ]
    assert parts(content)["xl/drawings/vmlDrawing1.vml"].count(b"<x:Row>") == 1
    assert (sheet["E6"].value, sheet["C26"].value) == (len(TEXTS[3]), "=why me")
    assert str(sheet.data_validations.dataValidation[0].sqref) == "D4:D26"
    assert sheet.tables["Table1"].ref == "B3:J26"


def test_a_sheet_with_no_header_gains_one(desk):
    table = desk.open(clean(desk.open(workbook(Tickets=ROWS)), relabel(0, "login")))
    assert table.columns == ["column_1", "column_2", *ADDED]
    assert [row[:2] for row in table.rows()] == [[TEXTS[0], "login"], *ROWS[1:]]


def test_a_workbook_with_macros_comes_back_as_values(desk, decorated):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, part in parts(decorated).items():
            archive.writestr(name, part.replace(b"ml.sheet.main", b"ml.macroEnabled.main"))
    table = desk.open(file.getvalue())
    assert "formatting_lost" in codes(table.warnings)
    assert openpyxl.load_workbook(io.BytesIO(clean(table))).sheetnames == ["Tickets"]


@pytest.mark.parametrize(
    ("cells", "new", "first"), [(["0,25", "1,50"], 0.7, 0.25), (["25%", "40%"], 0.7, 0.25)]
)
def test_scores_from_text_are_numbers_in_a_workbook(desk, cells, new, first):
    table = desk.columns(id=["007"] * 24, text=TEXTS, score=cells * 12)
    row = next(desk.open(clean(table, relabel(0, new), format="xlsx")).rows())
    assert row[:5] == ["007", TEXTS[0], new, first, new]
