"""The audit of a job."""

from fastapi import APIRouter, Request, Response

from labelsieve.api.dependencies import Caller
from labelsieve.services.review import audits
from labelsieve.web.job_view import view_with_findings
from labelsieve.web.rendering import page
from labelsieve.web.review_status import if_any

router = APIRouter(prefix="/jobs/{job_id}")


@router.get("/audit")
def show_audit(
    request: Request, caller: Caller, job_id: str, after: int | None = None, row: int | None = None
) -> Response:
    """Shows `row`, or the next open row `after` that one. After the last come the estimates."""
    job_view = view_with_findings(caller, job_id, checked=True)
    audit = if_any(audits.get, caller, job_id)
    rows = audit.rows if audit else []
    start = next((i + 1 for i, each in enumerate(rows) if each.row == after), 0)
    unanswered = (each for each in rows[start:] if each.decision is None)
    return page(
        request,
        "audit.html",
        job_view=job_view,
        audit=audit,
        current=next((each for each in rows if each.row == row), None) or next(unanswered, None),
        previous=rows[start - 1] if start and row is None else None,
    )
