"""`labelsieve decide` and `labelsieve decisions`.

Decisions belong to a dataset's label column. The commands name it by a job.
"""

from typing import Annotated, Literal

import typer

from labelsieve.cli import options
from labelsieve.cli.options import (
    After,
    By,
    Flagged,
    Given,
    JobId,
    Json,
    Limit,
    Repairable,
    Search,
    Server,
    Suggested,
    Undecided,
    command_line,
    open_session,
)
from labelsieve.errors import InputError

app = typer.Typer(help="List, undo and carry over decisions.", no_args_is_help=True)


def decide(
    job_id: JobId,
    action: Annotated[Literal["keep", "relabel", "drop"], typer.Argument()],
    row: Annotated[
        int | None, typer.Argument(help="From 0. Without it, every row that passes the filters.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(help="With relabel. In bulk, each row's suggestion by default.")
    ] = None,
    flagged: Flagged = None,
    repairable: Repairable = None,
    undecided: Undecided = None,
    given: Given = None,
    suggested: Suggested = None,
    search: Search = None,
    by: By = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Keep, relabel or drop one row, or every row that passes the filters."""
    from labelsieve.cli.display import print_json

    which = options.given(
        flagged=flagged,
        repairable=repairable,
        undecided=undecided,
        given=given,
        suggested=suggested,
        q=search or None,
    )
    if (row is None) != bool(which):
        raise InputError("no_rows_named", "Name either one row, or filters such as --flagged.")
    with open_session(server) as session:
        spec = session.job(job_id).spec
        if row is None:
            change = session.decide_all(job_id, action, label, by=by, **which)
            return (
                print_json(change)
                if json
                else _print_change(job_id, change.id, change.rows, server)
            )
        made = session.decide(spec.dataset_id, row, action, label, column=spec.mapping.label, by=by)
    return print_json(made) if json else _print_change(job_id, made.change_id, 1, server)


@app.command("list")
def list_decisions(
    job_id: JobId,
    history: Annotated[
        bool, typer.Option("--history", help="Also those that were undone or replaced.")
    ] = False,
    limit: Limit = 20,
    after: After = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """List the decisions on a job's dataset, newest first."""
    from labelsieve.cli import display

    with open_session(server) as session:
        spec = session.job(job_id).spec
        page = session.decision_page(
            spec.dataset_id, column=spec.mapping.label, history=history, limit=limit, after=after
        )
    if json:
        return display.print_json(page)
    rows = [
        (d.row, d.action, d.label, d.by, f"{d.at:%Y-%m-%d %H:%M}", d.change_id, d.stands)
        for d in page.data
    ]
    display.print_table(("row", "action", "label", "by", "at (UTC)", "change", "stands"), rows)
    return display.print_more(page)


@app.command()
def undo(
    job_id: JobId,
    what: Annotated[str, typer.Argument(metavar="CHANGE|ROW", help="A change's id, or a row.")],
    server: Server = None,
) -> None:
    """Take back one change, so that what it replaced stands again, or leave one row undecided."""
    with open_session(server) as session:
        spec = session.job(job_id).spec
        if what.isascii() and what.isdigit():
            session.withdraw(spec.dataset_id, int(what), column=spec.mapping.label)
        else:
            session.undo(spec.dataset_id, what)


@app.command()
def carry_over(
    job_id: JobId,
    source: Annotated[
        str, typer.Option("--from", metavar="JOB", help="A job on an earlier upload.")
    ],
    server: Server = None,
    json: Json = False,
) -> None:
    """Copy an earlier upload's decisions to the undecided rows that have the same texts."""
    from labelsieve.cli.display import print_json

    with open_session(server) as session:
        spec, earlier = session.job(job_id).spec, session.job(source).spec
        change = session.carry_over(
            spec.dataset_id, earlier.dataset_id, column=earlier.mapping.label
        )
    return print_json(change) if json else _print_change(job_id, change.id, change.rows, server)


def _print_change(job_id: str, change_id: str, rows: int, server: str | None) -> None:
    if not rows:
        return print("No row matches, so nothing was decided.")
    counted = "1 row" if rows == 1 else f"{rows:,} rows"
    undo = command_line(f"decisions undo {job_id} {change_id}", server)
    return print(f"Decided {counted}. To undo: {undo}")
