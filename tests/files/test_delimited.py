import gzip
import subprocess
import sys

import pytest

from tests.support.files import ROWS, TEXTS, codes, lines, refusal

TABLE = [["text", "label"], *ROWS]
PLAIN = lines(TABLE)


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_delimiter_and_line_ends_are_found_whatever_the_name(desk, delimiter, newline):
    table = desk.open(lines(TABLE, delimiter, newline), "tickets.csv")
    assert table.reading.delimiter == delimiter
    assert (table.columns, list(table.rows()), table.warnings) == (TABLE[0], ROWS, [])


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings(desk, encoding, pack):
    table = desk.open(pack((PLAIN + "Café – 30 €,login\n").encode(encoding)))
    assert table.columns == ["text", "label"]
    assert list(table.rows())[-1] == ["Café – 30 €", "login"]
    assert codes(table.warnings) == (["encoding_guessed"] if encoding == "cp1252" else [])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("What does the €1 fee mean?", "utf-8"),
        ("Die Größe passt überhaupt nicht", "cp1252"),
        ("Perché è così caro", "cp1252"),
        ("Ọmọ Nàìjíríà ń retí ifẹ ẹ̀yẹ", "utf-16-le"),
    ],
)
def test_the_encoding_of_a_file_of_one_row(desk, text, encoding):
    table = desk.open(f"text,label\n{text},billing\n".encode(encoding))
    assert list(table.rows()) == [[text, "billing"]]


def test_a_named_encoding_is_used(desk):
    table = desk.open((PLAIN + "Привет,login\n").encode("cp1251"), encoding="windows-1251")
    assert list(table.rows())[-1][0] == "Привет"


def test_naming_the_encoding_admits_text_that_looks_binary(desk):
    content = PLAIN + "\x01" * 200 + ",login\n"
    assert refusal(desk.open, content).code == "unsupported_format"
    assert desk.open(content, encoding="utf-8").row_count == 25


def test_one_stray_byte_does_not_garble_a_utf8_file(desk):
    error = refusal(desk.open, (PLAIN + "déjà été,login\n").encode() + b"caf\xe9,login\n")
    assert (error.code, error.message[:7]) == ("invalid_encoding", "Line 27")


@pytest.mark.parametrize(
    "reading",
    [{"encoding": name} for name in ("nope", "base64", "idna", "\x00")]
    + [{"delimiter": text} for text in ("", ";;", '"', "\n")]
    + [{"format": "xlsx"}],
)
def test_a_bad_option_is_refused(desk, reading):
    assert refusal(desk.open, PLAIN, **reading).code == "invalid_reading"


@pytest.mark.parametrize(
    "title",
    ["Tickets\n", "Tickets,\n\n,\n", "# made by a script\n# in March\n", "sep=,\n", "By,Ann\n"],
)
def test_a_title_is_skipped_and_said_to_be(desk, title):
    table = desk.open(title + PLAIN)
    assert (table.columns, list(table.rows())) == (TABLE[0], ROWS)
    assert codes(table.warnings) == ["title_skipped"]


@pytest.mark.parametrize("first", [ROWS[0], [TEXTS[0], ""], [TEXTS[0], "rare"]])
def test_a_first_row_of_data_is_neither_header_nor_title(desk, first):
    table = desk.open(lines([first, *ROWS]))
    assert (table.columns, list(table.rows())) == (["column_1", "column_2"], [first, *ROWS])
    assert codes(table.warnings) == ["no_header"]


@pytest.mark.parametrize(
    "header", [["Anliegen", "Bereich"], ["0", "1"], ["What went wrong?", "Team"]]
)
def test_an_unfamiliar_header_is_still_a_header(desk, header):
    assert desk.open(lines([header, *ROWS])).columns == header


def test_options_beat_guesses(desk):
    table = desk.open(PLAIN, header=False, skip_rows=3, delimiter="tab")
    assert (table.columns, table.row_count) == (["column_1"], 22)


