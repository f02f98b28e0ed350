"""Rows with several classes are read in any spelling, and come back in it."""

import json

import pytest

from labelsieve import files
from labelsieve.schemas.tables import Mapping
from tests.support.files import (
    TEXTS,
    clean,
    codes,
    csv_rows,
    mapping_of,
    read,
    refusal,
    relabel,
)

FLAGS = {"anger": [1, 1, 0] * 8, "fear": [1, 0] * 12, "time": [0, 0, 1] * 8, "joy": [0, 1] * 12}


def labels_of(examples):
    return list(map(examples.label, examples.labels))


@pytest.mark.parametrize(
    ("cells", "new", "written"),
    [
        (["a|c", "a", "b", "c"], "abc", "a|b|c"),
        (["c|a", "a", "b", "c", "c|b", "b|a"], "abc", "c|b|a"),
        (["c; A", "a", "b", "c"], "abc", "c; A; b"),
        (["a", "b", "c", "a, b"], "ac", "a, c"),
        (["a#c", "a", "b", "c"], "b", "b"),
        (["a c", "a", "b", "c", "a b", "b c"], "bc", "b c"),
        (["a|b", "b|c", "c|a", "a|b|c"], "", ""),
        (["['a', 'c']", "['a']", "['b']", "[]"], "ab", "['a', 'b']"),
        (['["a"]', '["a","c"]', '["b"]', '["c"]'], "ab", '["a","b"]'),
        (["['a' 'c']", "['a']", "['b']", "['c']"], "abc", "['a' 'b' 'c']"),
        (["('a', 'c')", "('a',)", "('b',)", "('c',)"], "b", "('b',)"),
        (["{a,c}", "{a}", "{b}", "{c}"], "", "{}"),
        (["1,2", "1", "2", "3", "2,3", "1,2,3"], "13", "1,3"),
        ([["c", "a"], ["a"], ["b"], []], "abc", ["c", "a", "b"]),
        ([["a"], ["a", "b"], ["b"], ["c"]], "", []),
        ([[1, 3], [1], [2], [3]], "23", [2, 3]),
        ([[1, 0, 1], [1, 0, 0], [0, 1, 0], [0, 0, 0]], "01", [1, 1, 0]),
        (["[1. 0. 1.]", "[1. 0. 0.]", "[0. 1. 0.]"], "1", "[0. 1. 0.]"),
    ],
    ids=str,
)
def test_a_changed_cell_is_spelt_as_the_file_spells_them(desk, cells, new, written):
    table = desk.columns("jsonl", text=TEXTS, labels=cells * (24 // len(cells)))
    mapping, notices = files.resolve_mapping(table.profile, Mapping())
    assert (mapping.label, mapping.task) == ("labels", "multilabel")
    assert codes(notices) == ["several_labels"]
    examples = read(table).examples
    assert len(examples.classes) == 3
    same = relabel(1, examples.label(examples.labels[1]))
    rows = list(map(json.loads, clean(table, relabel(0, tuple(new)), same).splitlines()))
    assert [row["labels"] for row in rows[:3]] == [written, *cells[1:3]]


def test_a_joiner_may_stand_inside_a_class(desk):
    cells = ["food, fresh|C#", "C#", "no abuse", "food, fresh", "C#;no abuse", "C#|no abuse"]
    examples = read(desk.columns(text=TEXTS, tags=cells * 4), task="multilabel").examples
    assert examples.classes == ("C#", "food, fresh", "no abuse")
    assert labels_of(examples)[4:6] == [("C#", "no abuse")] * 2


def test_columns_of_ones_change_only_the_bits_that_differ(desk):
    table = desk.columns(text=TEXTS, never=[0] * 24, **FLAGS)
    examples = read(table).examples
    assert examples.classes == ("anger", "fear", "joy", "never", "time")
    assert labels_of(examples)[:2] == [("anger", "fear"), ("anger", "joy")]
    rows = csv_rows(clean(table, relabel(0, ("never", "anger")), relabel(1, ())))
    assert rows[0][:7] == ["text", "never", *FLAGS, "sieve_given"]
    assert [row[1:6] for row in rows[1:4]] == [list("11000"), list("00000"), list("00110")]


def test_one_of_the_columns_can_be_checked_alone(desk):
    table = desk.columns(text=TEXTS, **FLAGS)
    mapping, notices = files.resolve_mapping(table.profile, Mapping(label="joy"))
    assert (mapping.task, codes(notices)) == ("class", ["several_labels"])


def test_columns_with_one_1_a_row_stay_one_class(desk):
    table = desk.columns(text=TEXTS, a=[1, 0, 0] * 8, b=[0, 1, 0] * 8, c=[0, 0, 1] * 8)
    assert mapping_of(table).task == "class"


def test_each_combination_can_be_one_class(desk):
    table = desk.columns("jsonl", text=TEXTS, labels=[["a"], ["b"], ["a", "b"]] * 8)
    assert len(read(table, task="class").examples.classes) == 3


def test_an_empty_cell_is_no_label_unless_the_user_says_so(desk):
    content = "text,labels,verified\n" + "".join(
        f"{text},{label},\n"
        for text, label in zip(TEXTS * 2, ["a|b", "a", "b", ""] * 12, strict=True)
    )
    found = read(desk.open(content))
    assert labels_of(found.examples)[3] is None
    assert "empty_is_no_label" in codes(found.warnings)
    examples = read(desk.open(content, no_label="off"), verified="verified").examples
    assert labels_of(examples)[3] == ()
    assert examples.label(examples.verified[3]) is None


def test_other_columns_and_files_number_their_sets_alike(desk):
    labels, gold = ["a|b", "a", "b"] * 8, ["b|a", "b", "a|z"] * 8
    found = read(desk.columns(text=TEXTS, label=labels, gold=gold), gold="gold")
    assert (found.gold == found.examples.labels)[:3].tolist() == [True, False, False]
    assert "unknown_classes" in codes(found.warnings)
    other = desk.columns(text=TEXTS[:2], label=["b", "b; a"])
    test = read(other, like=found.examples, task="multilabel").examples
    assert test.labels.tolist() == found.examples.labels[[2, 0]].tolist()


def test_predictions_need_not_sum_to_one(desk):
    chances = {"p_a": [0.9, 0] * 12, "p_b": [0.8, 0] * 12}
    table = desk.columns(text=TEXTS, label=["a|b", "a", "b"] * 8, **chances)
    examples = read(table, predictions=list(chances)).examples
    assert examples.predictions[:2].tolist() == [[0.9, 0.8], [0, 0]]


@pytest.mark.parametrize(
    ("cells", "code"), [([["a", "b"]], "one_class"), ([["a", {"b": 1}], ["a"]], "invalid_label")]
)
def test_what_cannot_be_checked_is_refused(desk, cells, code):
    table = desk.columns("jsonl", text=TEXTS, label=cells * (24 // len(cells)))
    assert refusal(read, table, label="label", task="multilabel").code == code
