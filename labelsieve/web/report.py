"""A job's results as one HTML file, which needs no server and runs no script."""

import base64
import hashlib
from datetime import UTC, datetime
from pathlib import PurePath

from markupsafe import Markup

from labelsieve.schemas.crowds import RaterQuery
from labelsieve.schemas.findings import FindingQuery
from labelsieve.schemas.issue_rows import IssueQuery
from labelsieve.sentences.health import ISSUES
from labelsieve.services.jobs import findings, issues, raters
from labelsieve.services.platform.backend import Scope
from labelsieve.services.platform.storage import Download
from labelsieve.services.review import audits, verdicts
from labelsieve.web.confusion_grid import grid_of
from labelsieve.web.grounds import grounds_of
from labelsieve.web.job_view import merges_of, view_with_findings
from labelsieve.web.map_drawing import drawing_of
from labelsieve.web.rendering import STATIC, render
from labelsieve.web.review_status import if_any

_ROWS_SHOWN = 50
_RATERS_SHOWN = 20
_ISSUES_SHOWN = 5
_STYLE_SHEETS = ("base.css", "results.css")


def report(scope: Scope, job_id: str) -> Download:
    job_view = view_with_findings(scope, job_id, checked=True)
    style = "".join((STATIC / "css" / name).read_text("utf-8") for name in _STYLE_SHEETS)
    html = render(
        "report.html",
        job_view=job_view,
        grounds=grounds_of(scope, job_view.job),
        audit=if_any(audits.get, scope, job_id),
        verdict=verdicts.newest_answered(scope, job_id),
        grid=grid_of(job_view.summary),
        worst=findings.page(scope, job_id, FindingQuery(flagged=True, limit=_ROWS_SHOWN)).data,
        drawing=drawing_of(scope, job_id, job_view.summary),
        merges=merges_of(scope, job_view),
        raters=raters.page(scope, job_id, RaterQuery(limit=_RATERS_SHOWN)),
        issues={
            kind: issues.page(
                scope, job_id, IssueQuery(kind=kind, grouped=True, limit=_ISSUES_SHOWN)
            )
            for kind in ISSUES
            if job_view.summary.issues.get(kind)
        },
        now=datetime.now(UTC),
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )
    name = f"{PurePath(job_view.dataset_name.removesuffix('.gz')).stem}.report.html"
    return Download(name, "text/html; charset=utf-8", iter([html.encode()]))
