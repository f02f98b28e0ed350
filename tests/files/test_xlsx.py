import datetime
import io
import zipfile

import pytest

from labelsieve import files
from labelsieve.files.writers import xlsx
from tests.support.files import LABELS, ROWS, TEXTS, clean, codes, mapping_of, refusal, workbook

TABLE = [["text", "label"], *ROWS]


def test_the_first_sheet_with_a_table_is_read_unless_another_is_named(desk):
    content = workbook(Notes=[["Read me"], ["first"]], Tickets=TABLE, More=TABLE + ROWS)
    table = desk.open(content)
    assert (table.reading.sheet, list(table.rows())) == ("Tickets", ROWS)
    assert codes(table.warnings) == ["sheet_guessed"]
    assert desk.open(clean(table)).reading.sheet == "Tickets"
    assert desk.open(content, sheet="more").row_count == 48
    assert '"Tickets"' in refusal(desk.open, content, sheet="Tikets").message


def test_a_table_may_start_anywhere(desk):
    rows = [[], [None, "March"], [], *([None, *row] for row in TABLE)]
    table = desk.open(workbook(Sheet=rows))
    assert (table.columns, list(table.rows()), table.reading.skip_rows) == (TABLE[0], ROWS, 3)


def test_types_survive(desk):
    cells = [3, 2.5, True, "007", datetime.date(2024, 3, 1), None]
    header = [*TABLE[0], *"abcdef"]
    table = desk.open(workbook(Sheet=[header, *(row + cells for row in ROWS)]))
    assert next(table.rows())[2:] == [3, 2.5, True, "007", "2024-03-01", None]
    assert repr(next(desk.open(clean(table)).cells())[2:8]) == repr(cells)


def test_errors_and_formulas_are_not_lost(desk):
    def add(sheet):
        sheet.write_formula(25, 0, "=1+1", None, 2)
        sheet.write_formula(25, 1, "=NA()", None, "#N/A")
        sheet.write_formula(26, 0, "=SUM(B2) is wrong", None, "")
        sheet.write_formula(26, 1, "=never worked out")

    table = desk.open(workbook(add, Sheet=TABLE))
    assert list(table.rows())[-2:] == [[2, "#N/A"], ["=SUM(B2) is wrong", "=never worked out"]]
    assert codes(table.warnings) == ["formulas"]


def test_text_stays_text(desk):
    odd = ["=1+1", "{=A1}", "+1", "https://a.example", "<r>&</r>", "_x0041_x0042_", "\x00\r", " "]
    table = desk.columns(text=TEXTS, label=LABELS, note=odd * 3)
    content = clean(table, format="xlsx")
    assert [row[2] for row in desk.open(content).rows()] == odd * 3
    sheet = zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet


@pytest.mark.parametrize("text", ["x" * 32_768, "📦" * 16_384], ids=["ascii", "emoji"])
def test_a_cell_too_long_is_refused_before_any_byte(desk, text):
    table = desk.columns(text=[*TEXTS[1:], text], label=LABELS)
    error = refusal(files.cleaned_file, table, mapping_of(table), [], files.Output("xlsx"))
    assert error.code == "format_cannot_hold"
    assert "row 23" in error.message


def test_too_many_rows_are_refused_before_any_byte(monkeypatch):
    monkeypatch.setattr(xlsx, "MOST_ROWS", 24)
    assert refusal(files.table_file, TABLE[0], ROWS, "xlsx").code == "format_cannot_hold"


def test_other_and_broken_archives(desk):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("tickets.csv", "text,label\n")
    assert "Unpack" in refusal(desk.open, file.getvalue()).message
    assert refusal(desk.open, workbook(Sheet=TABLE)[:-100]).code == "damaged_file"
    assert refusal(desk.open, workbook(Sheet=[])).code == "no_rows"
