"""The questions to ask before deleting. They are fetched at the click, so that they count what a
colleague has done since the page was loaded."""

from functools import partial

from fastapi import APIRouter

from labelsieve.api.dependencies import Caller
from labelsieve.schemas.jobs import JobQuery
from labelsieve.sentences import deleting
from labelsieve.services.datasets import datasets
from labelsieve.services.jobs import jobs
from labelsieve.services.review import audits
from labelsieve.web.review_status import if_any
from labelsieve.web.wording import job_name

router = APIRouter()

_MOST = 10_000


@router.get("/datasets/{dataset_id}/deleting")
def ask_about_dataset(caller: Caller, dataset_id: str) -> str:
    dataset = datasets.get(caller, dataset_id)
    lost = deleting.lost_with_dataset(dataset)
    return " ".join([f"Delete {dataset.name}?", *lost, "This cannot be undone."])


@router.get("/jobs/{job_id}/deleting")
def ask_about_job(caller: Caller, job_id: str) -> str:
    job = jobs.get(caller, job_id)
    related = [
        *jobs.page(caller, JobQuery(dataset_id=job.spec.dataset_id, limit=_MOST)).data,
        *jobs.page(caller, JobQuery(state="queued", limit=_MOST)).data,
    ]
    lost = deleting.lost_with_job(job, related, partial(if_any, audits.get, caller))
    question = f"Delete the job {job_name(job)} with its findings and model?"
    return " ".join([question, *lost, "The dataset and the decisions stay."])
