"""The verdict: whether cleaning helped a model."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from labelsieve.api.dependencies import Caller, IdempotencyKey
from labelsieve.schemas.common import Page, Paging
from labelsieve.schemas.verdicts import Verdict, VerdictRequest
from labelsieve.services.review import verdicts

router = APIRouter(prefix="/v1", tags=["review"])


@router.post("/jobs/{job_id}/verdict", status_code=202)
def request_verdict(
    caller: Caller,
    job_id: str,
    response: Response,
    asked: VerdictRequest | None = None,
    idempotency_key: IdempotencyKey = None,
) -> Verdict:
    """Starts a job that trains one model on the raw and the cleaned rows, and compares them."""
    verdict = verdicts.request(caller, job_id, asked or VerdictRequest(), idempotency_key)
    response.headers["Location"] = f"/v1/jobs/{verdict.id}/verdict"
    return verdict


@router.get("/jobs/{job_id}/verdict")
def get_verdict(caller: Caller, job_id: str) -> Verdict:
    """The job's newest verdict. For an earlier one, put the verdict's own `id` in the path."""
    return verdicts.get(caller, job_id)


@router.get("/jobs/{job_id}/verdicts")
def list_verdicts(caller: Caller, job_id: str, paging: Annotated[Paging, Query()]) -> Page[Verdict]:
    """Every verdict that was asked for on the job, newest first."""
    return verdicts.page(caller, job_id, paging)
