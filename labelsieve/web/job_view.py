"""The job that a page is about, with what all of its pages show."""

from dataclasses import dataclass

from labelsieve.schemas.decisions import ClassMerge
from labelsieve.schemas.jobs import Job
from labelsieve.schemas.summary import Summary
from labelsieve.services.access.records import find_cleaning_job, find_job_with_findings
from labelsieve.services.jobs import jobs, specs
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review import browsing, merges


@dataclass(frozen=True)
class JobView:
    job: Job
    dataset_name: str

    @property
    def url(self) -> str:
        return f"/jobs/{self.job.id}"

    @property
    def summary(self) -> Summary:
        """Only of a job that has findings."""
        assert self.job.summary is not None
        return self.job.summary

    @property
    def strategies(self) -> tuple[str, ...]:
        return specs.strategies_for(self.job.spec.mapping)


def view_of(scope: Scope, job_id: str) -> JobView:
    job = jobs.get(scope, job_id)
    names = browsing.dataset_names(scope, [job.spec.dataset_id])
    return JobView(job, names.get(job.spec.dataset_id, "A deleted dataset"))


def view_with_findings(scope: Scope, job_id: str, *, checked: bool = False) -> JobView:
    """With `checked`, a job of predictions is refused too: it has checked no labels."""
    with scope.db.read() as connection:
        (find_cleaning_job if checked else find_job_with_findings)(connection, scope, job_id)
    return view_of(scope, job_id)


def merges_of(scope: Scope, job_view: JobView) -> list[ClassMerge]:
    """Those that stand on the job's label column."""
    spec = job_view.job.spec
    return merges.standing(scope, spec.dataset_id, spec.mapping.label)
