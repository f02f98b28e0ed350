"""`labelsieve jobs`, `findings`, `refine` and `export`, on the jobs in the data directory."""

import hashlib
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from labelsieve.cli.clean import Strategy
from labelsieve.cli.options import Json
from labelsieve.cli.review_options import (
    After,
    Flagged,
    Given,
    JobId,
    Limit,
    Repairable,
    Search,
    Suggested,
    Undecided,
)
from labelsieve.errors import InputError

if TYPE_CHECKING:
    from labelsieve.schemas.common import Page
    from labelsieve.schemas.datasets import Dataset
    from labelsieve.schemas.jobs import Job
    from labelsieve.services.platform.backend import Scope


def jobs(limit: Limit = 20, after: After = None, json: Json = False) -> None:
    """List the jobs, newest first."""
    from labelsieve.cli import display
    from labelsieve.schemas.jobs import JobQuery
    from labelsieve.schemas.problem import validated
    from labelsieve.services.datasets import datasets
    from labelsieve.services.jobs import jobs
    from labelsieve.services.platform.backend import operator_scope

    scope = operator_scope()
    page = jobs.page(scope, validated(JobQuery, {"limit": limit, "after": after}))
    if json:
        return display.print_json(page)
    rows = []
    for job in page.data:
        name, flagged = datasets.get(scope, job.spec.dataset_id).name, None
        if job.summary:
            flagged = job.summary.flagged
        rows.append((job.id, name, job.kind, job.spec.method.name, job.state, flagged))
    display.print_table(("id", "file", "kind", "method", "state", "flagged"), rows)
    return print_more(page)


def findings(
    job_id: JobId,
    flagged: Flagged = None,
    repairable: Repairable = None,
    undecided: Undecided = None,
    given: Given = None,
    suggested: Suggested = None,
    search: Search = None,
    limit: Limit = 20,
    after: After = None,
    json: Json = False,
) -> None:
    """List a job's rows, most suspect first."""
    from labelsieve.cli import display
    from labelsieve.schemas.findings import FindingQuery
    from labelsieve.schemas.problem import validated
    from labelsieve.services.jobs import findings
    from labelsieve.services.platform.backend import operator_scope

    which = {"flagged": flagged, "repairable": repairable, "undecided": undecided}
    holding = {"given": given, "suggested": suggested, "q": search}
    asked = validated(FindingQuery, which | holding | {"limit": limit, "after": after})
    page = findings.page(operator_scope(), job_id, asked)
    if json:
        return display.print_json(page)
    display.print_findings(page.data)
    return print_more(page)


def refine(job_id: JobId, json: Json = False) -> None:
    """Learn from the decisions so far, and rank the rows again as a new job."""
    from labelsieve.cli import display
    from labelsieve.schemas.findings import FindingQuery
    from labelsieve.services.jobs import findings, follow_ups
    from labelsieve.services.platform.backend import operator_scope

    scope = operator_scope()
    job = run_to_end(scope, follow_ups.refine(scope, job_id).id)
    if json:
        display.print_json(job)
    job.checked()
    if not json:
        next_up = FindingQuery(repairable=False, undecided=True, limit=10)
        display.print_summary(job)
        print("The rows most worth checking next:")
        display.print_findings(findings.page(scope, job.id, next_up).data)
        print(f"Go on with job {job.id}")


def export(
    job_id: JobId,
    output: Annotated[Path, typer.Option("--output", "-o", help="Its extension picks the format.")],
    strategy: Annotated[Strategy | None, typer.Option(help="[default: the job's]")] = None,
    escape_formulas: Annotated[
        bool, typer.Option("--escape-formulas", help="Make CSV and TSV safe for a spreadsheet.")
    ] = False,
) -> None:
    """Write a job's cleaned file, with every decision so far."""
    from labelsieve import files
    from labelsieve.schemas.findings import ExportOptions
    from labelsieve.services.datasets import datasets
    from labelsieve.services.jobs import exports, jobs
    from labelsieve.services.platform.backend import operator_scope
    from labelsieve.terminal.paths import check_target, write_whole

    scope = operator_scope()
    check_target(output)
    _check_not_the_upload(output, datasets.get(scope, jobs.get(scope, job_id).spec.dataset_id))
    wanted = files.output_for(output)
    asked = ExportOptions(
        format=wanted.format, gzip=wanted.gzip, strategy=strategy, escape_formulas=escape_formulas
    )
    write_whole(output, exports.export(scope, job_id, asked).chunks)
    print(f"Wrote {output}")


def _check_not_the_upload(output: Path, dataset: "Dataset") -> None:
    """The job does not know its file's path, so the file is recognised by its bytes."""
    if output.is_file() and output.stat().st_size == dataset.bytes:
        with output.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == dataset.sha256:
                raise InputError(
                    "output_is_input",
                    f"{output} is the job's input, and is never overwritten. Name another file.",
                )


def run_to_end(scope: "Scope", job_id: str) -> "Job":
    """Runs a queued job here. Ctrl-C and SIGTERM cancel it."""
    from labelsieve.cli.display import print_warnings
    from labelsieve.terminal.progress import progress_bar
    from labelsieve.worker.local import run_here

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with progress_bar() as show:
        job = run_here(scope, job_id, show)
    print_warnings(job.warnings)
    return job


def print_more(page: "Page[Any]") -> None:
    if page.has_more:
        print(f"For more, add --after {page.next}")
    elif not page.data:
        print("There are none.")
