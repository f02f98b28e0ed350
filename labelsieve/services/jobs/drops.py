"""The rows that an export leaves out, and why."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from sqlalchemy import Connection, false, select, true

from labelsieve.db.tables import findings as findings_table
from labelsieve.db.tables import issues as issues_table
from labelsieve.errors import InputError
from labelsieve.schemas.common import Label, Page
from labelsieve.schemas.findings import DropCause, DropOptions, DroppedRow, DropQuery
from labelsieve.schemas.issues import IssueKind
from labelsieve.services.access.records import Record, find_job_with_findings
from labelsieve.services.jobs import findings, issues
from labelsieve.services.jobs.finding_records import BRIEF_FIELDS, FindingRecord, label_of
from labelsieve.services.jobs.outcomes import ExportRules
from labelsieve.services.platform.backend import Scope

_BRIEF = [findings_table.c[name] for name in BRIEF_FIELDS]


class Drop(NamedTuple):
    cause: DropCause
    reason: str


class _Copy(NamedTuple):
    row: int
    label: Label | None
    """As the export would write it."""
    vouched_for: bool


def page(scope: Scope, job_id: str, asked: DropQuery) -> Page[DroppedRow]:
    """In the order of the file."""
    if asked.after is not None and not (asked.after.isdecimal() and len(asked.after) < 10):
        raise InputError("invalid_cursor", "`after` must be the `next` of an earlier page.")
    after = -1 if asked.after is None else int(asked.after)
    with scope.db.read() as connection:
        job = find_job_with_findings(connection, scope, job_id)
        drops = _all(connection, job, asked)
        rows = sorted(drops)
        rows = rows[bisect_right(rows, after) :]
        shown, has_more = rows[: asked.limit], len(rows) > asked.limit
        found = {each.row: each for each in findings.of_rows(connection, job, shown)}
    listed = [
        DroppedRow(
            row=row,
            texts=found[row].texts if row in found else [],
            given=found[row].given if row in found else None,
            **drops[row]._asdict(),
        )
        for row in shown
    ]
    return Page(data=listed, has_more=has_more, next=str(shown[-1]) if has_more else None)


def count(scope: Scope, job_id: str, asked: DropOptions) -> dict[DropCause, int]:
    with scope.db.read() as connection:
        drops = _all(connection, find_job_with_findings(connection, scope, job_id), asked)
    return Counter(drop.cause for drop in drops.values())


def for_issues(
    connection: Connection, job: Record, rules: ExportRules, kinds: Collection[IssueKind]
) -> dict[int, Drop]:
    """Among the training rows that the export would otherwise keep.

    Of a set of copies one stays, or none if the earlier rows have one. For a leak, the training
    rows go and the held-out row stays.
    """
    if not kinds:
        return {}
    issues.check_looked_for(job)
    leaked = _leaked_groups(connection, job, rules) if "leak" in kinds else set()
    looked_at: set[IssueKind] = {"duplicate" if kind == "leak" else kind for kind in kinds}
    drops: dict[int, Drop] = {}
    groups: dict[int, list[_Copy]] = defaultdict(list)
    for issue, copy in _open_rows(connection, job, rules, looked_at):
        if issue.kind != "duplicate":
            if not copy.vouched_for:
                drops[copy.row] = Drop(issue.kind, issue.reason)
        elif issue.group in leaked and not copy.vouched_for:
            drops.setdefault(copy.row, Drop("leak", "A held-out row is a copy of it."))
        elif "duplicate" in kinds:
            groups[issue.group].append(copy)
    known = _groups_with_earlier_rows(connection, job)
    for group, members in groups.items():
        if left := [each for each in members if each.row not in drops]:
            kept = None if group in known else _one_to_keep(left)
            original = "an earlier row" if kept is None else f"row {kept}, which stays"
            drop = Drop("duplicate", f"It is a copy of {original}.")
            drops |= {each.row: drop for each in left if each.row != kept and not each.vouched_for}
    return drops


def _groups_with_earlier_rows(connection: Connection, job: Record) -> set[int]:
    """An earlier row stands in for its new copies only while it is there, and has a label."""
    found, listed = findings_table.c, issues_table.c
    same_row = (found.job_id == listed.earlier_job_id) & (found.row == listed.row)
    query = select(listed.group).join_from(issues_table, findings_table, same_row)
    return set(connection.scalars(query.where(listed.job_id == job.id, found.given.is_not(None))))


def _leaked_groups(connection: Connection, job: Record, rules: ExportRules) -> set[int]:
    """A person who drops the held-out copy has ended the leak, and the training row may stay."""
    query = select(*issues_table.c["row", "group", "in_test_set"])
    gone = {row for row, each in rules.decisions.items() if each.action == "drop"}
    leaks = connection.execute(query.filter_by(job_id=job.id, kind="leak"))
    return {each.group for each in leaks if each.in_test_set or each.row not in gone}


def _open_rows(
    connection: Connection, job: Record, rules: ExportRules, kinds: Collection[IssueKind]
) -> Iterator[tuple[Record, _Copy]]:
    same_row = (findings_table.c.job_id == job.id) & (findings_table.c.row == issues_table.c.row)
    query = select(*_BRIEF, issues_table.c.kind, issues_table.c.group, issues_table.c.reason)
    query = query.join_from(issues_table, findings_table, same_row).where(
        issues_table.c.job_id == job.id,
        issues_table.c.kind.in_(kinds),
        issues_table.c.in_test_set == false(),
        issues_table.c.earlier_job_id.is_(None),
    )
    for record in connection.execute(query):
        finding = FindingRecord(*record[: len(_BRIEF)])
        outcome = rules.outcome(finding)
        if outcome.copies and not finding.held_out:
            label = label_of(rules.kind, finding.given) if outcome.label is None else outcome.label
            decision = rules.decisions.get(finding.row)
            # To relabel rows unseen says nothing of whether they belong in the file.
            vouched = decision is not None and (not decision.in_bulk or decision.action == "keep")
            yield record, _Copy(finding.row, label, vouched)


def _one_to_keep(copies: list[_Copy]) -> int:
    """A person's choice, else the first with the label that most of them have."""
    votes = Counter[Label | None](each.label for each in copies if each.label is not None)
    return min(copies, key=lambda each: (not each.vouched_for, -votes[each.label], each.row)).row


def _all(connection: Connection, job: Record, asked: DropOptions) -> dict[int, Drop]:
    rules = ExportRules.of_job(connection, job, asked.strategy)
    drops = for_issues(connection, job, rules, asked.drop)
    if rules.discards:
        flagged = Drop("flagged", f"It is flagged, and the strategy is `{rules.strategy}`.")
        query = select(*_BRIEF).filter_by(job_id=job.id).where(findings_table.c.flagged == true())
        outcomes = (rules.outcome(FindingRecord(*each)) for each in connection.execute(query))
        drops |= {each.row: flagged for each in outcomes if not each.copies}
    decided = Drop("person", "A person decided to drop it.")
    return drops | {row: decided for row, each in rules.decisions.items() if each.action == "drop"}
