"""Asking for a verdict on a job, and reading it. A job of its own works it out."""

from functools import partial

from sqlalchemy import Connection

from labelsieve.db.paging import fetch_page
from labelsieve.db.tables import jobs as jobs_table
from labelsieve.errors import InputError, NotFoundError
from labelsieve.schemas.common import Page, Paging
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.summary import Summary
from labelsieve.schemas.verdicts import Verdict, VerdictPlan, VerdictRequest, VerdictTestSet
from labelsieve.services.access.records import (
    Query,
    Record,
    find_cleaning_job,
    find_dataset,
    find_job,
    visible_datasets,
    visible_jobs,
)
from labelsieve.services.jobs import jobs, references, specs
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review import job_decisions, merges

_FEWEST_ROWS = 50
_NEWEST = jobs_table.c.id.desc()


def request(
    scope: Scope, job_id: str, asked: VerdictRequest, idempotency_key: str | None = None
) -> Verdict:
    test_set = None
    with scope.db.read() as connection:
        parent = find_cleaning_job(connection, scope, job_id)
        spec = JobSpec.model_validate(parent.spec)
        references.check_is_there(connection, scope, spec)
        if spec.reference_job_id and parent.summary["usable"] < _FEWEST_ROWS:
            raise InputError(
                "too_few_rows",
                f"A verdict trains a model on the new rows alone, and under {_FEWEST_ROWS} are too "
                "few for that.",
            )
        if asked.test_dataset_id is None and _can_test_on(connection, scope, spec):
            asked = asked.model_copy(update={"test_dataset_id": spec.test_dataset_id})
        spec = spec.model_copy(update={"test_dataset_id": None})
        merged = merges.names(connection, spec.dataset_id, spec.mapping.label)
        if asked.test_dataset_id is not None:
            test = find_dataset(connection, scope, asked.test_dataset_id)
            specs.check_is_other_file(test, find_dataset(connection, scope, spec.dataset_id))
            read = specs.mapping_like(spec.mapping, test, asked.test_text, asked.test_label)
            test_set = VerdictTestSet(
                name=test.name, rows=test.rows, text=read.text, label=read.label
            )
        elif asked.test_text or asked.test_label:
            raise InputError(
                "unused_option", "A test set's columns were named, but no test set. Name one too."
            )
        else:
            _check_can_hold_out(Summary.model_validate(parent.summary), spec)
    plan = VerdictPlan(
        **dict(asked), refined=parent.kind == "refine", test_set=test_set, merged=merged
    )
    job = jobs.enqueue(scope, jobs.NewJob(spec, "verdict", job_id, plan), idempotency_key)
    with scope.db.read() as connection:
        return _present(connection, scope, find_job(connection, scope, job.id))


def get(scope: Scope, job_id: str) -> Verdict:
    """The newest verdict on a job. Given the id of a verdict's own job, that verdict."""
    with scope.db.read() as connection:
        if (job := find_job(connection, scope, job_id)).kind == "verdict":
            return _present(connection, scope, job)
        newest = connection.execute(_on_job(scope, job_id).order_by(_NEWEST).limit(1)).first()
        if newest is not None:
            return _present(connection, scope, newest)
    raise NotFoundError("verdict_not_found", f"Job {job_id} has no verdict. Ask for one first.")


def page(scope: Scope, job_id: str, paging: Paging) -> Page[Verdict]:
    with scope.db.read() as connection:
        find_job(connection, scope, job_id)
        query, present = _on_job(scope, job_id), partial(_present, connection, scope)
        return fetch_page(connection, query, jobs_table.c.id, paging, present, newest_first=True)


def newest_answered(scope: Scope, job_id: str) -> Verdict | None:
    """The one to show as the job's verdict, whatever became of later tries."""
    query = _on_job(scope, job_id).filter_by(state="succeeded").order_by(_NEWEST).limit(1)
    with scope.db.read() as connection:
        found = connection.execute(query).first()
        return None if found is None else _present(connection, scope, found)


def _can_test_on(connection: Connection, scope: Scope, spec: JobSpec) -> bool:
    """Whether the job has a test set of its own, that is still there and has labels."""
    test = connection.execute(visible_datasets(scope).filter_by(id=spec.test_dataset_id)).first()
    return bool(test and specs.mapping_for_part(spec.mapping, "held_out", test).label)


def _on_job(scope: Scope, job_id: str) -> Query:
    return visible_jobs(scope).filter_by(parent_id=job_id, kind="verdict")


def _check_can_hold_out(summary: Summary, spec: JobSpec) -> None:
    if summary.usable < _FEWEST_ROWS:
        reason = f"Under {_FEWEST_ROWS} labelled rows are too few to hold some out."
    elif summary.classes == 1 and spec.mapping.gold is None:
        reason = "Every pair has the same label, so held-out rows cannot tell two models apart."
    else:
        return
    raise InputError("needs_test_set", f"{reason} Give the verdict a test set.")


def _present(connection: Connection, scope: Scope, record: Record) -> Verdict:
    job = jobs.present(record)
    found = dict(record.result or {})
    if changed := job_decisions.changed_warning(connection, record):
        found["caveats"] = [*found["caveats"], changed]
    return Verdict(
        **found,
        id=job.id,
        job_id=record.parent_id,
        request=VerdictRequest.model_validate(record.request, extra="ignore"),
        state=job.state,
        progress=job.progress,
        waiting=jobs.waiting(connection, scope, record),
        error=job.error,
        test_set=record.request.get("test_set"),
        warnings=job.warnings,
        created_at=job.created_at,
        finished_at=job.finished_at,
    )
