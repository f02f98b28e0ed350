"""Carries decisions over to a new upload of the same texts, and says which it left and why."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, select

from labelsieve import files
from labelsieve.db.tables import decisions
from labelsieve.db.types import new_id
from labelsieve.errors import InputError
from labelsieve.files.cells import listed
from labelsieve.labels import label_text
from labelsieve.schemas.common import Label
from labelsieve.schemas.decisions import CarryOver, Change, ClassMerge, LeftOut, RowDecision
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.tables import Mapping
from labelsieve.services.access.records import Record, find_dataset
from labelsieve.services.datasets import datasets
from labelsieve.services.jobs import specs
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review import merges
from labelsieve.services.review.columns import (
    AllowedLabels,
    ReviewedColumn,
    allowed_labels,
    reviewed_column,
)
from labelsieve.services.review.decision_log import (
    DecisionWriter,
    Origin,
    current_on_column,
    decided_columns,
    signature,
    stored_label,
)

_REASONS = {
    "no_column": "This file does not have the label column that they are about.",
    "text_not_found": "No row of this file has the same text.",
    "unknown_class": "This file has no class {}. If a class was renamed, give its new name.",
    "other_scale": "The score does not fit the scale of this file.",
    "copies_disagree": "Copies of the same text were given different labels.",
    "label_changed": "The row was dropped, and has another label in this file.",
    "already_decided": "The row has a decision here already, and keeps it.",
}
_RESCALED = 1.5
"""If one file's scores span this many times the other's, a score means something else there."""


class _Row(NamedTuple):
    number: int
    texts: tuple[str, ...]
    given: Label | None
    copy: tuple[str | None, int]
    """Its label's key, and how many rows above it have the same texts and label."""


class _Precedent(NamedTuple):
    seen: _Row
    decision: Record
    right: Label | None
    """The label that the person said was right, under its name in the new file."""


class _Carried(NamedTuple):
    decision: RowDecision
    precedents: list[_Precedent]


@dataclass
class _ColumnPlan:
    """What would become of the decisions about one label column."""

    column: str | None
    """In the new file, if it is there."""
    left: dict[int, str]
    """A reason for each decided row of the old file. It holds unless the decision is carried."""
    carried: list[_Carried] = field(default_factory=list)
    unknown_classes: set[str] = field(default_factory=set)
    merges: list[tuple[str, str, str]] = field(default_factory=list)
    """Those of the old file whose two classes the new one has."""

    def leave(self, precedents: list[_Precedent], reason: str) -> None:
        self.left.update((each.seen.number, reason) for each in precedents)

    def settle(self, decided: Collection[int]) -> None:
        """Gives way to the decisions that the new file has already."""
        for each in self.carried:
            self.leave(each.precedents, "already_decided")
        self.carried = [each for each in self.carried if each.decision.row not in decided]
        for each in self.carried:
            for precedent in each.precedents:
                self.left.pop(precedent.seen.number, None)


def carry_over(scope: Scope, dataset_id: str, asked: CarryOver) -> Change:
    """Rows are matched by their texts. One that already has a decision keeps it."""
    return carry_over_in_detail(scope, dataset_id, asked)[0]


