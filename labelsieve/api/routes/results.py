"""What a job that has succeeded gives: findings, issues, raters, the cleaned file, its model."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from labelsieve.api.dependencies import Caller, IdempotencyKey, RowNumber
from labelsieve.api.responses import FILE_RESPONSE, accepted, attachment
from labelsieve.schemas.common import Page, Paging
from labelsieve.schemas.crowds import Rater, RaterQuery
from labelsieve.schemas.findings import (
    DatasetMap,
    DroppedRow,
    DropQuery,
    ExportOptions,
    Finding,
    FindingQuery,
    MapQuery,
)
from labelsieve.schemas.issue_rows import DoubtedTestRow, Issue, IssueQuery
from labelsieve.schemas.jobs import Job, PredictionRequest
from labelsieve.services.jobs import (
    dataset_map,
    drops,
    exports,
    findings,
    follow_ups,
    issues,
    raters,
)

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


@router.get("/issues")
def list_issues(caller: Caller, job_id: str, asked: Annotated[IssueQuery, Query()]) -> Page[Issue]:
    """Copies, leaks, outliers and junk: the plainest of each kind first, and a group together."""
    return issues.page(caller, job_id, asked)


@router.get("/test-rows")
def list_doubted_test_rows(
    caller: Caller, job_id: str, paging: Annotated[Paging, Query()]
) -> Page[DoubtedTestRow]:
    """The flagged rows of the job's separate test set, most suspect first."""
    return issues.doubted_test_rows(caller, job_id, paging)


@router.get("/raters")
def list_raters(caller: Caller, job_id: str, asked: Annotated[RaterQuery, Query()]) -> Page[Rater]:
    """A crowd's raters, those who most need looking at first. Any other job has none."""
    return raters.page(caller, job_id, asked)


@router.get("/map")
def get_map(caller: Caller, job_id: str, asked: Annotated[MapQuery, Query()]) -> DatasetMap:
    """The rows as points that lie close where their texts are alike. Many are sampled."""
    return dataset_map.points(caller, job_id, asked)


@router.get("/dropped")
def list_dropped_rows(
    caller: Caller, job_id: str, asked: Annotated[DropQuery, Query()]
) -> Page[DroppedRow]:
    """The rows that an export with this `strategy` and `drop` leaves out, each with its reason."""
    return drops.page(caller, job_id, asked)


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
