"""What people's decisions mean for the labels that a method or a verdict sees.

A job's child process imports this, so it must not import the database.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from labelsieve import files
from labelsieve.arrays import Bools, Floats
from labelsieve.schemas.common import Label
from labelsieve.schemas.decisions import RowDecision
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.tables import Mapping


def apply_decisions(read: files.LabelledRows, decisions: Sequence[RowDecision]) -> Examples:
    """A row that a person kept or relabelled becomes verified, and a dropped one loses its label.

    A decision in bulk changes the label but verifies nothing: it may only be the model's own
    suggestion, accepted unseen.
    """
    examples = read.examples
    if not decisions:
        return examples
    labels = examples.labels.copy()
    verified = (
        np.full(len(labels), np.nan) if examples.verified is None else examples.verified.copy()
    )
    positions = {row: position for position, row in enumerate(read.rows.tolist())}
    kind = examples.kind
    for decision in decisions:
        position = positions.get(decision.row)
        if position is None or (decision.in_bulk and decision.action == "keep"):
            continue
        if decision.label is None:
            right = labels[position] if decision.action == "keep" else math.nan
        else:
            right = kind.number(decision.label)
        if decision.in_bulk or math.isnan(right):
            labels[position], verified[position] = right, math.nan
        else:
            verified[position] = right
    return replace(examples, labels=labels, verified=verified)


def examples_for_refining(
    read: files.LabelledRows, decisions: Sequence[RowDecision], mapping: Mapping | None
) -> Examples:
    """Leaves out decisions in bulk, which would teach the detector its own guesses.

    With the rows' `mapping`, it refuses them if too few are left to learn from.
    """
    single = _made_singly(decisions)
    examples = apply_decisions(read, single)
    if single and mapping:
        files.check_labels(examples, mapping)
    return examples


def renamed(label: Label | None, names: dict[str, str]) -> Label | None:
    """The label, with each of its classes under its new name if it has one."""
    if isinstance(label, tuple):
        return tuple(dict.fromkeys(names.get(name, name) for name in label))
    return names.get(label, label) if isinstance(label, str) else label


def in_turn(merges: Sequence[dict[str, str]]) -> dict[str, str]:
    """The class that each has become after all of `merges`, the oldest first."""
    final: dict[str, str] = {}
    for merged in merges:
        final = merged | {name: merged.get(into, into) for name, into in final.items()}
    return {name: into for name, into in final.items() if name != into}


def merged_numbers(examples: Examples, merged: dict[str, str], numbers: Floats) -> Floats:
    """Takes and gives labels that are numbered as those of `examples` are."""
    distinct, places = np.unique(numbers, return_inverse=True)
    for place, number in enumerate(distinct):
        with suppress(IndexError):  # A gold label may have a class that no row is given.
            if (label := renamed(examples.label(number), merged)) is not None:
                distinct[place] = examples.kind.number(label)
    return np.asarray(distinct[places].reshape(numbers.shape))


def with_merged_classes(examples: Examples, merged: dict[str, str]) -> Examples:
    """A merged class keeps its number, and has no rows."""
    if not merged:
        return examples
    after = partial(merged_numbers, examples, merged)
    verified, opinions, ratings = examples.verified, examples.opinions, examples.ratings
    return replace(
        examples,
        labels=after(examples.labels),
        verified=None if verified is None else after(verified),
        opinions=None if opinions is None else after(opinions),
        ratings=ratings and replace(ratings, labels=after(ratings.labels)),
    )


def decisions_for_verdict(
    decisions: Sequence[RowDecision], *, has_test_set: bool
) -> Sequence[RowDecision]:
    """Decisions in bulk count only against a separate test set.

    They follow the job's findings, which drew on the labels of the rows that would be held out.
    """
    return decisions if has_test_set else _made_singly(decisions)


def decided_labels(
    read: files.LabelledRows, decisions: Sequence[RowDecision]
) -> tuple[Bools, Floats]:
    """Which examples are decided, and the label that an export gives each: NaN if it is dropped.

    The file's `verified` column plays no part, because it is no decision.
    """
    unverified = replace(read, examples=replace(read.examples, verified=None))
    after = apply_decisions(unverified, decisions)
    if after.verified is None:
        return np.zeros(len(after), bool), np.full(len(after), np.nan)
    labels = np.where(np.isnan(after.verified), after.labels, after.verified)
    return np.isin(read.rows, [decision.row for decision in decisions]), labels


def _made_singly(decisions: Sequence[RowDecision]) -> list[RowDecision]:
    return [decision for decision in decisions if not decision.in_bulk]