def carry_over_in_detail(
    scope: Scope, dataset_id: str, asked: CarryOver
) -> tuple[Change, dict[str, tuple[str, ...]]]:
    """Also gives each class that the new file lacks, with the classes that it could have become."""
    with scope.db.read() as connection:
        old = find_dataset(connection, scope, asked.source_dataset_id)
        new = find_dataset(connection, scope, dataset_id)
        pairs = _pair_columns(connection, old, new, asked)
        merged = {s.name: merges.of_column(connection, old.id, s.name) for s, _, _ in pairs}
    plans, choices = [], dict[str, tuple[str, ...]]()
    for source, target, earlier in pairs:
        plan = _ColumnPlan(None, dict.fromkeys(earlier, "no_column"))
        if target is not None:
            allowed = allowed_labels(scope, new, target)
            precedents = _precedents(scope, old, source, earlier, asked.renamed)
            rescaled = _rescaled(allowed_labels(scope, old, source), allowed)
            plan = _ColumnPlan(target.name, dict.fromkeys(earlier, "text_not_found"))
            rows = [row for row in _rows(scope, new, target, {}) if row.texts in precedents]
            for row in rows:
                _follow(plan, precedents[row.texts], row, None if rescaled else allowed)
            plan.merges = _merges(merged[source.name], allowed, asked.renamed)
            if target.mapping.is_crowd:
                given = {row.number: row.given for row in rows}
                plan.carried = [_with_majority(each, given) for each in plan.carried]
            choices |= dict.fromkeys(sorted(plan.unknown_classes), allowed.kind.class_names)
        plans.append(plan)

    change_id = new_id("chg")
    with scope.db.read() if asked.dry_run else scope.db.write() as connection:
        find_dataset(connection, scope, dataset_id, lock=not asked.dry_run)
        for plan in plans:
            if plan.column is None:
                continue
            writer = DecisionWriter(
                connection, dataset_id, plan.column, signature(scope), change_id
            )
            plan.settle(writer.decided_rows())
            if not asked.dry_run:
                firsts = [each.precedents[0].decision for each in plan.carried]
                origins = [Origin(first.decided_by, first.decided_at) for first in firsts]
                writer.add([each.decision for each in plan.carried], origins)
                gone = merges.names(connection, dataset_id, plan.column).keys()
                open_ = [each for each in plan.merges if gone.isdisjoint(each[:2])]
                merges.add(connection, dataset_id, plan.column, open_, change_id)
    counts = Counter(reason for plan in plans for reason in plan.left.values())
    left = [
        LeftOut(code=code, rows=counts[code], message=message.format(listed([*choices], 5)))
        for code, message in _REASONS.items()
        if counts[code]
    ]
    return Change(id=change_id, rows=sum(len(plan.carried) for plan in plans), left=left), choices


def _pair_columns(
    connection: Connection, old: Record, new: Record, asked: CarryOver
) -> list[tuple[ReviewedColumn, ReviewedColumn | None, dict[int, Record]]]:
    """Each decided column of the old file, its counterpart, and its decisions by row."""
    one = asked.column is not None or asked.to_column is not None
    decided = []
    columns = [*decided_columns(connection, old.id), *merges.columns(connection, old.id)]
    for name in [asked.column] if one else dict.fromkeys(columns):
        source = reviewed_column(connection, old, name)
        query = select(decisions).where(current_on_column(old.id, source.name))
        earlier = {record.row: record for record in connection.execute(query)}
        if earlier or merges.names(connection, old.id, source.name):
            decided.append((source, earlier))
    pairs = []
    for source, earlier in decided:
        target = None
        # Among several columns, a guess might put one's decisions on another.
        if source.name in new.columns or len(decided) == 1:
            like = specs.mapping_like(source.mapping, new)
            target = reviewed_column(connection, new, asked.to_column or like.label)
            if target.job_id is None and target.name == like.label:
                target = ReviewedColumn(like)
            specs.check_same_shape(source.mapping, target.mapping.text, new)
        pairs.append((source, target, earlier))
    return pairs


def _precedents(
    scope: Scope,
    old: Record,
    column: ReviewedColumn,
    earlier: dict[int, Record],
    renamed: dict[str, str],
) -> dict[tuple[str, ...], list[_Precedent]]:
    names = {_key(before): after for before, after in renamed.items()}
    precedents = defaultdict(list)
    for row in _rows(scope, old, column, names):
        if (decision := earlier.get(row.number)) is not None:
            label = _renamed(stored_label(decision), names)
            right = row.given if decision.action == "keep" and label is None else label
            precedents[row.texts].append(_Precedent(row, decision, right))
    return precedents


