"""Splits, opinions, more than two texts, and the columns that an export adds only at times."""

import numpy as np
import pytest

from labelsieve import files
from labelsieve.schemas.tables import Mapping
from tests.support.files import (
    ADDED,
    FORMATS,
    LABELS,
    TEXTS,
    clean,
    codes,
    mapping_of,
    read,
    refusal,
)


def with_split(desk, values, name="split"):
    return desk.columns(text=TEXTS, label=LABELS, **{name: values})


@pytest.mark.parametrize(
    ("training", "others"),
    [("train", ["test", "dev"]), ("Training ", ["VALIDATION", "ood"]), ("", ["test_2", "val"])],
)
def test_a_split_is_guessed_and_can_be_switched_off(desk, training, others):
    table = with_split(desk, [training] * 21 + ["", *others])
    mapping, notices = files.resolve_mapping(table.profile, Mapping())
    assert (mapping.split, mapping.label, codes(notices)) == ("split", "label", ["split_guessed"])
    assert np.flatnonzero(read(table).examples.held_out).tolist() == [22, 23]
    assert mapping_of(table, split="off").split == "off"
    assert read(table, split="off").examples.held_out is None


@pytest.mark.parametrize(
    ("values", "guessed"),
    [(["test"] * 24, False), (["dev", "test"] * 12, False), ([0, 1, 2] * 8, False),
     (["train"] * 3 + ["test"] * 21, True)],
)  # fmt: skip
def test_a_split_that_leaves_nothing_to_learn_or_test_on_is_not_used(desk, values, guessed):
    table = with_split(desk, values)
    assert bool(mapping_of(table).split) == guessed
    found = read(table, split="split")
    assert (found.examples.held_out, codes(found.warnings)) == (None, ["split_unused"])


@pytest.mark.parametrize(("name", "last", "rest"), [("is_test", 1, 0), ("train", False, True)])
def test_a_flag_may_be_the_split(desk, name, last, rest):
    table = with_split(desk, [rest] * 23 + [last], name)
    assert np.flatnonzero(read(table, split=name).examples.held_out).tolist() == [23]


@pytest.mark.parametrize(
    ("labels", "said", "wanted"),
    [
        (LABELS, ["LOGIN", "", "I cannot tell", ["a", "b"]], "login"),
        ([n / 4 for n in range(24)], ["2.5", "", "I cannot tell", "high"], 2.5),
    ],
)
def test_an_opinion_that_is_no_label_is_no_vote(desk, labels, said, wanted):
    table = desk.columns("jsonl", text=TEXTS, label=labels, llm=said * 6, rules=labels)
    found = read(table, opinions=["llm", "rules"])
    examples = found.examples
    assert examples.opinion_names == ("llm", "rules")
    assert list(map(examples.label, examples.opinions[:, 0])) == [wanted, None, None, None] * 6
    assert examples.opinions[:, 1].tolist() == examples.labels.tolist()
    assert codes(found.warnings) == ["unusable_opinions"]


@pytest.mark.parametrize("role", ["label", "gold"])
def test_an_opinion_is_neither_the_label_nor_gold(desk, role):
    table = desk.columns(text=TEXTS, label=LABELS, other=LABELS)
    assert "named twice" in refusal(mapping_of, table, opinions="other", **{role: "other"}).message


def test_of_three_texts_a_row_needs_one(desk):
    table = desk.columns(
        title=["", "", *TEXTS[2:]], body=["", *TEXTS[1:]], reply=[""] * 24, y=LABELS
    )
    found = read(table, text=["title", "body", "reply"])
    assert (found.rows[0], found.examples.texts[0]) == (1, ("", TEXTS[1], ""))
    assert not found.examples.paired
    assert "rows of 3 texts" in refusal(read, table, like=found.examples, text="body").message


@pytest.mark.parametrize("format", FORMATS)
def test_issues_are_written_only_when_asked_and_never_outlive_a_cleaning(desk, format):
    table = desk.columns(format, text=TEXTS, label=LABELS)
    outcome = files.RowOutcome(1, None, None, 0.5, False, "given", 1, ("duplicate", "junk"))
    assert desk.open(clean(table, outcome)).columns == ["text", "label", *ADDED]
    for _ in range(2):
        table = desk.open(clean(table, outcome, issues=True))
        assert table.columns == ["text", "label", *ADDED, "sieve_issues"]
        assert [row[-1] or "" for row in table.rows()][:3] == ["", "duplicate|junk", ""]
    assert "junk" not in str(list(desk.open(clean(table, outcome)).rows()))


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet", "xlsx"])
def test_rows_that_were_only_labelled_are_not_said_to_be_checked(desk, format):
    table = desk.columns(format, text=TEXTS)
    outcome = files.RowOutcome(0, None, "login", None, False, "model", 1)
    cleaned = desk.open(clean(table, outcome, mapping=Mapping(text=["text"], task="class")))
    cells = [None if cell == "" else cell for cell in next(cleaned.rows())]
    assert cells[1:] == [None, "login", None, None, "model"]
