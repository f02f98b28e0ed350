"""A job's verdicts. Each has a page of its own, under the id of the job that worked it out."""

from fastapi import APIRouter, Request, Response

from labelsieve.api.dependencies import Caller
from labelsieve.schemas.common import Paging
from labelsieve.services.jobs import history, jobs
from labelsieve.services.review import verdicts
from labelsieve.web import wording
from labelsieve.web.job_view import view_with_findings
from labelsieve.web.rendering import asked, page

router = APIRouter()


@router.get("/jobs/{job_id}/verdict")
def show_verdict(request: Request, caller: Caller, job_id: str) -> Response:
    """Of a judged job: the newest try, and the newest answer. Of a verdict: that one alone."""
    own = verdicts.get(caller, job_id) if jobs.get(caller, job_id).kind == "verdict" else None
    judged_id = own.job_id if own else job_id
    job_view = view_with_findings(caller, judged_id, checked=True)
    listed = verdicts.page(caller, judged_id, asked(request, Paging, limit=20))
    tried = own or next(iter(verdicts.page(caller, judged_id, Paging(limit=1)).data), None)
    others = history.dataset_entries(caller)
    others.pop(job_view.job.spec.dataset_id, None)
    return page(
        request,
        "verdict.html",
        job_view=job_view,
        tried=tried,
        stopping=tried and history.is_stopping(caller, tried.id),
        verdict=(own if own.answer else None) if own else verdicts.newest_answered(caller, job_id),
        listed=listed,
        others={id_: wording.dataset_name(entry) for id_, entry in others.items()},
        columns={id_: entry.columns for id_, entry in others.items()},
    )
