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


def grounds_of(scope: Scope, job: Job) -> Grounds:
    earlier = None
    if earlier_id := job.parent_id or job.spec.pretrain_job_id:
        with suppress(NotFoundError):
            earlier = jobs.get(scope, earlier_id)
    ids = [job.spec.dataset_id, *job.spec.other_datasets.values()]
    ids += [earlier.spec.dataset_id] if earlier else []
    learnt = browsing.count_learnt(scope, job.id) if job.kind == "refine" and job.summary else None
    return Grounds(history.dataset_entries(scope, ids), earlier, learnt)
