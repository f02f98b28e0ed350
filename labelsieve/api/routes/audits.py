"""The audit: a random sample that a person checks, to measure how many labels are wrong."""

from fastapi import APIRouter

from labelsieve.api.dependencies import Caller
from labelsieve.schemas.audits import Audit, AuditRequest
from labelsieve.services.review import audits

router = APIRouter(prefix="/v1", tags=["review"])


@router.post("/jobs/{job_id}/audit")
def draw_audit(caller: Caller, job_id: str, asked: AuditRequest | None = None) -> Audit:
    """Draws the sample, or extends it to `size` rows. Answer each row with a decision, in order."""
    return audits.draw(caller, job_id, asked or AuditRequest())


@router.get("/jobs/{job_id}/audit")
def get_audit(caller: Caller, job_id: str) -> Audit:
    """The sample, and the estimates from its answers so far."""
    return audits.get(caller, job_id)
