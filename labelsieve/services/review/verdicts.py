"""Asking for a verdict on a job, and reading it. A job of its own works it out."""

from labelsieve.db.tables import jobs as jobs_table
from labelsieve.errors import InputError, NotFoundError
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.summary import Summary
from labelsieve.schemas.verdicts import Verdict, VerdictPlan, VerdictRequest
from labelsieve.services.access.records import (
    Record,
    find_cleaning_job,
    find_dataset,
    find_job,
    visible_jobs,
)
from labelsieve.services.jobs import jobs, specs
from labelsieve.services.platform.backend import Scope

_FEWEST_ROWS = 50


def request(
    scope: Scope, job_id: str, asked: VerdictRequest, idempotency_key: str | None = None
) -> Verdict:
    with scope.db.read() as connection:
        parent = find_cleaning_job(connection, scope, job_id)
        spec = JobSpec.model_validate(parent.spec)
        if asked.test_dataset_id is not None:
            test = find_dataset(connection, scope, asked.test_dataset_id)
            if test.sha256 == find_dataset(connection, scope, spec.dataset_id).sha256:
                raise InputError(
                    "test_is_training_data",
                    f"{test.name} is the job's own file. Name a test set with other rows, or "
                    "none, and rows are held out.",
                )
            specs.mapping_like(spec.mapping, test)
        else:
            _check_can_hold_out(Summary.model_validate(parent.summary), spec)
    plan = VerdictPlan(**dict(asked), refined=parent.kind == "refine")
    job = jobs.enqueue(scope, jobs.NewJob(spec, "verdict", job_id, plan), idempotency_key)
    with scope.db.read() as connection:
        return _present(find_job(connection, scope, job.id))


def get(scope: Scope, job_id: str) -> Verdict:
    """The newest verdict on a job. Given the id of a verdict's own job, that verdict."""
    with scope.db.read() as connection:
        if (job := find_job(connection, scope, job_id)).kind == "verdict":
            return _present(job)
        query = visible_jobs(scope).filter_by(parent_id=job_id, kind="verdict")
        newest = connection.execute(query.order_by(jobs_table.c.id.desc()).limit(1)).first()
    if newest is None:
        raise NotFoundError("verdict_not_found", f"Job {job_id} has no verdict. Ask for one first.")
    return _present(newest)


def _check_can_hold_out(summary: Summary, spec: JobSpec) -> None:
    if summary.usable < _FEWEST_ROWS:
        reason = f"Under {_FEWEST_ROWS} labelled rows are too few to hold some out."
    elif summary.classes == 1 and spec.mapping.gold is None:
        reason = "Every pair has the same label, so held-out rows cannot tell two models apart."
    else:
        return
    raise InputError("needs_test_set", f"{reason} Give the verdict a test set.")


def _present(record: Record) -> Verdict:
    job = jobs.present(record)
    return Verdict(
        **record.result or {},
        id=job.id,
        job_id=record.parent_id,
        request=VerdictRequest.model_validate(record.request, extra="ignore"),
        state=job.state,
        progress=job.progress,
        error=job.error,
    )
