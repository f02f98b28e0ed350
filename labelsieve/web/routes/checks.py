"""The audit of a job."""

from fastapi import APIRouter, Request, Response

from labelsieve.api.dependencies import Caller
from labelsieve.services.review import audits, browsing
from labelsieve.web.job_view import merges_of, view_with_findings
from labelsieve.web.open_rows import Reviewer
from labelsieve.web.rendering import page
from labelsieve.web.review_status import if_any

router = APIRouter(prefix="/jobs/{job_id}")


@router.get("/audit")
def show_audit(
    request: Request,
    caller: Caller,
    job_id: str,
    after: int | None = None,
    row: int | None = None,
    back: bool = False,
) -> Response:
    """Shows `row`, with `back` the one before it, or the next open row `after` that one.

    After the last come the estimates.
    """
    job_view = view_with_findings(caller, job_id, checked=True)
    reviewer = Reviewer(request, caller, job_view.job.spec.dataset_id)
    audit = if_any(audits.get, caller, job_id)
    rows = audit.rows if audit else []
    positions = {each.row: position for position, each in enumerate(rows)}
    start = positions[after] + 1 if after is not None and after in positions else 0
    if row is not None and row in positions:
        wanted = [rows[max(positions[row] - back, 0)].row]
    else:
        wanted = [each.row for each in rows[start:] if each.decision is None]
    taken = reviewer.take(wanted)
    current = rows[positions[wanted[0] if taken is None else taken]] if wanted else None
    # A decision in bulk is no answer, but it is what an answer would replace.
    found = browsing.findings_of(caller, job_id, [current.row] if current else [])
    shown = page(
        request,
        "audit.html",
        job_view=job_view,
        audit=audit,
        merges=merges_of(caller, job_view),
        current=current,
        in_order=current is not None and all(r.decision for r in rows[: positions[current.row]]),
        standing=found[0].decision if found else None,
        previous=rows[start - 1] if start and row is None else None,
    )
    return reviewer.remembered(shown)
