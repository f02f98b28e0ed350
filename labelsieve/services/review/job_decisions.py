"""The decisions that a refinement or a verdict rests on, and what has become of them since.

Such a job is given the decisions that stood when it first started, on every attempt. The record
keeps the time of each entry, so the same ones can be read again later.
"""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, and_, select, true

from labelsieve.db.tables import decisions
from labelsieve.schemas.common import Notice
from labelsieve.schemas.decisions import RefinePlan, RowDecision
from labelsieve.services.access.records import Record
from labelsieve.services.review import merges
from labelsieve.services.review.decision_log import RECORDED_AT, newest_decisions, on_column

CHANGED = "decisions_changed"
"""The code of the warning."""


def given_to(connection: Connection, job: Record) -> list[RowDecision]:
    if job.kind not in ("refine", "verdict"):
        return []
    return list(newest_decisions(connection, _at_start(job)).values())


def learnt_by(connection: Connection, job: Record) -> dict[int, RowDecision]:
    """The decisions that a refined job took as verified labels. Other jobs took none."""
    if job.kind != "refine":
        return {}
    return _singles(newest_decisions(connection, _at_start(job) & _looked_at(job)))


def withdrawn_rows(connection: Connection, job: Record) -> Collection[int]:
    """The undecided rows whose findings only repeat a decision that no longer stands."""
    if job.kind != "refine":
        return ()
    then, now = _then_and_now(connection, job, _looked_at(job))
    return _singles(then).keys() - now.keys()


def changed_warning(connection: Connection, job: Record) -> Notice | None:
    """Says so if a finished job rests on decisions that have changed since it ran."""
    if job.state != "succeeded":
        return None
    if job.kind == "refine":
        then, now = _then_and_now(connection, job, _looked_at(job))
        # Decisions on other rows are the review going on, and take nothing from what was learnt.
        changed = sum(_differ(old, now.get(row)) for row, old in _singles(then).items())
        if merged := RefinePlan.model_validate(job.request or {}).merged:
            names = merges.names(connection, job.dataset_id, job.spec["mapping"]["label"])
            changed += sum(names.get(old) != names.get(new, new) for old, new in merged.items())
        message = (
            f"Of the decisions that this job learnt from, {changed:,} "
            f"{'has' if changed == 1 else 'have'} since been withdrawn or replaced. Exports follow "
            "the decisions as they are now, but the other rows were ranked by the old ones. "
            "Refine again."
        )
    elif job.kind == "verdict":
        then, now = _then_and_now(connection, job, true())
        changed = sum(_differ(then.get(row), now.get(row)) for row in then.keys() | now.keys())
        what = "1 row" if changed == 1 else f"{changed:,} rows"
        names = merges.names(connection, job.dataset_id, job.spec["mapping"]["label"])
        if not changed and names != (job.request or {}).get("merged", {}):
            changed, what = 1, "which classes are merged"
        message = (
            f"The decisions have changed on {what} since this verdict ran, so it is about an "
            "earlier state of the cleaned file. Ask for a new one."
        )
    else:
        return None
    return Notice(code=CHANGED, message=message) if changed else None


def _then_and_now(
    connection: Connection, job: Record, among: ColumnElement[bool]
) -> tuple[dict[int, RowDecision], dict[int, RowDecision]]:
    """Of the rows whose record has grown since the job started."""
    since = (job.started_at < RECORDED_AT) | (decisions.c.undone_at > job.started_at)
    touched = _rows_with(job, since) & among
    return (
        newest_decisions(connection, _at_start(job) & touched),
        newest_decisions(connection, _own(job) & (decisions.c.stands == true()) & touched),
    )


def _own(job: Record) -> ColumnElement[bool]:
    return on_column(job.dataset_id, job.spec["mapping"]["label"])


def _at_start(job: Record) -> ColumnElement[bool]:
    live = decisions.c.undone_at.is_(None) | (decisions.c.undone_at > job.started_at)
    return and_(_own(job), job.started_at >= RECORDED_AT, live)


def _looked_at(job: Record) -> ColumnElement[bool]:
    return _rows_with(job, ~decisions.c.in_bulk)


def _rows_with(job: Record, entry: ColumnElement[bool]) -> ColumnElement[bool]:
    return decisions.c.row.in_(select(decisions.c.row).where(_own(job), entry).correlate(None))


def _singles(by_row: dict[int, RowDecision]) -> dict[int, RowDecision]:
    return {row: decision for row, decision in by_row.items() if not decision.in_bulk}


def _differ(first: RowDecision | None, second: RowDecision | None) -> bool:
    if first is None or second is None:
        return first is not second
    return (first.action, first.label) != (second.action, second.label)
