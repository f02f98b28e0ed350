"""The commands that list jobs, go on from one, write out its results, or erase it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labelsieve.cli.options import (
    After,
    Flagged,
    Given,
    JobId,
    Json,
    Limit,
    Repairable,
    Search,
    Server,
    Strategy,
    Suggested,
    Undecided,
    open_session,
)

if TYPE_CHECKING:
    from labelsieve.schemas.verdicts import Verdict


def jobs(limit: Limit = 20, after: After = None, server: Server = None, json: Json = False) -> None:
    """List the jobs, newest first."""
    from labelsieve.cli import display

    with open_session(server) as session:
        page = session.job_page(limit=limit, after=after)
        if json:
            return display.print_json(page)
        names = {
            each: session.dataset(each).name for each in {j.spec.dataset_id for j in page.data}
        }
    rows = []
    for job in page.data:
        name, flagged = names[job.spec.dataset_id], job.summary.flagged if job.summary else None
        rows.append((job.id, name, job.kind, job.spec.method.name, job.state, flagged))
    display.print_table(("id", "file", "kind", "method", "state", "flagged"), rows)
    return display.print_more(page)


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
    server: Server = None,
    json: Json = False,
) -> None:
    """List a job's rows, most suspect first."""
    from labelsieve.cli import display

    which = {"flagged": flagged, "repairable": repairable, "undecided": undecided}
    holding = {"given": given, "suggested": suggested, "q": search}
    with open_session(server) as session:
        page = session.finding_page(job_id, **which, **holding, limit=limit, after=after)
    if json:
        return display.print_json(page)
    display.print_findings(page.data)
    return display.print_more(page)


def refine(job_id: JobId, server: Server = None, json: Json = False) -> None:
    """Learn from the decisions so far, and rank the rows again as a new job."""
    from labelsieve.cli import display
    from labelsieve.session import workflows
    from labelsieve.terminal.progress import progress_bar

    with open_session(server) as session:
        with progress_bar() as show:
            job = workflows.refine(session, job_id, show)
        display.print_warnings(job.warnings)
        if json:
            display.print_json(job)
        job.checked()
        if not json:
            next_up = session.finding_page(job.id, repairable=False, undecided=True, limit=10)
            display.print_summary(job)
            print("The rows most worth checking next:")
            display.print_findings(next_up.data)
            print(f"Go on with job {job.id}")


def verdict(
    job_id: JobId,
    test: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Rows to compare on. By default, rows are held out."),
    ] = None,
    fine_tune: Annotated[
        bool, typer.Option("--fine-tune", help="Fine-tune the encoder in every arm. Slow on a CPU.")
    ] = False,
    seeds: Annotated[
        int | None, typer.Option(help="Trainings per arm. [default: 5, or 3 with --fine-tune]")
    ] = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Train one model on the raw and on the cleaned rows, and say whether cleaning helped."""
    from labelsieve.cli import display
    from labelsieve.session import workflows
    from labelsieve.terminal.progress import progress_bar

    with open_session(server) as session:
        with progress_bar() as show:
            job = workflows.verdict(session, job_id, test, show, fine_tune=fine_tune, seeds=seeds)
        found = session.verdict(job.id)
    display.print_warnings(job.warnings)
    if json:
        display.print_json(found)
    job.checked()
    if not json:
        _print_verdict(found)


def export(
    job_id: JobId,
    output: Annotated[Path, typer.Option("--output", "-o", help="Its extension picks the format.")],
    strategy: Annotated[Strategy | None, typer.Option(help="[default: the job's]")] = None,
    escape_formulas: Annotated[
        bool, typer.Option("--escape-formulas", help="Make CSV and TSV safe for a spreadsheet.")
    ] = False,
    server: Server = None,
) -> None:
    """Write a job's cleaned file, with every decision so far."""
    from labelsieve.session import workflows

    with open_session(server) as session:
        workflows.check_output(session, job_id, output)
        session.export(job_id, output, strategy=strategy, escape_formulas=escape_formulas)
    print(f"Wrote {output}")


def report(
    job_id: JobId,
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML file to write.")],
    server: Server = None,
) -> None:
    """Write a job's results as one HTML file, to send to a colleague."""
    from labelsieve.session import workflows

    with open_session(server) as session:
        workflows.check_output(session, job_id, output)
        session.report(job_id, output)
    print(f"Wrote {output}")


def delete(
    job_id: Annotated[str, typer.Argument(metavar="JOB", help="As `labelsieve jobs` lists it.")],
    dataset: Annotated[
        bool,
        typer.Option(
            "--dataset", help="Also erase its dataset, with its other jobs and decisions."
        ),
    ] = False,
    server: Server = None,
) -> None:
    """Erase a job's findings and model."""
    with open_session(server) as session:
        if dataset:
            session.delete_dataset(session.job(job_id).spec.dataset_id)
        else:
            session.delete_job(job_id)


def _print_verdict(verdict: "Verdict") -> None:
    from labelsieve.cli.display import print_table

    rows = []
    for arm in verdict.arms:
        gain = arm.against_raw
        own = f"{arm.value:.3f} ({arm.low:.3f} to {arm.high:.3f})"
        against = gain and f"{gain.value:+.3f} ({gain.low:+.3f} to {gain.high:+.3f})"
        rows.append((arm.name, arm.rows, arm.relabelled, own, against))
    print_table(("arm", "rows", "relabelled", str(verdict.measure), "against raw"), rows)
    print(verdict.sentence)
    for caveat in verdict.caveats:
        print(f"Note: {caveat.message}")
