"""What decisions do to the labels that a refinement and a verdict see."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from labelsieve.errors import InputError
from labelsieve.files import LabelledRows
from labelsieve.schemas.decisions import RowDecision
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.tables import Mapping
from labelsieve.services.review import decision_rules as rules

NAN = np.nan
MAPPING = Mapping(text=["text"], label="label", task="class")


def rows_of(labels, task="class", verified=None):
    """The odd data rows have no text, so an example's position is not its row."""
    examples = Examples(
        task,
        [(f"text {number}",) for number in range(len(labels))],
        np.array(labels, float),
        ("cat", "dog") if task == "class" else (),
        None if verified is None else np.array(verified, float),
    )
    return LabelledRows(examples, 2 * np.arange(len(labels)), None, [])


@pytest.mark.parametrize(
    ("decision", "label", "verified"),
    [
        (RowDecision(2, "keep"), 0, 0),
        (RowDecision(2, "relabel", "DOG"), 0, 1),
        (RowDecision(2, "relabel", "bird"), NAN, NAN),
        (RowDecision(2, "drop"), NAN, NAN),
        (RowDecision(2, "keep", in_bulk=True), 0, NAN),
        (RowDecision(2, "relabel", "dog", in_bulk=True), 1, NAN),
        (RowDecision(2, "drop", in_bulk=True), NAN, NAN),
        (RowDecision(1, "drop"), 0, NAN),
    ],
)
def test_a_decision_changes_only_its_own_row(decision, label, verified):
    read = rows_of([1, 0, 1])
    after = rules.apply_decisions(read, [decision])
    assert_array_equal(after.labels, [1, label, 1])
    assert_array_equal(after.verified, [NAN, verified, NAN])
    assert_array_equal(read.examples.labels, [1, 0, 1])


def test_a_decision_beats_the_verified_column():
    read = rows_of([1.5, 2, 3], "score", verified=[1, 2, 3])
    after = rules.apply_decisions(read, [RowDecision(0, "relabel", 4.25), RowDecision(2, "drop")])
    assert_array_equal(after.verified, [4.25, NAN, 3])
    assert_array_equal(read.examples.verified, [1, 2, 3])


def test_a_class_name_is_no_label_to_a_job_that_reads_the_column_as_scores():
    read, decisions = rows_of([1, 2, 3], "score"), [RowDecision(0, "relabel", "good")]
    after = rules.apply_decisions(read, [*decisions, RowDecision(2, "relabel", "3")])
    assert_array_equal(after.labels, [NAN, 2, 3])
    assert_array_equal(after.verified, [NAN, 3, NAN])


def test_a_refinement_learns_nothing_from_decisions_in_bulk():
    read = rows_of([0, 1] * 15)
    decisions = [RowDecision(0, "relabel", "dog", in_bulk=True), RowDecision(2, "keep")]
    after = rules.examples_for_refining(read, decisions, MAPPING)
    assert_array_equal(after.labels, read.examples.labels)
    assert np.flatnonzero(~np.isnan(after.verified)).tolist() == [1]


def test_a_refinement_is_refused_when_too_many_rows_are_dropped():
    drops = [RowDecision(row, "drop") for row in range(0, 40, 2)]
    with pytest.raises(InputError) as refusal:
        rules.examples_for_refining(rows_of([0, 1] * 15), drops, MAPPING)
    assert refusal.value.code == "too_few_rows"


def test_a_verdict_counts_decisions_in_bulk_only_with_a_test_set():
    single, bulk = RowDecision(0, "keep"), RowDecision(2, "drop", in_bulk=True)
    assert rules.decisions_for_verdict([single, bulk], has_test_set=True) == [single, bulk]
    assert rules.decisions_for_verdict([single, bulk], has_test_set=False) == [single]


def test_decided_labels_are_those_of_an_export():
    read = rows_of([0, 0, 0, 0], verified=[NAN, 1, NAN, 1])
    decisions = [
        RowDecision(0, "relabel", "dog"),
        RowDecision(2, "keep", in_bulk=True),
        RowDecision(4, "drop"),
    ]
    decided, labels = rules.decided_labels(read, decisions)
    assert decided.tolist() == [True, True, True, False]
    assert_array_equal(labels[decided], [1, 0, NAN])
    assert not rules.decided_labels(read, [])[0].any()


def test_a_jobs_process_does_not_import_the_database():
    script = (
        "import sys, labelsieve.worker.child, labelsieve.worker.tasks.clean;"
        "sys.exit('sqlalchemy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
