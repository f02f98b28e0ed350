"""Labels that are more than one plain cell: -1 for none, one-hot, and with a twin column."""

import pytest

from labelsieve import files
from labelsieve.schemas.tables import Mapping
from tests.support.files import (
    ADDED,
    FORMATS,
    LABELS,
    TEXTS,
    TOPICS,
    clean,
    codes,
    lines,
    mapping_of,
    read,
    refusal,
    relabel,
)

IDS = [TOPICS.index(label) for label in LABELS]
ONE_HOT = {topic: [int(label == topic) for label in LABELS] for topic in TOPICS}


def first_row(desk, table, label, /, **asked):
    cleaned = desk.open(clean(table, relabel(0, label), mapping=mapping_of(table, **asked)))
    return list(map(str, cleaned.reader.cells(next(cleaned.reader.records()))[1:-5]))


def notices(table, **asked):
    return codes(files.resolve_mapping(table.profile, Mapping(**asked))[1])


@pytest.mark.parametrize(
    ("name", "values", "task", "is_label"),
    [
        ("label", [-1, 0, 1, 2], None, False),
        ("label", ["-1.0", "0.0", "1.0", "2.0"], "class", False),
        ("label", [-1, "a", "b", "c"], None, False),
        ("stars", [-1, 1, 3, 5], None, False),
        ("score", [-1, *(n / 4 for n in range(11))], None, False),
        ("label", [-1, 0, 1], None, True),
        ("label", [-1, 1], None, True),
        ("label", [-2, -1, 0, 1, 2, 3], None, True),
        ("label", [-1, 0, 1, 2], "score", True),
        ("sentiment", [-1, 0, 1, 2], None, True),
        ("score", [-1, -0.5, 0, 0.5], None, True),
    ],
)
def test_minus_one(desk, name, values, task, is_label):
    found = read(desk.columns(text=TEXTS * 2, **{name: values * (48 // len(values))}), task=task)
    assert found.examples.labelled.all() == is_label
    assert ("no_label_marker" in codes(found.warnings)) != is_label


def test_the_mark_for_no_label_can_be_set_and_comes_back(desk):
    def table(values, **reading):
        rows = zip(TEXTS * 2, values * (48 // len(values)), strict=True)
        return desk.open(lines([["text", "label"], *rows]), **reading)

    assert "placeholder_classes" in notices(table([-1, 0, 1]))
    assert read(table([-1, 0, 1], no_label=-1)).examples.classes == ("0", "1")
    assert read(table(["NA", "a", "b"], no_label="NA")).examples.classes == ("a", "b")
    assert len(read(table([-1, 0, 1, 2], no_label="off")).examples.classes) == 4
    assert next(desk.open(clean(table([-1, 0, 1, 2]))).rows())[1:3] == ["-1", "-1"]


def test_a_twin_can_say_that_minus_one_is_a_class(desk):
    table = desk.columns(text=TEXTS, label=[-1, 0, 1, 2] * 6, label_text=list("abcd") * 6)
    assert read(table).examples.classes == ("-1", "0", "1", "2")


def test_a_split_whose_labels_are_hidden_is_refused(desk):
    table = desk.columns("jsonl", premise=TEXTS, hypothesis=TEXTS, label=[-1] * 24)
    assert refusal(read, table).code == "no_labels"


@pytest.mark.parametrize("format", FORMATS)
def test_one_hot_columns_are_one_label(desk, format):
    table = desk.columns(format, text=TEXTS, urgent=[1, 1, 0, 0] * 6, **ONE_HOT)
    assert (mapping_of(table).label, read(table).examples.classes) == ("label", TOPICS)
    assert first_row(desk, table, "shipping") == ["1", "0", "0", "1"]
    assert desk.open(clean(table)).own_columns == ["text", "urgent", *TOPICS, *ADDED]
    assert refusal(clean, table, relabel(0, "other")).code == "format_cannot_hold"
    assert notices(table, label="login") == ["one_hot_column"]


def test_one_hot_columns_lose_their_prefix_and_keep_their_spelling(desk):
    columns = {f"is_{t}": ["", *(str(bool(n)) for n in ONE_HOT[t][1:])] for t in TOPICS}
    table = desk.columns(text=TEXTS, **columns)
    assert (read(table).examples.classes, read(table).examples.labelled[0]) == (TOPICS, False)
    assert first_row(desk, table, "login") == ["False", "True", "False"]


def test_one_hot_columns_beside_a_label_change_only_if_they_spell_it(desk):
    table = desk.columns(text=TEXTS, label=LABELS, **ONE_HOT)
    assert first_row(desk, table, "login") == ["login", "0", "1", "0"]
    other = desk.columns(text=TEXTS, label=["a", "b"] * 12, **ONE_HOT)
    assert (other.columns, other.warnings) == (["text", "label", *TOPICS], [])
    assert first_row(desk, other, "b") == ["b", "1", "0", "0"]


@pytest.mark.parametrize("format", ["jsonl", "parquet", "csv"])
def test_a_one_hot_list_is_one_label(desk, format):
    lists = [[float(n == k) for n in range(3)] for k in IDS]
    table = desk.columns(format, text=TEXTS, label=lists)
    examples = read(table).examples
    assert len(examples.classes) == 3
    assert first_row(desk, table, examples.label(examples.labels[2])) == ["[0.0, 0.0, 1.0]"]


@pytest.mark.parametrize("format", FORMATS)
def test_a_twin_is_repaired_with_the_label(desk, format):
    table = desk.columns(format, text=TEXTS, label=IDS, label_text=LABELS)
    assert "twin_columns" in notices(table)
    assert first_row(desk, table, "2") == ["2", "shipping"]
    assert first_row(desk, table, "login", label="label_text") == ["1", "login"]


@pytest.mark.parametrize(
    ("name", "cells", "asked", "follows"),
    [
        ("category", LABELS, {}, True),
        ("label_name", IDS, {}, True),
        ("label_text", LABELS, {"group": "label_text"}, False),
        ("gold", IDS, {}, False),
        ("label_2", IDS, {}, False),
        ("original_label", LABELS, {}, False),
        ("source", LABELS, {}, False),
        ("category", ["a", "b"] * 12, {}, False),
    ],
)
def test_which_columns_are_twins(desk, name, cells, asked, follows):
    table = desk.columns(text=TEXTS, label=IDS, **{name: cells})
    expected = ["1", str(cells[1 if follows else 0])]
    assert first_row(desk, table, "1", label="label", **asked) == expected


def test_a_column_that_only_matches_is_named(desk):
    assert "matching_columns" in notices(desk.columns(text=TEXTS, label=IDS, forum=LABELS))


def test_the_twin_of_a_score_follows_the_nearest(desk):
    table = desk.columns(text=TEXTS, score=[0.5, 2.5, 4.5] * 8, score_text=["a", "b", "c"] * 8)
    assert first_row(desk, table, 4.1) == ["4.1", "c"]
