"""Reviewing a job's rows, one at a time or as a table."""

from functools import partial
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import Field

from labelsieve.api.dependencies import Caller
from labelsieve.schemas.common import Page
from labelsieve.schemas.findings import Finding, FindingFilter, FindingQuery
from labelsieve.services.jobs import findings
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review import browsing
from labelsieve.web.job_view import JobView, view_with_findings
from labelsieve.web.rendering import asked, link, page

router = APIRouter(prefix="/jobs/{job_id}")

_TABLE_ROWS = 50
_SIMILAR_ROWS = 5

_Show = Literal["flagged", "unrepaired", "repairable", "all"]
_SHOWN: dict[_Show, tuple[str, dict[str, bool]]] = {
    "flagged": ("Flagged rows", {"flagged": True}),
    "unrepaired": ("Not auto-repaired", {"repairable": False}),
    "repairable": ("Safe to repair", {"repairable": True}),
    "all": ("All rows", {}),
}


class _Place(FindingQuery):
    show: _Show | None = None
    row: int | None = Field(None, ge=0, lt=2**31)
    """A row to show whether or not it passes the filter, as after an undo."""


@router.get("/review")
def show_one_row(request: Request, caller: Caller, job_id: str) -> Response:
    """Goes down the undecided rows that pass the filter, and then round to those skipped."""
    job_view = view_with_findings(caller, job_id, checked=True)
    place = _place(request, job_view, undecided=None, limit=1)
    queue = place.model_copy(update={"undecided": True})
    found = _found(caller, job_id, queue)
    if not found.data and place.after:
        place = place.model_copy(update={"after": None})
        found = _found(caller, job_id, queue.model_copy(update={"after": None}))
    finding = found.data[0] if found.data else None
    near = finding.neighbours[:_SIMILAR_ROWS] if finding else []
    return page(
        request,
        "review.html",
        **_context(job_view, place, "review"),
        counts=browsing.count_decided(caller, job_id, place),
        finding=finding,
        similar=browsing.findings_of(caller, job_id, near),
        # A row that was asked for by number has no place in the queue, so the queue stays put.
        next=found.next if place.row is None else place.after,
    )


@router.get("/table")
def show_table(request: Request, caller: Caller, job_id: str) -> Response:
    job_view = view_with_findings(caller, job_id)
    place = _place(request, job_view, limit=_TABLE_ROWS)
    listed = _found(caller, job_id, place)
    if listed.has_more or place.after or place.row is not None:
        counts = browsing.count_decided(caller, job_id, place)
    else:  # All that match are here. A search for a rare word need not read every row twice.
        decided = sum(finding.decision is not None for finding in listed.data)
        counts = browsing.RowCounts(len(listed.data), decided, complete=True)
    context = _context(job_view, place, "table")
    return page(request, "table.html", **context, listed=listed, counts=counts)


def _place(request: Request, job_view: JobView, **fixed: object) -> _Place:
    show = asked(request, _Place).show or _most_useful(job_view)
    return asked(request, _Place, show=show, **_SHOWN[show][1], **fixed)


def _most_useful(job_view: JobView) -> _Show:
    # Once the model has learnt from people, a check of a row that it would repair anyway seldom
    # changes the file.
    if job_view.job.kind == "refine":
        return "unrepaired"
    return "flagged" if job_view.summary.flagged else "all"


def _found(caller: Scope, job_id: str, place: _Place) -> Page[Finding]:
    if place.row is None:
        return findings.page(caller, job_id, place)
    return Page(data=[findings.get(caller, job_id, place.row)], has_more=False, next=None)


def _context(job_view: JobView, place: _Place, view: str) -> dict[str, Any]:
    shown = place.model_dump(include={"show", "q", "given", "suggested", "undecided"})
    return {
        "job_view": job_view,
        "view": view,
        "place": place,
        "which": place.model_dump(include=set(FindingFilter.model_fields)),
        "shows": {show: title for show, (title, _) in _SHOWN.items()},
        "filtered": partial(_address, job_view, shown),
    }


def _address(job_view: JobView, which: dict[str, object], view: str, **changes: object) -> str:
    return link(f"{job_view.url}/{view}", **which | changes)
