"""The commands about a dataset's issues, its raters, and the rows that an export leaves out."""

from typing import Annotated

import typer

from labelsieve.cli.options import (
    After,
    By,
    Drop,
    IssueKind,
    JobId,
    Json,
    Limit,
    Server,
    Strategy,
    command_line,
    open_session,
)


def issues(
    job_id: JobId,
    kind: Annotated[IssueKind | None, typer.Option(help="Only this kind.")] = None,
    group: Annotated[
        int | None,
        typer.Option(metavar="N", help="Only this set of copies, or new topic."),
    ] = None,
    grouped: Annotated[
        bool, typer.Option("--grouped", help="One line for each set of copies.")
    ] = False,
    limit: Limit = 20,
    after: After = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """List a job's copies, leaks, outliers and junk, the plainest of each kind first."""
    from labelsieve.cli import display

    with open_session(server) as session:
        which = {"kind": kind, "group": group, "grouped": grouped}
        page = session.issue_page(job_id, **which, limit=limit, after=after)
        if json:
            return display.print_json(page)
        display.print_issues(page.data, session.job(job_id).spec)
    return display.print_more(page)


def raters(
    job_id: JobId, limit: Limit = 20, after: After = None, server: Server = None, json: Json = False
) -> None:
    """List a crowd's raters, those who most need looking at first."""
    from labelsieve.cli import display

    with open_session(server) as session:
        page = session.rater_page(job_id, limit=limit, after=after)
        if json:
            return display.print_json(page)
        if not page.data and not session.job(job_id).spec.mapping.is_crowd:
            return print("This job is not a crowd's. Clean with --item and --rater, or --votes.")
    display.print_raters(page.data)
    return display.print_more(page)


def dropped(
    job_id: JobId,
    drop: Drop = None,
    strategy: Annotated[Strategy | None, typer.Option(help="[default: the job's]")] = None,
    limit: Limit = 20,
    after: After = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """List the rows that an export with these options leaves out, each with its reason."""
    from labelsieve.cli import display

    with open_session(server) as session:
        asked = {"drop": drop or [], "strategy": strategy}
        page = session.dropped_page(job_id, **asked, limit=limit, after=after)
    if json:
        return display.print_json(page)
    if rows := [(d.row, d.cause, d.reason, d.given, " | ".join(d.texts)) for d in page.data]:
        display.print_table(("row", "cause", "reason", "given", "text"), rows)
    return display.print_more(page)


def merge(
    job_id: JobId,
    merged: Annotated[str, typer.Argument(metavar="CLASS", help="The class that goes.")],
    into: Annotated[str, typer.Option(metavar="CLASS", help="The class that it becomes.")],
    by: By = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Make two classes one, in every export and refinement from now on."""
    from labelsieve.cli.display import print_json, printable

    with open_session(server) as session:
        spec = session.job(job_id).spec
        made = session.merge(spec.dataset_id, merged, into, column=spec.mapping.label, by=by)
    if json:
        return print_json(made)
    print(printable(f"Exports now write {made.into!r} for {made.merged!r}."))
    print(f"To rank the rows again: {command_line(f'refine {job_id}', server)}")
    return print(f"To undo: {command_line(f'decisions undo {job_id} {made.change_id}', server)}")
