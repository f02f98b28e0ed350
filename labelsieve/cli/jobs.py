"""The commands that list jobs, go on from one, write out its results, or erase it."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from labelsieve.cli import options
from labelsieve.cli.options import (
    After,
    Drop,
    Extra,
    Flagged,
    Given,
    HeldOut,
    Issues,
    JobId,
    Json,
    Level,
    Limit,
    Missing,
    Pattern,
    Region,
    Repairable,
    Search,
    Server,
    Strategy,
    Suggested,
    Undecided,
    Unsure,
    WithIssue,
    column,
    interactive,
    open_session,
)
from labelsieve.errors import InputError, LabelsieveError, NotFoundError

if TYPE_CHECKING:
    from labelsieve.schemas.audits import Audit
    from labelsieve.schemas.common import Page
    from labelsieve.schemas.verdicts import Verdict
    from labelsieve.session import Session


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
    level: Level = None,
    pattern: Pattern = None,
    repairable: Repairable = None,
    undecided: Undecided = None,
    given: Given = None,
    suggested: Suggested = None,
    search: Search = None,
    missing: Missing = None,
    extra: Extra = None,
    issue: WithIssue = None,
    held_out: HeldOut = None,
    region: Region = None,
    unsure: Unsure = False,
    test_set: Annotated[
        bool, typer.Option("--test-set", help="The flagged rows of the job's --test file instead.")
    ] = False,
    limit: Limit = 20,
    after: After = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """List a job's rows, most suspect first."""
    from labelsieve.cli import display

    which = options.given(
        flagged=flagged,
        repairable=repairable,
        undecided=undecided,
        given=given,
        suggested=suggested,
        q=search,
        level=level,
        pattern=pattern,
        missing=missing,
        extra=extra,
        issue=issue,
        held_out=held_out,
        region=region,
        unsure=unsure or None,
    )
    if test_set and which:
        raise InputError("unused_option", "--test-set takes no filters. Leave them out.")
    with open_session(server) as session:
        read = session.test_row_page if test_set else session.finding_page
        page: Page[Any] = read(job_id, **which, limit=limit, after=after)
    if json:
        return display.print_json(page)
    (display.print_test_rows if test_set else display.print_findings)(page.data)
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
            display.print_summary(job, server)
            print("The rows most worth checking next:")
            display.print_findings(next_up.data)
            print(f"Go on with job {job.id}")


def verdict(
    job_id: JobId,
    test: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Rows to compare on. [default: the job's, or a share]"),
    ] = None,
    test_text: Annotated[
        list[str] | None, column("The test file's text column. Give it twice for pairs.")
    ] = None,
    test_label: Annotated[str | None, column("The test file's label column.")] = None,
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

    columns = {"test_text": test_text, "test_label": test_label}
    with open_session(server) as session:
        with progress_bar() as show:
            job = workflows.verdict(
                session, job_id, test, show, fine_tune=fine_tune, seeds=seeds, **columns
            )
        found = session.verdict(job.id)
    display.print_warnings(found.warnings)
    if json:
        display.print_json(found)
    job.checked()
    if not json:
        _print_verdict(found)


def export(
    job_id: JobId,
    output: Annotated[Path, typer.Option("--output", "-o", help="Its extension picks the format.")],
    strategy: Annotated[Strategy | None, typer.Option(help="[default: the job's]")] = None,
    issues: Issues = False,
    drop: Drop = None,
    escape_formulas: Annotated[
        bool, typer.Option("--escape-formulas", help="Make CSV and TSV safe for a spreadsheet.")
    ] = False,
    server: Server = None,
) -> None:
    """Write a job's cleaned file, with every decision so far."""
    from labelsieve.cli import display
    from labelsieve.session import workflows

    with open_session(server) as session:
        workflows.check_output(session, job_id, output)
        job = session.job(job_id)
        # The job's other warnings were printed when it ended.
        display.print_warnings(each for each in job.warnings if each.code == "decisions_changed")
        display.print_risk(job.summary, strategy or job.spec.export_strategy)
        asked = options.given(strategy=strategy, drop=drop)
        more = options.given(issues=issues or None, escape_formulas=escape_formulas)
        session.export(job_id, output, **asked, **more)
        if drop:
            display.print_dropped(session.dropped(job_id, **asked), job_id, asked, server)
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
    ask: Annotated[
        bool | None,
        typer.Option("--ask/--no-ask", help="Ask before work is erased. [default: in a terminal]"),
    ] = None,
    server: Server = None,
) -> None:
    """Erase a job's findings and model. It says what else goes, and in a terminal asks first."""
    from labelsieve.schemas.datasets import Work
    from labelsieve.sentences import deleting

    with open_session(server) as session:
        job = session.job(job_id)
        if dataset:
            found = session.dataset(job.spec.dataset_id)
            if found.work != Work(jobs=1):  # That is the job that was named.
                _announce(f"the dataset {found.name}", deleting.lost_with_dataset(found), ask)
            session.delete_dataset(found.id)
        else:
            related = (*session.jobs(dataset_id=job.spec.dataset_id), *session.jobs(state="queued"))
            lost = deleting.lost_with_job(job, related, lambda each: _audit_if_any(session, each))
            _announce(f"job {job_id}", lost, ask)
            session.delete_job(job_id)


def _audit_if_any(session: "Session", job_id: str) -> "Audit | None":
    try:
        return session.audit(job_id)
    except NotFoundError:
        return None


def _announce(target: str, lost: list[str], ask: bool | None) -> None:
    """A script is told and not asked, since nobody is there to answer."""
    from labelsieve.cli.display import printable

    if not lost:
        return
    print(printable(" ".join([f"Deleting {target}.", *lost])), file=sys.stderr)
    if interactive(ask) and not typer.confirm("Go on?"):
        raise LabelsieveError("not_confirmed", "Nothing was deleted.")


def _print_verdict(verdict: "Verdict") -> None:
    from labelsieve.cli.display import print_table, printable

    rows = []
    for arm in verdict.arms:
        gain = arm.against_raw
        own = f"{arm.value:.3f} ({arm.low:.3f} to {arm.high:.3f})"
        against = gain and f"{gain.value:+.3f} ({gain.low:+.3f} to {gain.high:+.3f})"
        rows.append((arm.name, arm.rows, arm.relabelled, own, against))
    print_table(("arm", "rows", "relabelled", str(verdict.measure), "against raw"), rows)
    if test := verdict.test_set:
        used = f"{verdict.test_rows:,} of the {test.rows:,} rows of {test.name}"
        print(printable(f"Tested on {used}, with the labels in {test.label!r}."))
    print(verdict.sentence)
    for caveat in verdict.caveats:
        print(f"Note: {caveat.message}")
