import gzip
import json
from pathlib import Path

import pytest

from labelsieve import files
from labelsieve.files import Output, RowOutcome
from labelsieve.schemas.tables import Mapping
from tests.support.files import (
    ADDED,
    FORMATS,
    LABELS,
    ROWS,
    TEXTS,
    clean,
    csv_rows,
    lines,
    mapping_of,
    refusal,
    relabel,
)

TABLE = [["text", "label"], *ROWS]


def test_outcomes(desk):
    content = clean(
        desk.open(lines(TABLE)),
        relabel(0, "login"),
        RowOutcome(1, None, "billing", 0.5, True, "given", 1),
        RowOutcome(2, None, None, 0.9, True, "given", 0),
        RowOutcome(3, None, None, 0.125, False, "person", 2),
    )
    assert csv_rows(content)[:6] == [
        ["text", "label", *ADDED],
        [TEXTS[0], "login", "billing", "login", "0.75", "true", "model"],
        [TEXTS[1], "login", "login", "billing", "0.5", "true", "given"],
        *[[TEXTS[3], "billing", "billing", "", "0.125", "false", "person"]] * 2,
        [TEXTS[4], "login", "login", "", "", "false", "given"],
    ]


def test_outcomes_out_of_order_are_a_bug(desk):
    with pytest.raises(ValueError, match="row 1"):
        clean(desk.open(lines(TABLE)), relabel(2, "login"), relabel(1, "login"))


def test_the_uploads_dialect_is_kept_unless_a_format_is_named(desk):
    rows = [["text", "score"], ['"é"', "0,25"], *([text, "1,50"] for text in TEXTS)]
    table = desk.open(gzip.compress(lines(rows, ";", "\r\n").encode("utf-16")))
    own = gzip.decompress(clean(table, relabel(1, 0.7)))
    expected = [
        ["text", "score", *ADDED],
        ['"é"', "0,25", "0,25", "", "", "false", "given"],
        [TEXTS[0], "0,70", "1,50", "0,70", "0,75", "true", "model"],
    ]
    assert own.startswith(lines(expected, ";", "\r\n").encode("utf-16"))
    named = csv_rows(clean(table, relabel(1, 0.7), format="csv"))
    assert named[2] == [TEXTS[0], "0,70", "1,50", "0,70", "0.75", "true", "model"]


def test_a_tsv_with_bare_quotes_gains_no_quoting(desk):
    table = desk.open(lines([*TABLE, ['a 5" screen', "login"]], "\t"))
    assert clean(table, relabel(24, "billing")).splitlines()[-1].startswith(b'a 5" screen\tbilling')
    assert refusal(clean, table, relabel(0, "a\tb")).code == "format_cannot_hold"


def test_a_label_that_the_encoding_lacks_is_refused_before_any_byte(desk):
    table = desk.open(lines([*TABLE, ["café", "login"]]).encode("cp1252"))
    assert b"caf\xe9" in clean(table)
    error = refusal(files.cleaned_file, table, mapping_of(table), [relabel(24, "包裹")], Output())
    assert error.code == "format_cannot_hold"


@pytest.mark.parametrize(
    ("format", "cells", "task", "label", "expected"),
    [
        ("csv", ["Spam", "Spam", " spam", "ham"], "class", "SPAM", "Spam"),
        ("csv", ["1", "2", "5"], "score", 3.6, "4"),
        ("csv", ["1.0", "2.0", "5.0"], "score", 3.6, "4.0"),
        ("csv", ["-0.25", "2.5", "5"], "score", 3.14159, "3.14"),
        ("csv", ["-0.25", "2.50"], "score", -0.001, "0.00"),
        ("csv", ["1e-05", "2e-06"], "score", 3e-06, "3e-06"),
        ("csv", ["10%", "85%"], "score", 0.574, "57%"),
        ("jsonl", [1, 1, "1", 2], "class", "1", 1),
        ("jsonl", [1, 1], "class", "0", 0),
        ("jsonl", [True, True], "class", "false", False),
        ("jsonl", [1, 2, 5], "score", 3.6, 4),
        ("jsonl", [1.25, 2.5], "score", 3.0, 3.0),
    ],
)
def test_a_new_label_is_written_like_the_others(desk, format, cells, task, label, expected):
    table = desk.columns(format, text=TEXTS, label=(cells * 12)[:24])
    content = clean(table, relabel(0, label), mapping=mapping_of(table, task=task))
    first = next(desk.open(content).rows())
    assert repr([first[1], first[3]]) == repr([expected] * 2)


