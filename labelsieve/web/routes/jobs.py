"""Jobs: the list, one while it runs and once it has results, a comparison, and the downloads."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from labelsieve.api.dependencies import Caller
from labelsieve.api.responses import attachment
from labelsieve.schemas.findings import ExportOptions
from labelsieve.schemas.jobs import JobQuery
from labelsieve.services.datasets import datasets
from labelsieve.services.jobs import exports, follow_ups, history, jobs, metrics, workers
from labelsieve.services.review import browsing
from labelsieve.web import wording
from labelsieve.web.confusion_grid import grid_of
from labelsieve.web.grounds import grounds_of
from labelsieve.web.job_view import merges_of, view_of
from labelsieve.web.rendering import asked, page
from labelsieve.web.report import report
from labelsieve.web.review_status import status_of

router = APIRouter()

_LISTED = 50
_MOST_COMPARED = 6
"""There are this many colours to tell them apart by."""


@router.get("/jobs")
def show_jobs(request: Request, caller: Caller) -> Response:
    listed = jobs.page(caller, asked(request, JobQuery, limit=_LISTED))
    names = browsing.dataset_names(caller, (job.spec.dataset_id for job in listed.data))
    has_workers = bool(workers.alive(caller.backend))
    return page(request, "jobs.html", listed=listed, names=names, has_workers=has_workers)


@router.get("/jobs/{job_id}")
def show_job(request: Request, caller: Caller, job_id: str) -> Response:
    job_view = view_of(caller, job_id)
    job = job_view.job
    if job.kind == "verdict":
        return RedirectResponse(f"/jobs/{job.id}/verdict", 303)
    grounds = grounds_of(caller, job)
    if job.summary is None:
        stopping = history.is_stopping(caller, job_id)
        return page(request, "running.html", job_view=job_view, grounds=grounds, stopping=stopping)
    if job.kind == "predictions":
        return page(
            request, "predictions.html", job_view=job_view, grounds=grounds, options=ExportOptions()
        )
    series = metrics.get(caller, job_id)
    entries = history.dataset_entries(caller)
    return page(
        request,
        "results.html",
        job_view=job_view,
        grounds=grounds,
        review_status=status_of(caller, job),
        grid=grid_of(job.summary),
        merges=merges_of(caller, job_view),
        options=ExportOptions(),
        has_curves=len(series.steps) > 1 or len(series.epochs) > 1,
        datasets={id_: wording.dataset_name(entry) for id_, entry in entries.items()},
    )


@router.get("/datasets/{dataset_id}/compare")
def compare_jobs(
    request: Request,
    caller: Caller,
    dataset_id: str,
    ticked: Annotated[list[str] | None, Query(alias="job")] = None,
) -> Response:
    """Until some are ticked, the newest jobs are compared."""
    listed = history.newest_jobs(caller, history.CHECKS, _LISTED, dataset_id=dataset_id)
    checks = [jobs.get(caller, job.id) for job in listed if not job.error]  # With their audits.
    ids = [id_ for job in checks for id_ in job.spec.other_datasets.values()]
    return page(
        request,
        "compare.html",
        dataset=datasets.get(caller, dataset_id),
        checks=checks,
        datasets=history.dataset_entries(caller, ids),
        compared=[job for job in checks if not ticked or job.id in ticked][:_MOST_COMPARED],
        most=_MOST_COMPARED,
    )


# The API has the next two as well, but a link to it would show a person its errors as JSON.
@router.get("/jobs/{job_id}/export")
def download_cleaned_file(request: Request, caller: Caller, job_id: str) -> Response:
    return attachment(exports.export(caller, job_id, asked(request, ExportOptions)))


@router.get("/jobs/{job_id}/model")
def download_model(caller: Caller, job_id: str) -> Response:
    return attachment(follow_ups.model(caller, job_id))


@router.get("/jobs/{job_id}/report")
def download_report(caller: Caller, job_id: str) -> Response:
    return attachment(report(caller, job_id))
