"""What a job found besides wrong labels: issues, twin classes, raters, the map and dropped rows."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from labelsieve.api.dependencies import Caller
from labelsieve.schemas.common import Paging
from labelsieve.schemas.crowds import RaterQuery
from labelsieve.schemas.findings import DropQuery, ExportOptions, FindingFilter, FindingQuery
from labelsieve.schemas.issue_rows import IssueQuery
from labelsieve.sentences.health import ISSUES
from labelsieve.services.jobs import drops, findings, issues, raters
from labelsieve.services.review import browsing
from labelsieve.web.job_view import merges_of, view_with_findings
from labelsieve.web.map_drawing import drawing_of
from labelsieve.web.rendering import asked, link, page

router = APIRouter(prefix="/jobs/{job_id}")

_LISTED = 50
_SETS = 20
_SAMPLES = 4
_MOST_TWINS = 10


@router.get("/issues")
def show_issues(request: Request, caller: Caller, job_id: str) -> Response:
    """Without a kind, the first that has any."""
    job_view = view_with_findings(caller, job_id, checked=True)
    summary, wanted = job_view.summary, asked(request, IssueQuery)
    kind = wanted.kind or next((each for each in ISSUES if summary.issues.get(each)), None)
    if kind is None and summary.overlaps:
        return RedirectResponse(f"{job_view.url}/twins", 303)
    kind = kind or "duplicate"
    in_sets = kind in ("duplicate", "leak") and wanted.group is None
    query = asked(
        request, IssueQuery, kind=kind, grouped=in_sets, limit=_SETS if in_sets else _LISTED
    )
    listed = issues.page(caller, job_id, query)
    shown = (row for issue in listed.data for row in (issue, *issue.related))
    own = [row.row for row in shown if row.dataset_id == job_view.job.spec.dataset_id]
    return page(
        request,
        "issues.html",
        job_view=job_view,
        here=link(request.url.path, kind=kind, group=query.group, after=query.after),
        kind=kind,
        group=query.group,
        side_by_side=in_sets,
        listed=listed,
        flags={f.row: f for f in browsing.findings_of(caller, job_id, own) if f.flagged},
    )


@router.get("/twins")
def show_twin_classes(request: Request, caller: Caller, job_id: str) -> Response:
    job_view = view_with_findings(caller, job_id, checked=True)
    merges = merges_of(caller, job_view)
    gone = {merge.merged for merge in merges}
    overlaps = [each for each in job_view.summary.overlaps if gone.isdisjoint(each.classes)]
    # Flagged rows may only be mislabelled, and would make any two classes look alike.
    samples = {
        name: findings.page(caller, job_id, FindingQuery(given=name, flagged=False, limit=_SETS))
        for overlap in overlaps[:_MOST_TWINS]
        for name in overlap.classes
    }
    return page(
        request,
        "twins.html",
        job_view=job_view,
        here=request.url.path,
        merges=merges,
        overlaps=overlaps[:_MOST_TWINS],
        samples={
            # Junk and outliers rank as the most suspect, and say least about their class.
            name: sorted(listed.data, key=lambda finding: bool(finding.issues))[:_SAMPLES]
            for name, listed in samples.items()
        },
    )


@router.get("/test-rows")
def show_test_rows(request: Request, caller: Caller, job_id: str) -> Response:
    job_view = view_with_findings(caller, job_id, checked=True)
    if job_view.job.spec.test_dataset_id is None:
        return RedirectResponse(link(f"{job_view.url}/table", show="held_out"), 303)
    return page(
        request,
        "test_rows.html",
        job_view=job_view,
        here=request.url.path,
        own=findings.count(caller, job_id, FindingFilter(flagged=True, held_out=True)),
        listed=issues.doubted_test_rows(caller, job_id, asked(request, Paging, limit=_LISTED)),
    )


@router.get("/raters")
def show_raters(request: Request, caller: Caller, job_id: str) -> Response:
    job_view = view_with_findings(caller, job_id, checked=True)
    listed = raters.page(caller, job_id, asked(request, RaterQuery, limit=2 * _LISTED))
    return page(request, "raters.html", job_view=job_view, listed=listed)


@router.get("/map")
def show_map(request: Request, caller: Caller, job_id: str) -> Response:
    """The results page fetches it afterwards, since on a large file it takes seconds."""
    job_view = view_with_findings(caller, job_id, checked=True)
    drawing = drawing_of(caller, job_id, job_view.summary)
    return page(request, "map.html", job_view=job_view, drawing=drawing)


@router.get("/region")
def show_region(request: Request, caller: Caller, job_id: str) -> Response:
    job_view = view_with_findings(caller, job_id, checked=True)
    region = asked(request, FindingFilter).region
    return page(
        request,
        "region.html",
        job_view=job_view,
        region=region,
        rows=browsing.count_decided(caller, job_id, FindingFilter(region=region)),
        flags=browsing.count_decided(caller, job_id, FindingFilter(region=region, flagged=True)),
        first=findings.page(caller, job_id, FindingQuery(region=region, limit=_SAMPLES)).data,
    )


@router.get("/dropped")
def show_dropped_rows(request: Request, caller: Caller, job_id: str) -> Response:
    job_view = view_with_findings(caller, job_id, checked=True)
    query = asked(request, DropQuery, limit=_LISTED)
    return page(
        request,
        "dropped.html",
        job_view=job_view,
        options=asked(request, ExportOptions),
        merges=merges_of(caller, job_view),
        causes=drops.count(caller, job_id, query),
        listed=drops.page(caller, job_id, query),
    )
