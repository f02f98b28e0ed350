"""What holds for every check, on every shape of dataset."""

from dataclasses import replace

import numpy as np
import pytest

from labelsieve.checks.registry import CHECKS, EARLY_CHECKS, HeadStart, run_checks
from labelsieve.checks.results import FoundIssue
from labelsieve.labels import kind_of
from labelsieve.schemas.examples import Examples
from tests.auto.helpers import extend, stars, topics
from tests.checks.helpers import examples_of, rows_of


def faulty():
    base = topics()
    labels = np.where((base.labels == 2) & (np.arange(len(base)) % 2 == 0), 3, base.labels)
    base = replace(base, labels=labels, classes=(*base.classes, "climate"))
    added = [base.texts[1][0], base.texts[2][0], "N/A", "Who wrote Hamlet, and why?"]
    held_out = np.append(np.arange(len(base)) % 10 == 0, [False, True, False, False])
    return extend(base, [(text, 0) for text in added], held_out=held_out)


def several_labels():
    base = faulty()
    kind = kind_of("multilabel", base.classes)
    numbers = [
        kind.number(kind.parse(base.classes[int(label) : int(label) + 1 + row % 2]))
        for row, label in enumerate(base.labels)
    ]
    return replace(base, task="multilabel", labels=np.array(numbers), label_sets=kind.sets)


def columns(count):
    base = faulty()
    return replace(base, texts=[texts * count for texts in base.texts])


SHAPES = {
    "classes": faulty,
    "scores": lambda: replace(stars(), held_out=np.arange(72) % 5 == 0),
    "several labels": several_labels,
    "pairs": lambda: columns(2),
    "three texts": lambda: columns(3),
    "few labels": lambda: replace(faulty(), labels=np.where(np.arange(151) < 9, 0, np.nan)),
    "one text": lambda: examples_of(["The same."] * 40),
    "no words": lambda: examples_of([("", "?" * count) for count in range(40)]),
    "two rows": lambda: Examples("score", [("Yes.",), ("No.",)], np.array([0.0, 1.0])),
}


def rows_for(examples, aids):
    """The predictions know the topic, and so take the third and fourth class for one."""
    targets = examples.kind.targets(np.where(examples.labels == 3, 2, examples.labels))
    if targets.shape[1] == 4:
        targets[:, 2:] = targets[:, 2:3] / 2
    return rows_of(examples, encoder=aids, predictions=targets if aids else None)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("aids", [True, False])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_checks_give_sound_results(shape, aids):
    examples = SHAPES[shape]()
    result = run_checks(rows_for(examples, aids), np.zeros(len(examples), bool))

    keys = [(issue.example, issue.kind) for issue in result.issues]
    assert len(set(keys)) == len(keys)
    for issue in result.issues:
        assert 0 <= issue.example < len(examples)
        assert 0.5 <= issue.score <= 1
        assert issue.reason.endswith(".")
    assert (result.held_out is None) == (examples.held_out is None)
    if aids:
        assert result.positions.shape == (len(examples), 2)
        assert ((result.positions >= 0) & (result.positions <= 1)).all()


def test_a_head_start_without_the_predictions_changes_nothing():
    rows, flagged = rows_for(faulty(), True), np.zeros(len(faulty()), bool)
    early = replace(rows, predictions=None)
    begun = HeadStart(early)
    for check in EARLY_CHECKS:
        begun.result(check, early)
    early.predictions = rows.predictions
    found, expected = run_checks(early, flagged, begun), run_checks(rows, flagged)
    assert np.array_equal(found.positions, expected.positions)
    assert replace(found, positions=None) == replace(expected, positions=None)


@pytest.mark.parametrize("check", CHECKS)
def test_a_check_finds_its_fault_whatever_the_held_out_labels(check):
    examples = faulty()
    rows = rows_for(examples, True)
    other = replace(examples, labels=np.where(examples.held_out, 1, examples.labels))

    def of_training(found):
        return [
            each
            for each in found
            if not isinstance(each, FoundIssue) or not examples.held_out[each.example]
        ]

    found = list(check(rows))
    assert found
    assert list(check(replace(rows))) == found
    assert of_training(check(replace(rows, examples=other))) == of_training(found)
