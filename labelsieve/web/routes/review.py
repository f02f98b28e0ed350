"""Reviewing a job's rows, one at a time or as a table."""

from functools import partial
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import Field

from labelsieve.api.dependencies import Caller
from labelsieve.schemas.common import Page
from labelsieve.schemas.findings import Finding, FindingFilter, FindingQuery
from labelsieve.sentences.results import is_reliable
from labelsieve.services.jobs import findings
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review import advice, browsing
from labelsieve.web.job_view import JobView, merges_of, view_of, view_with_findings
from labelsieve.web.open_rows import Reviewer
from labelsieve.web.rendering import asked, link, page

router = APIRouter(prefix="/jobs/{job_id}")

_TABLE_ROWS = 50
_SIMILAR_ROWS = 5
_MOST_REVIEWERS = 50

_Show = Literal["flagged", "unrepaired", "repairable", "unsure", "held_out", "all"]
_SHOWN: dict[_Show, tuple[str, dict[str, bool]]] = {
    "flagged": ("Flagged rows", {"flagged": True}),
    "unrepaired": ("Not auto-repaired", {"repairable": False}),
    "repairable": ("Auto-repaired", {"repairable": True}),
    "unsure": ("Need another rating", {"unsure": True}),
    "held_out": ("Flagged test rows", {"flagged": True, "held_out": True}),
    "all": ("All rows", {}),
}
_SET_BY_SHOW = dict.fromkeys(("flagged", "repairable", "unsure", "held_out", "issue"))
"""The pages' links do not carry these, so one in an address would hold for the first row only."""


class _Place(FindingQuery):
    show: _Show | None = None
    row: int | None = Field(None, ge=0, lt=2**31)
    """A row to show whether or not it passes the filter, as after an undo."""


@router.get("/review")
def show_one_row(request: Request, caller: Caller, job_id: str) -> Response:
    """Goes down the undecided rows that pass the filter, and then round to those skipped."""
    job_view = view_with_findings(caller, job_id, checked=True)
    reviewer = Reviewer(request, caller, job_view.job.spec.dataset_id)
    place = _place(request, job_view, undecided=None, limit=_MOST_REVIEWERS)
    finding, following, free = _next_row(caller, job_id, place, reviewer)
    if not free and place.after and place.row is None:
        place = place.model_copy(update={"after": None})
        finding, following, free = _next_row(caller, job_id, place, reviewer)
    near = finding.neighbours[:_SIMILAR_ROWS] if finding else []
    shown = page(
        request,
        "review.html",
        **_context(caller, job_view, place, "review"),
        counts=browsing.count_decided(caller, job_id, place),
        finding=finding,
        free=free,
        similar=browsing.findings_of(caller, job_id, near),
        next=following,
    )
    return reviewer.remembered(shown)


@router.delete("/review", status_code=204)
def leave_row(request: Request, caller: Caller, job_id: str) -> None:
    """A page that is closed frees its row for the other reviewers."""
    dataset_id = view_of(caller, job_id).job.spec.dataset_id
    if (row := asked(request, _Place).row) is not None:
        Reviewer(request, caller, dataset_id).release(row)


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
    context = _context(caller, job_view, place, "table")
    return page(request, "table.html", **context, listed=listed, counts=counts)


def _next_row(
    caller: Scope, job_id: str, place: _Place, reviewer: Reviewer
) -> tuple[Finding | None, str | None, bool]:
    """The row to show, the place after it, and whether nobody else has the row open."""
    queue = place.model_copy(update={"undecided": True})
    found = _found(caller, job_id, queue).data
    rows = [finding.row for finding in found]
    taken = reviewer.take(rows)
    position = 0 if taken is None else rows.index(taken)
    # A row that was asked for by number has no place in the queue, so the queue stays put.
    following = place.after
    if place.row is None:
        up_to_it = queue.model_copy(update={"limit": position + 1})
        following = findings.page(caller, job_id, up_to_it).next
    return found[position] if found else None, following, taken is not None


def _place(request: Request, job_view: JobView, **fixed: object) -> _Place:
    wanted = asked(request, _Place)
    among_flags = wanted.level is not None or wanted.pattern is not None
    show = wanted.show or ("flagged" if among_flags else _most_useful(job_view))
    return asked(request, _Place, show=show, **_SET_BY_SHOW | _SHOWN[show][1], **fixed)


def _most_useful(job_view: JobView) -> _Show:
    # Once the model has learnt from people, a check of a row that it would repair anyway seldom
    # changes the file.
    if job_view.job.kind == "refine" and is_reliable(job_view.summary):
        return "unrepaired"
    return "flagged" if job_view.summary.flagged else "all"


def _found(caller: Scope, job_id: str, place: _Place) -> Page[Finding]:
    if place.row is None:
        return findings.page(caller, job_id, place)
    return Page(data=[findings.get(caller, job_id, place.row)], has_more=False, next=None)


def _context(caller: Scope, job_view: JobView, place: _Place, view: str) -> dict[str, Any]:
    job, summary = job_view.job, job_view.summary
    narrowing = {"q", "given", "suggested", "missing", "extra", "pattern", "region"}
    special = {"unsure": summary.crowd, "held_out": summary.held_out}
    shown = place.model_dump(include={"show", "level", "undecided", *narrowing})
    # Advice is about going down the whole ranking, and would mislead about a part picked from it.
    in_turn = job.kind != "predictions" and all(shown[name] is None for name in narrowing)
    in_turn = in_turn and place.show not in special
    return {
        "job_view": job_view,
        "view": view,
        "advice": advice.get(caller, job.id) if in_turn else None,
        "changed": browsing.changed_warning(caller, job.id),
        "merges": merges_of(caller, job_view),
        "place": place,
        "which": place.model_dump(include=set(FindingFilter.model_fields)),
        "shows": {
            show: title
            for show, (title, _) in _SHOWN.items()
            if special.get(show, True) or show == place.show
        },
        "filtered": partial(_address, job_view, shown),
    }


def _address(job_view: JobView, which: dict[str, object], view: str, **changes: object) -> str:
    return link(f"{job_view.url}/{view}", **which | changes)