def _follow(
    plan: _ColumnPlan, precedents: list[_Precedent], row: _Row, allowed: AllowedLabels | None
) -> None:
    """Takes what a person said was the right label, and not what they did to the label they saw.

    A row is often dropped for its label, or for being a second copy, so a drop passes only to the
    very same copy. A right label holds for every copy, unless the copies were given several.
    """
    same_copy = [each for each in precedents if each.seen.copy == row.copy]
    if same_copy and same_copy[0].decision.action == "drop":
        drop = RowDecision(row.number, "drop", None, same_copy[0].decision.in_bulk)
        return plan.carried.append(_Carried(drop, same_copy))
    plan.leave([each for each in same_copy or precedents if each.right is None], "label_changed")
    answers = [each for each in same_copy or precedents if each.right is not None]
    if len({_key(each.right) for each in answers}) != 1:
        return plan.leave(answers, "copies_disagree")
    answers.sort(key=lambda each: each.decision.in_bulk)
    right, in_bulk = answers[0].right, answers[0].decision.in_bulk
    if allowed is None:
        return plan.leave(answers, "other_scale")
    decision = RowDecision(row.number, "keep", None, in_bulk)
    if right is not None and _key(right) != _key(row.given):
        try:
            label = allowed.kind.parse(right, allowed.bounds)
        except InputError as error:
            if error.code != "unknown_class":
                return plan.leave(answers, "other_scale")
            known = set(map(_key, allowed.kind.class_names))
            parts = right if isinstance(right, tuple) else [label_text(right)]
            plan.unknown_classes.update(name for name in parts if _key(name) not in known)
            return plan.leave(answers, "unknown_class")
        decision = RowDecision(row.number, "relabel", label, in_bulk)
    return plan.carried.append(_Carried(decision, answers))


def _with_majority(carried: _Carried, given: dict[int, Label | None]) -> _Carried:
    """A crowd's `keep` is stored with the label that it keeps."""
    decision = carried.decision
    if decision.action != "keep":
        return carried
    return carried._replace(decision=decision._replace(label=given[decision.row]))


def _merges(
    earlier: list[ClassMerge], allowed: AllowedLabels, renamed: dict[str, str]
) -> list[tuple[str, str, str]]:
    names = {_key(before): after for before, after in renamed.items()}
    spelt = {_key(name): name for name in allowed.kind.class_names}
    carried = []
    for each in earlier:
        merged, into = (spelt.get(_key(_renamed(n, names))) for n in (each.merged, each.into))
        if merged and into and merged != into:
            carried.append((merged, into, each.by))
    return carried


def _rescaled(old: AllowedLabels, new: AllowedLabels) -> bool:
    if old.bounds is None or new.bounds is None:
        return False
    narrow, wide = sorted(high - low for low, high in (old.bounds, new.bounds))
    return wide > _RESCALED * narrow


def _key(label: Label | None) -> str | None:
    if isinstance(label, tuple):
        return label_text(tuple(sorted(set(map(files.label_key, label)))))
    return None if label is None else files.label_key(str(label))


def _renamed(label: Label | None, names: dict[str | None, str]) -> Label | None:
    if isinstance(label, tuple):
        return tuple(names.get(_key(name), name) for name in label)
    return names.get(_key(label), label)


def _rows(
    scope: Scope, dataset: Record, column: ReviewedColumn, renamed: dict[str | None, str]
) -> Iterator[_Row]:
    kind, text = allowed_labels(scope, dataset, column).kind, column.mapping.text or []
    mapping = Mapping(text=text, label=column.name, task=column.mapping.task)
    if column.mapping.is_crowd:
        roles = column.mapping.model_dump(include={"item", "rater", "votes"})
        mapping = mapping.model_copy(update=roles)
    assert mapping.task is not None
    # Read like this, a column is not refused for having labels that no job could check.
    like = Examples(mapping.task, [tuple(text)], np.empty(0), kind.class_names)
    with datasets.opened(scope.backend, dataset) as table:
        read = files.read_examples(table, mapping, scope.settings, like=like)
    examples, copies = read.examples, Counter[object]()
    for number, texts, label in zip(
        read.rows.tolist(), examples.texts, examples.labels, strict=True
    ):
        given = _renamed(examples.label(label), renamed)
        key = _key(given)
        yield _Row(number, texts, given, (key, copies[texts, key]))
        copies[texts, key] += 1
