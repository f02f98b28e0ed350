"""What a job's result rests on besides its spec: datasets, decisions and the job before it."""

from contextlib import suppress
from dataclasses import dataclass

from labelsieve.errors import NotFoundError
from labelsieve.schemas.jobs import Job
from labelsieve.services.jobs import history, jobs
from labelsieve.services.jobs.history import DatasetEntry
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review import browsing


@dataclass(frozen=True)
class Grounds:
    datasets: dict[str, DatasetEntry]
    """By id. One that has been deleted is missing."""
    earlier: Job | None
    """The job that it refines, or whose model it uses, unless that has been deleted."""
    decisions: int | None
    """How many a refined job learnt from, once it has a result."""
    reference: Job | None
    """The job that its rows were checked against, unless that has been deleted."""


def grounds_of(scope: Scope, job: Job) -> Grounds:
    earlier = _unless_deleted(scope, job.parent_id or job.spec.pretrain_job_id)
    reference = _unless_deleted(scope, job.spec.reference_job_id)
    ids = [job.spec.dataset_id, *job.spec.other_datasets.values()]
    ids += [each.spec.dataset_id for each in (earlier, reference) if each]
    learnt = browsing.count_learnt(scope, job.id) if job.kind == "refine" and job.summary else None
    return Grounds(history.dataset_entries(scope, ids), earlier, learnt, reference)


def _unless_deleted(scope: Scope, job_id: str | None) -> Job | None:
    with suppress(NotFoundError):
        return jobs.get(scope, job_id) if job_id else None
    return None
