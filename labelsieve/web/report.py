"""A job's results as one HTML file, which needs no server and runs no script."""

import base64
import hashlib
from datetime import UTC, datetime
from pathlib import PurePath

from markupsafe import Markup

from labelsieve.schemas.findings import FindingQuery
from labelsieve.services.jobs import findings
from labelsieve.services.platform.backend import Scope
from labelsieve.services.platform.storage import Download
from labelsieve.services.review import audits, verdicts
from labelsieve.web.confusion_grid import grid_of
from labelsieve.web.grounds import grounds_of
from labelsieve.web.job_view import view_with_findings
from labelsieve.web.rendering import STATIC, render
from labelsieve.web.review_status import if_any

_ROWS_SHOWN = 50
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
        now=datetime.now(UTC),
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )
    name = f"{PurePath(job_view.dataset_name.removesuffix('.gz')).stem}.report.html"
    return Download(name, "text/html; charset=utf-8", iter([html.encode()]))
