"""Rows and labels that would mislead if nothing were said, or be damaged by a repair."""

import json

import pyarrow as pa
import pytest

from labelsieve import files
from tests.support.files import (
    FORMATS,
    ROWS,
    TEXTS,
    clean,
    codes,
    lines,
    mapping_of,
    parquet,
    read,
    refusal,
    relabel,
)


def test_the_headers_of_joined_files_are_named(desk):
    table = desk.open(lines([["text", "label"], *ROWS]) * 4)
    assert codes(read(table).warnings) == ["repeated_header"]
    assert read(desk.columns(text=TEXTS, label=["label", "box"] * 12)).warnings == []


def test_the_questions_of_a_form_are_a_header(desk):
    questions = ["What did you write to us?", "What was it all about?"]
    table = desk.open(lines([questions, *ROWS]))
    assert (table.columns, codes(table.warnings)) == (questions, ["header_guessed"])
    assert desk.open(lines([[questions[0], "login"], *ROWS])).row_count == 25


def test_percentages_without_their_sign_are_named(desk):
    table = desk.columns(text=TEXTS, score=[f"{n * 4}%" for n in range(23)] + ["92"])
    assert codes(read(table).warnings) == ["mixed_percentages"]


def test_a_total_under_the_scores_is_named(desk):
    table = desk.columns("xlsx", text=[*TEXTS, "Total:"], score=[*range(24), 276])
    assert codes(read(table).warnings) == ["summary_rows"]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["a", "b", "a; b"], ["several_labels"]),
        (["['a']", "['b']", "['a', 'b']"], ["several_labels"]),
        (["food", "toys", "food, fresh"], []),
    ],
)
def test_several_labels_written_as_text_are_named(desk, labels, expected):
    table = desk.columns(text=TEXTS, label=labels * 8)
    assert codes(read(table, label="label", task="class").warnings) == expected


def refused_at_the_call(table, outcome, format):
    return refusal(files.cleaned_file, table, mapping_of(table), [outcome], files.Output(format))


@pytest.mark.parametrize("format", [None, *FORMATS])
def test_a_repair_never_replaces_the_cell_that_should_hold_the_label(desk, format):
    records = [{"text": text, "meta": {"label": label}} for text, label in ROWS]
    records[0]["meta"], records[1]["meta"] = "skipped", None
    table = desk.open(json.dumps(records))
    assert '"skipped"' in refused_at_the_call(table, relabel(0, "login"), format).message
    assert desk.open(clean(table, relabel(1, "login"), format=format)).row_count == 24


@pytest.mark.parametrize("format", [None, "csv"])
def test_a_new_class_is_never_written_as_the_id_of_another(desk, format):
    features = {"label": {"_type": "ClassLabel", "names": ["1", "2", "3"]}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = desk.open(parquet(pa.table({"text": TEXTS, "label": [0, 1, 2] * 8}, metadata=metadata)))
    assert refused_at_the_call(table, relabel(1, "0"), format).code == "format_cannot_hold"
