"""Submitting, reading and deleting jobs. `lifecycle` has what happens to them in between."""

import hashlib
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, func, insert

from labelsieve.db.paging import fetch_page
from labelsieve.db.tables import jobs
from labelsieve.db.types import moment, new_id, to_json
from labelsieve.errors import BusyError, ConflictError
from labelsieve.schemas.common import Notice, Page
from labelsieve.schemas.jobs import Job, JobQuery, Kind, Progress
from labelsieve.schemas.spec import JobSpec
from labelsieve.services.access.records import (
    Record,
    find_dataset,
    find_job,
    lock_workspace,
    visible_jobs,
)
from labelsieve.services.datasets import erasure, usage
from labelsieve.services.jobs import dispatch, lifecycle, queueing, specs, webhooks, workers
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review import audits, job_decisions


@dataclass(frozen=True)
class NewJob:
    """A checked job that is ready to be queued."""

    spec: JobSpec
    kind: Kind = "clean"
    parent_id: str | None = None
    request: BaseModel | None = None
    """What this kind of job takes besides its spec."""
    warnings: list[Notice] = field(default_factory=list)


def submit(scope: Scope, spec: JobSpec, idempotency_key: str | None = None) -> Job:
    with scope.db.read() as connection:
        resolved, warnings = specs.resolve(connection, scope, spec)
    return enqueue(scope, NewJob(resolved, warnings=warnings), idempotency_key)


def enqueue(scope: Scope, new: NewJob, idempotency_key: str | None = None) -> Job:
    """Commits the job and then wakes a worker. A repeated key gets the first job back."""
    # A verdict has its job's spec, but that job's receiver has not asked for the verdict.
    webhook_url = new.spec.webhook_url if new.kind == "clean" else None
    if webhook_url is not None:
        webhooks.check(scope.settings, webhook_url)
    usage.update(scope)
    with scope.db.write() as connection:
        lock_workspace(connection, scope)
        if idempotency_key and (first := _repeated(connection, scope, idempotency_key, new)):
            return _in_full(connection, scope, first)
        find_dataset(connection, scope, new.spec.dataset_id, lock=True)
        if new.parent_id is not None:
            find_job(connection, scope, new.parent_id, keep=True)
        _check_room(connection, scope)
        if new.kind in usage.WITH_MODELS:
            usage.check_room(connection, scope, 0)
        statement = insert(jobs).values(
            id=new_id("job"),
            workspace=scope.workspace,
            dataset_id=new.spec.dataset_id,
            kind=new.kind,
            parent_id=new.parent_id,
            spec=new.spec,
            request=new.request,
            warnings=new.warnings,
            idempotency_key=idempotency_key or None,
            request_digest=_digest(new),
        )
        job = connection.execute(statement.returning(jobs)).one()
        if webhook_url is not None:
            webhooks.expect(connection, job.id)
        shown = _in_full(connection, scope, job)
    dispatch.publish(scope.backend, job)
    return shown


def get(scope: Scope, job_id: str) -> Job:
    with scope.db.read() as connection:
        return _in_full(connection, scope, find_job(connection, scope, job_id))


def page(scope: Scope, asked: JobQuery) -> Page[Job]:
    with scope.db.read() as connection:
        if asked.dataset_id is not None:
            find_dataset(connection, scope, asked.dataset_id)
        wanted = asked.model_dump(include={"dataset_id", "state", "kind"}, exclude_none=True)
        query = visible_jobs(scope).filter_by(**wanted)
        shown = partial(_in_full, connection, scope, places=_places(connection, scope))
        return fetch_page(connection, query, jobs.c.id, asked, shown, newest_first=True)


def cancel(scope: Scope, job_id: str) -> Job:
    """A queued job is cancelled at once, and a running one as soon as its worker hears."""
    with scope.db.write() as connection:
        find_job(connection, scope, job_id)
        lifecycle.cancel(connection, job_id)
        job = _in_full(connection, scope, find_job(connection, scope, job_id))
    if job.state in ("succeeded", "failed"):
        raise ConflictError("job_ended", f"Job {job_id} has already {job.state}.")
    return job


def erase(scope: Scope, job_id: str) -> None:
    erasure.erase_job(scope, job_id)


def count_by_state(scope: Scope) -> dict[str, int]:
    query = visible_jobs(scope).with_only_columns(jobs.c.state, func.count())
    with scope.db.read() as connection:
        return dict(connection.execute(query.group_by(jobs.c.state)).all())


def present(job: Record) -> Job:
    progress: Any = job.progress if job.state == "running" else None
    return Job(
        id=job.id,
        kind=job.kind,
        parent_id=job.parent_id,
        state=job.state,
        spec=job.spec,
        progress=progress or Progress(stage=job.state, fraction=float(job.state == "succeeded")),
        warnings=job.warnings,
        error=job.error,
        summary=job.summary,
        attempt=job.attempt,
        created_at=moment(job.created_at),
        started_at=job.started_at and moment(job.started_at),
        finished_at=job.finished_at and moment(job.finished_at),
    )


def waiting(connection: Connection, scope: Scope, job: Record) -> Notice | None:
    """Why the job has not started. An operator runs their own jobs, and waits for no worker."""
    if job.state != "queued" or scope.operator:
        return None
    return workers.why_jobs_wait(connection, scope.settings)


def _places(connection: Connection, scope: Scope) -> dict[str, int]:
    return {} if scope.operator else queueing.places(connection)


def _in_full(
    connection: Connection, scope: Scope, record: Record, places: dict[str, int] | None = None
) -> Job:
    """With what its record lacks: its wait, its webhook, changed decisions, and its audit."""
    if places is None:
        places = _places(connection, scope) if record.state == "queued" else {}
    lacking = {
        "waiting": waiting(connection, scope, record),
        "place": places.get(record.id),
        "webhook": webhooks.delivery_of(connection, record),
    }
    job = present(record).model_copy(update=lacking)
    if changed := job_decisions.changed_warning(connection, record):
        job = job.model_copy(update={"warnings": [*job.warnings, changed]})
    if job.summary is None or (noise := audits.noise(connection, record)) is None:
        return job
    return job.model_copy(update={"summary": job.summary.model_copy(update={"noise": noise})})


def _digest(new: NewJob) -> str:
    asked = to_json([new.kind, new.parent_id, new.spec, new.request])
    return hashlib.sha256(asked.encode()).hexdigest()


def _repeated(connection: Connection, scope: Scope, key: str, new: NewJob) -> Record | None:
    first = connection.execute(visible_jobs(scope).where(jobs.c.idempotency_key == key)).first()
    if first is None or first.request_digest == _digest(new):
        return first
    # An earlier version's digest is of fewer options, so what it stored is read afresh.
    shape = type(new.request) if new.request and first.kind == new.kind else None
    request = shape.model_validate(first.request) if shape else None
    stored = NewJob(JobSpec.model_validate(first.spec), first.kind, first.parent_id, request)
    if _digest(stored) != _digest(new):
        raise ConflictError(
            "idempotency_key_reused",
            f"That Idempotency-Key made job {first.id} from another request. Use a new key.",
        )
    return first


def _check_room(connection: Connection, scope: Scope) -> None:
    queued = visible_jobs(scope).where(jobs.c.state == "queued").with_only_columns(func.count())
    limit = scope.settings.max_queued_jobs
    if connection.execute(queued).scalar_one() >= limit:
        raise BusyError(
            "queue_full",
            f"This workspace has {limit} queued jobs, the most that LABELSIEVE_MAX_QUEUED_JOBS "
            "allows. Wait for some to start, or cancel some.",
        )
