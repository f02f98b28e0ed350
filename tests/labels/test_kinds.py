"""What every kind of label promises. A new kind needs only its entry in `LABELS`."""

import re
from typing import get_args

import numpy as np
import pytest

from labelsieve import files
from labelsieve.errors import InputError
from labelsieve.labels import KINDS, kind_of, label_text
from labelsieve.labels.kind import Measure
from labelsieve.schemas.common import Strategy, Task
from labelsieve.schemas.tables import Mapping, Reading
from labelsieve.settings import Limits

LABELS = {
    "class": ["billing", "login", "shipping"],
    "score": [1.0, 2.5, 4.0],
    "multilabel": [("billing",), ("billing", "login"), ("login", "shipping")],
}


@pytest.fixture(params=KINDS)
def task(request):
    return request.param


@pytest.fixture
def table(task, tmp_path):
    """Thirty rows that take turns in the kind's labels, and one with none."""
    rows = [f"text {n},{label_text(label)}\n" for n, label in enumerate([*LABELS[task] * 10, ""])]
    path = tmp_path / "rows.csv"
    path.write_text("text,label\n" + "".join(rows))
    return files.open_table(path, path.name, Reading(), Limits())


@pytest.fixture
def mapping(task):
    return Mapping(text=["text"], label="label", task=task)


@pytest.fixture
def examples(table, mapping):
    return files.read_examples(table, mapping, Limits()).examples


def test_the_api_names_exactly_the_registered_kinds():
    assert set(get_args(Task)) == set(KINDS)


def test_what_a_kind_names_exists(task):
    kind = kind_of(task)
    assert kind.task == task
    assert kind.measure in get_args(Measure)
    assert set(kind.strategies) <= set(get_args(Strategy))


def test_a_label_survives_being_typed_stored_and_shown(task, examples):
    kind = examples.kind
    assert examples.label(examples.labels[-1]) is None
    for label, number in zip(LABELS[task], examples.labels, strict=False):
        assert kind.label(number) == kind.parse(f" {label_text(label)} ") == label
        assert kind.number(label) == number
        assert kind.parse_range(label_text(label)) == (number, number)
        assert kind.parse(re.sub("[“”]", "", kind.show(number))) == label


def test_what_is_no_label_is_refused_by_name(examples):
    for parse in (examples.kind.parse, examples.kind.parse_range):
        with pytest.raises(InputError, match="nonsense"):
            parse("nonsense")


@pytest.mark.parametrize(
    ("scores", "typed", "meant"),
    [
        ([0.2, 4.8], "4,5", 4.5),
        ([0.2, 4.8], "5", 5),
        ([0.2, 4.8], "1,250", 1.25),
        ([0.2, 4.8], "5.1", "score_beyond_scale"),
        ([0.2, 4.8], "-3", "score_beyond_scale"),
        ([0.2, 4.8], "4_5", "invalid_score"),
        ([0.1, 0.7], "70%", 0.7),
        ([100, 9000], "1,250", "invalid_score"),
        ([1100, 9000], "1,250", 1250),
    ],
)
def test_a_typed_score_is_checked_against_the_scale(scores, typed, meant):
    kind = kind_of("score")
    try:
        found = kind.parse(typed, kind.bounds(np.array(scores, float)))
    except InputError as error:
        found = error.code
    assert found == meant


@pytest.mark.parametrize(
    ("names", "keys"),
    [
        ("012345", "012345"),
        (["LABEL_0", "LABEL_1"], "01"),
        (["-1", "0", "1"], "201"),
        (["1", "2", "10", "unsure"], "1234"),
        (["cat", "dog"], "12"),
        (list("abcdefghijk"), ""),
    ],
)
def test_a_digit_is_the_key_of_the_class_that_it_names(names, keys):
    assert kind_of("class", names).shortcuts([]) == dict(zip(keys, names, strict=False))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["C", "a"], ("a", "c")),
        ("c | a", ("a", "c")),
        ("a; c", ("a", "c")),
        ('["a", "x, y"]', ("a", "x, y")),
        ("x, y|a", ("a", "x, y")),
        ("x, y", ("x, y",)),
        ("[]", ()),
        ("(no class)", ()),
        (" ", "unknown_class"),
        ("|", "unknown_class"),
        ("a|d", "unknown_class"),
    ],
)
def test_a_set_of_classes_is_typed_in_any_spelling(typed, meant):
    try:
        found = kind_of("multilabel", ["a", "c", "x, y"]).parse(typed)
    except InputError as error:
        found = error.code
    assert found == meant


def test_any_set_of_any_number_of_classes_has_a_number():
    kind = kind_of("multilabel", map(str, range(2000)))
    sets = [kind.class_names, kind.class_names[1:], ("1999",), ()]
    assert [kind.label(kind.number(each)) for each in sets] == sets
    assert [kind.containing(each) for each in ("1999", "0|5", "[]")] == [[0, 1, 2], [0], [3]]
    assert kind.differences(1, 0) == (["0"], [])
    assert kind.credit(np.array([2.0, 3, 3]), np.array([1.0, 3, 2])).tolist() == [0.001, 1, 0]


def test_a_label_agrees_only_with_itself(task, examples):
    kind, labels = examples.kind, LABELS[task]
    tolerance = kind.tolerance(examples.labels)
    agreement = [[kind.agree(first, second, tolerance) for second in labels] for first in labels]
    assert agreement == np.eye(len(labels), dtype=bool).tolist()


def test_targets_lead_back_to_the_labels(examples):
    kind, numbers = examples.kind, examples.labels
    targets = kind.targets(numbers)
    assert targets.shape == (len(examples), kind.outputs)
    assert not targets[-1].any()
    restored = kind.nearest(kind.from_targets(targets[:-1], numbers), numbers)
    assert restored.tolist() == numbers[:-1].tolist()


def test_strata_keep_empty_labels_apart(examples):
    strata = examples.kind.strata(examples.labels)
    assert strata is None or (strata >= 0).tolist() == examples.labelled.tolist()


def test_corrupted_labels_differ_and_stay_in_range(examples):
    given = examples.labels[:-1]
    drawn = examples.kind.corrupted(examples.labels, np.arange(30), np.random.default_rng(0))
    assert (drawn != given).all()
    assert examples.kind.has_parts or given.min() <= drawn.min() <= drawn.max() <= given.max()


def test_a_new_label_is_written_as_the_file_writes_it(task, table, mapping):
    new = LABELS[task][1]
    outcome = files.RowOutcome(0, new, new, 0.9, True, "model", 1)
    written = b"".join(files.cleaned_file(table, mapping, [outcome], files.Output())).decode()
    assert written.splitlines()[1].startswith(f"text 0,{label_text(new)},")
