"""What a job that has succeeded gives: findings, the cleaned file, and its model."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from labelsieve.api.dependencies import Caller, IdempotencyKey, RowNumber
from labelsieve.api.responses import FILE_RESPONSE, accepted, attachment
from labelsieve.schemas.common import Page
from labelsieve.schemas.findings import ExportOptions, Finding, FindingQuery
from labelsieve.schemas.jobs import Job, PredictionRequest
from labelsieve.services.jobs import exports, findings, follow_ups

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"])


@router.get("/findings")
def list_findings(
    caller: Caller, job_id: str, asked: Annotated[FindingQuery, Query()]
) -> Page[Finding]:
    """One for each row that has text, most suspect first."""
    return findings.page(caller, job_id, asked)


@router.get("/findings/{row}")
def get_finding(caller: Caller, job_id: str, row: RowNumber) -> Finding:
    return findings.get(caller, job_id, row)


@router.get("/export", **FILE_RESPONSE)
def export_cleaned_file(
    caller: Caller, job_id: str, asked: Annotated[ExportOptions, Query()]
) -> Response:
    """The upload with the strategy and all decisions applied, and five `sieve_` columns added."""
    return attachment(exports.export(caller, job_id, asked))


@router.get("/model", **FILE_RESPONSE)
def download_model(caller: Caller, job_id: str) -> Response:
    """A ZIP archive with the weights and a manifest, which `labelsieve.load_model` opens."""
    return attachment(follow_ups.model(caller, job_id))


@router.post("/predictions", status_code=202)
def predict_labels(
    caller: Caller,
    job_id: str,
    asked: PredictionRequest,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Labels another dataset with this job's model. The new job's findings and export hold them."""
    return accepted(response, follow_ups.predict(caller, job_id, asked, idempotency_key))