def test_names_are_made_unique_and_storable(desk):
    table = desk.open(
        lines([["", " text ", "label", "label", "label_2", "a\x00"], *[["x"] * 6] * 30])
    )
    assert table.columns == ["column_1", "text", "label", "label_3", "label_2", "a\ufffd"]


def test_decimal_commas_are_not_taken_for_delimiters(desk):
    rows = [[text, f"0,{n}5"] for n, text in enumerate(TEXTS)]
    table = desk.open(lines([["text", "score"], *rows], ";"))
    assert (list(table.rows()), table.reading.decimal, table.warnings) == (rows, ",", [])
    assert "delimiter_guessed" in codes(desk.open(lines(rows, ";")).warnings)


@pytest.mark.parametrize(
    "strays",
    [
        ['"Never closed', "plain"],
        ['"Opened here', "plain", 'and closed two rows on"'],
        ['"Urgent" it says', "plain"],
        ['"Whole"', 'a 5" screen'],
    ],
)
def test_stray_quotes_in_tsv_merge_no_rows(desk, strays):
    rows = [*ROWS, *([text, "login"] for text in strays), *ROWS]
    table = desk.open(lines([TABLE[0], *rows], "\t"))
    assert (list(table.rows()), codes(table.warnings)) == (rows, ["quoting_guessed"])


def test_stray_quotes_in_csv_merge_no_rows_silently(desk):
    assert desk.open(PLAIN + '"a,login\nb,login\nc",login\n').row_count == 27
    assert codes(desk.open(PLAIN + '"a,login\nc",login\n').warnings) == ["quoting_guessed"]


@pytest.mark.parametrize("delimiter", ",\t")
def test_quoted_cells_may_hold_anything(desk, delimiter):
    table = desk.open(lines([*TABLE, [f'"a{delimiter} ""b""\n\nc\r\nd"', "login"]], delimiter))
    assert list(table.rows())[-1] == [f'a{delimiter} "b"\n\nc\r\nd', "login"]


def test_a_space_before_an_opening_quote(desk):
    table = desk.open(lines([["id", "text"], [1, '"a, b"'], [2, "c"]], ", "))
    assert list(table.rows()) == [["1", "a, b"], ["2", "c"]]


@pytest.mark.parametrize(
    ("row", "code"),
    [
        ("one, two,login", "too_many_cells"),
        ("one, two,", "too_many_cells"),
        ('"cut off, in the mid\ndle', "malformed_quotes"),
        ('"a "b", c",login', "malformed_quotes"),
    ],
)
def test_a_broken_row_is_refused_with_its_line(desk, row, code):
    error = refusal(desk.open, f'{PLAIN}"two\nlines",login\n\n{row}\n')
    assert (error.code, error.message[:8]) == (code, "Line 29 ")


def test_short_rows_are_padded_and_empty_ones_skipped(desk):
    table = desk.open(PLAIN + "\n , \nalone\n")
    assert list(table.rows()) == [*ROWS, ["alone", ""]]
    assert "line 28" in table.warnings[0].message


def test_a_delimiter_at_the_end_of_every_row_is_no_cell(desk):
    assert list(desk.open("text,label\n" + lines(ROWS, newline=",\n")).rows()) == ROWS


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "empty_file"),
        (b"\xef\xbb\xbf\n\n", "no_rows"),
        (b"text,label\n", "no_rows"),
        (b"%PDF-1.7", "unsupported_format"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "unsupported_format"),
        (b"<!DOCTYPE html><p>Sign in", "unsupported_format"),
        (bytes(range(256)) * 4, "unsupported_format"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], "damaged_file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_is_refused(desk, content, code):
    assert refusal(desk.open, content).code == code


def test_the_libraries_for_binary_formats_load_only_when_needed():
    heavy = {"pyarrow", "python_calamine", "xlsxwriter"}
    check = f"import sys, labelsieve.files; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
