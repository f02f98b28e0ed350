"""Carries decisions over to a new upload of the same texts."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from labelsieve import files
from labelsieve.schemas.common import Label
from labelsieve.schemas.decisions import CarryOver, Change, RowDecision
from labelsieve.services.access.records import Record, find_dataset
from labelsieve.services.datasets import datasets
from labelsieve.services.jobs import specs
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review.decision_log import DecisionWriter, decisions_by_row
from labelsieve.services.review.decisions import ReviewedColumn, reviewed_column, signature


class _Row(NamedTuple):
    number: int
    texts: tuple[str, ...]
    given: Label | None
    copy: tuple[str | None, int]
    """Its label's key, and how many rows above it have the same texts and label."""


def carry_over(scope: Scope, dataset_id: str, asked: CarryOver) -> Change:
    """Rows are matched by their texts. One that already has a decision keeps it."""
    with scope.db.read() as connection:
        old = find_dataset(connection, scope, asked.source_dataset_id)
        new = find_dataset(connection, scope, dataset_id)
        old_reviewed = reviewed_column(connection, old, asked.column)
        reviewed = ReviewedColumn(specs.mapping_like(old_reviewed.mapping, new), [])
        earlier = decisions_by_row(connection, old.id, old_reviewed.column)
    precedents = defaultdict(list)
    for row in _rows(scope, old, old_reviewed):
        if row.number in earlier:
            precedents[row.texts].append((row, earlier[row.number]))
    made = [
        decision
        for row in _rows(scope, new, reviewed)
        if row.texts in precedents and (decision := _follow(precedents[row.texts], row))
    ]
    with scope.db.write() as connection:
        find_dataset(connection, scope, dataset_id, lock=True)
        decided = decisions_by_row(connection, dataset_id, reviewed.column)
        writer = DecisionWriter(connection, dataset_id, reviewed.column, signature(scope))
        return writer.add(decision for decision in made if decision.row not in decided)


def _follow(precedents: list[tuple[_Row, RowDecision]], row: _Row) -> RowDecision | None:
    """What a person said was the right label, and not what they did to the label they saw.

    A row is often dropped for its label, or for being a second copy, so a drop passes only to the
    very same copy. A right label holds for every copy, unless the copies were given several.
    """
    same_copy = [(seen, decision) for seen, decision in precedents if seen.copy == row.copy]
    if same_copy and same_copy[0][1].action == "drop":
        return same_copy[0][1]._replace(row=row.number)
    answers = {
        _key(right): RowDecision(row.number, "relabel", right, decision.in_bulk)
        for seen, decision in same_copy or precedents
        if (right := seen.given if decision.action == "keep" else decision.label) is not None
    }
    if len(answers) != 1:
        return None
    key, decision = answers.popitem()
    return decision._replace(action="keep", label=None) if key == _key(row.given) else decision


def _key(label: Label | None) -> str | None:
    return None if label is None else files.label_key(str(label))


def _rows(scope: Scope, dataset: Record, reviewed: ReviewedColumn) -> Iterator[_Row]:
    with datasets.opened(scope.backend, dataset) as table:
        read = files.read_examples(table, reviewed.mapping, scope.settings)
    examples, copies = read.examples, Counter[object]()
    for number, texts, label in zip(
        read.rows.tolist(), examples.texts, examples.labels, strict=True
    ):
        given = examples.label(label)
        key = _key(given)
        yield _Row(number, texts, given, (key, copies[texts, key]))
        copies[texts, key] += 1
