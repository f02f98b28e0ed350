"""Issues, raters and a test set's rows as they pass from a job's process to the database.

They travel in files beside the findings' file. A job's child process imports this, so it must not
import the database.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from labelsieve.arrays import Ints
from labelsieve.checks.results import FoundIssue
from labelsieve.schemas.issues import IssueKind

KINDS: tuple[IssueKind, ...] = get_args(IssueKind)
BITS: dict[IssueKind, int] = {"duplicate": 1, "leak": 2, "outlier": 4, "junk": 8}
"""A finding's `issues` is the sum of these. They are stored, so they never change."""
MOST_RELATED = 5


class IssueRecord(NamedTuple):
    """The fields are columns of the issues table, by name."""

    row: int
    in_test_set: bool
    kind: IssueKind
    score: float
    reason: str
    group: int | None
    group_rows: int | None
    leads: bool
    """No issue of the same kind and group comes before it."""
    earlier_job_id: str | None = None
    """Set if `row` is that job's. Such a record is no issue, only an issue's related row."""


def kinds_in(bits: int | None) -> list[IssueKind]:
    return [kind for kind, bit in BITS.items() if bits & bit] if bits else []


def bits_of_examples(issues: Sequence[FoundIssue], count: int) -> Ints:
    bits = np.zeros(count, np.int64)
    for issue in issues:
        bits[issue.example] |= BITS[issue.kind]
    return bits


def in_listed_order(issues: Sequence[FoundIssue], rows: Ints, own: int) -> Iterator[IssueRecord]:
    """By kind, and then the plainest first, with the rows of a group together.

    `rows` has each example's data row. The examples from `own` on are a separate test set's.
    """
    sizes = Counter(issue.group for issue in issues if issue.kind != "leak")
    sets: dict[tuple[IssueKind, int], list[FoundIssue]] = defaultdict(list)
    for issue in issues:
        sets[issue.kind, -1 - issue.example if issue.group is None else issue.group].append(issue)

    def place(members: list[FoundIssue]) -> tuple[int, float, int]:
        return KINDS.index(members[0].kind), -max(each.score for each in members), -len(members)

    for members in sorted(sets.values(), key=place):
        members.sort(key=lambda each: each.example != each.group)
        for each in members:
            yield IssueRecord(
                row=int(rows[each.example]),
                in_test_set=bool(each.example >= own),
                kind=each.kind,
                score=float(each.score),
                reason=each.reason,
                group=None if each.group is None else int(each.group),
                group_rows=None if each.group is None else sizes[each.group],
                leads=each is members[0],
            )


def with_earlier_copies(
    records: Iterable[IssueRecord],
    copies: Mapping[int, Sequence[int]],
    place: Callable[[int], tuple[str, int]],
) -> Iterator[IssueRecord]:
    """Puts a few of a group's earlier rows before its new ones. `place` gives a job and a row."""
    for record in records:
        earlier = () if record.group is None else copies.get(record.group, ())
        if earlier and record.kind == "duplicate" and record.leads:
            for job_id, row in map(place, earlier[:MOST_RELATED]):
                yield record._replace(row=row, leads=False, earlier_job_id=job_id)
        yield record._replace(group_rows=record.group_rows and record.group_rows + len(earlier))


def write_beside(findings: Path, table: str, records: Iterable[Sequence[Any]]) -> None:
    with findings.with_stem(table).open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record, allow_nan=False) + "\n" for record in records)


def read_beside(findings: Path, table: str) -> Iterator[list[Any]]:
    """Nothing, if the job wrote no such file."""
    if (path := findings.with_stem(table)).exists():
        with path.open(encoding="utf-8") as lines:
            yield from map(json.loads, lines)
