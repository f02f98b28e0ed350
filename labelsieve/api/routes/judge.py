"""The language model that gives second opinions."""

from fastapi import APIRouter

from labelsieve.api.dependencies import Caller
from labelsieve.schemas.opinions import JudgeOffer
from labelsieve.schemas.spec import JobSpec
from labelsieve.services.jobs import specs

router = APIRouter(prefix="/v1/judge", tags=["jobs"])


@router.post("/offer")
def get_judge_offer(caller: Caller, spec: JobSpec) -> JudgeOffer:
    """Where a job with this spec would send its rows, and at what cost. Nothing is sent."""
    return specs.judge_offer(caller, spec)