def test_smoothed_scores_are_not_rounded(desk):
    table = desk.columns(text=TEXTS, stars=[1, 2, 5] * 8)
    outcomes = [relabel(0, 1.23456789)]
    chunks = files.cleaned_file(table, mapping_of(table), outcomes, Output(), round_scores=False)
    assert csv_rows(b"".join(chunks))[1][1] == "1.23457"


@pytest.mark.parametrize("format", FORMATS)
def test_cleaning_again_replaces_the_added_columns(desk, format):
    once = desk.open(clean(desk.columns(format, text=TEXTS, label=LABELS), relabel(0, "login")))
    twice = desk.open(clean(once))
    first = next(twice.rows())
    assert twice.columns == ["text", "label", *ADDED]
    assert (first[1], first[2], first[-1]) == ("login", "login", "given")


@pytest.mark.parametrize("format", FORMATS)
def test_predictions_for_a_file_with_no_labels(desk, format):
    outcome = RowOutcome(0, None, "login", None, False, "model", 1)
    content = clean(desk.columns(format, text=TEXTS), outcome, mapping=Mapping(text="text"))
    first = next(desk.open(content).rows())
    assert (first[0], first[2]) == (TEXTS[0], "login")


@pytest.mark.parametrize("format", FORMATS)
def test_every_row_may_be_dropped(desk, format):
    dropped = [RowOutcome(row, None, None, 1, True, "given", 0) for row in range(24)]
    content = clean(desk.columns(format, text=TEXTS, label=LABELS), *dropped)
    assert refusal(desk.open, content, f"a.{format}").code in ("no_rows", "empty_file")


def test_headings_come_back_as_they_were(desk):
    table = desk.open(
        lines([["", "text", "label", "label"], *([n, *r, "x"] for n, r in enumerate(ROWS))])
    )
    assert csv_rows(clean(table))[0] == ["", "text", "label", "label", *ADDED]
    assert list(json.loads(clean(table, format="json"))[0])[:4] == table.columns


@pytest.mark.parametrize("format", ["csv", "parquet", "xlsx"])
def test_half_an_emoji_is_spelt_out_where_it_cannot_be_stored(desk, format):
    table = desk.columns("jsonl", text=["a\ud83d\x00", *TEXTS[1:]], label=LABELS)
    assert next(desk.open(clean(table, format=format)).rows())[0] == "a\\ud83d\x00"


@pytest.mark.parametrize("format", [None, "csv"])
def test_formulas_are_escaped_only_on_request(desk, format):
    notes = ["=1+1", "@a", " -2+3", "\tx", "-2.5", "plain"]
    table = desk.columns(text=TEXTS, label=LABELS, note=notes * 4)
    assert [row[2] for row in csv_rows(clean(table, format=format))[1:7]] == notes
    escaped = csv_rows(clean(table, format=format, escape_formulas=True))[1:7]
    assert [row[2] for row in escaped] == ["'=1+1", "'@a", "' -2+3", "'\tx", "-2.5", "plain"]


def test_output_by_extension():
    assert files.output_for(Path("a.b/OUT.JSONL.gz")) == Output("jsonl", gzip=True)
    assert files.output_for(Path("out.txt")) == Output(None, gzip=False)
    for name in ("out.xls", "out.parquet.gz"):
        assert refusal(files.output_for, Path(name)).code == "invalid_output"


@pytest.mark.parametrize(
    ("output", "name", "media_type"),
    [
        (Output(), "a.cleaned.txt.gz", "application/gzip"),
        (Output(gzip=False), "a.cleaned.txt", "text/tab-separated-values; charset=utf-16"),
        (Output("csv"), "a.cleaned.csv", "text/csv; charset=utf-8"),
        (Output("parquet"), "a.cleaned.parquet", "application/vnd.apache.parquet"),
    ],
)
def test_name_and_media_type(desk, output, name, media_type):
    table = desk.open(gzip.compress(lines(TABLE, "\t").encode("utf-16")))
    assert files.cleaned_name("a.txt.gz", table, output) == name
    assert files.media_type(table, output) == media_type


@pytest.mark.parametrize(
    ("name", "safe"),
    [
        ("../../up/a.csv", "a.csv"),
        ("C:\\data\\März 包裹.xlsx", "März 包裹.xlsx"),
        ('a"\r\nb;c\x00\u202e\ud83d.csv', "a___b_c___.csv"),
        ("..", "dataset"),
        (".csv", "dataset.csv"),
        ("-rf.csv", "rf.csv"),
        ("NUL.csv", "_NUL.csv"),
        ("é" * 300 + ".csv.gz", "é" * 100 + ".csv.gz"),
    ],
    ids=range(8),
)
def test_safe_name(name, safe):
    assert files.safe_name(name) == safe
