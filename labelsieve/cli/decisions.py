"""`labelsieve decide` and `labelsieve decisions`.

Decisions belong to a dataset's label column. The commands name it by a job.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from labelsieve.cli import options
from labelsieve.cli.options import (
    After,
    Ask,
    By,
    Extra,
    Flagged,
    Given,
    HeldOut,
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
    Suggested,
    Undecided,
    Unsure,
    WithIssue,
    command_line,
    open_session,
)
from labelsieve.errors import ConflictError, InputError, NotFoundError

if TYPE_CHECKING:
    from labelsieve.schemas.decisions import Change, Decision

app = typer.Typer(
    help="List, undo and carry over decisions, and see when to stop.", no_args_is_help=True
)

_UNRELIABLE = "This job's model is not to be relied on, so its suggestions may add errors."


def decide(
    job_id: JobId,
    action: Annotated[Literal["keep", "relabel", "drop"], typer.Argument()],
    row: Annotated[
        int | None, typer.Argument(help="From 0. Without it, every row that passes the filters.")
    ] = None,
    label: Annotated[
        str | None,
        typer.Option(
            help="With relabel; 'a|b' for two classes. In bulk, each suggestion by default."
        ),
    ] = None,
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
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="In bulk, also replace decisions made row by row.")
    ] = False,
    beyond_scale: Annotated[
        bool, typer.Option("--beyond-scale", help="Take a score outside those in the file.")
    ] = False,
    ask: Ask = None,
    by: By = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Keep, relabel or drop one row, or every row that passes the filters."""
    from labelsieve.cli.display import print_json, printable
    from labelsieve.sentences.results import is_reliable

    which = options.given(
        flagged=flagged,
        level=level,
        pattern=pattern,
        repairable=repairable,
        undecided=undecided,
        given=given,
        suggested=suggested,
        q=search or None,
        missing=missing,
        extra=extra,
        issue=issue,
        held_out=held_out,
        region=region,
        unsure=unsure or None,
    )
    if (row is None) != bool(which):
        raise InputError("no_rows_named", "Name either one row, or filters such as --flagged.")
    # Only what was given is sent, since an older server refuses the fields that it lacks.
    request = options.given(by=by, beyond_scale=beyond_scale or None)
    asks = options.interactive(ask) and not json
    with open_session(server) as session:
        job = session.job(job_id)
        if row is None:
            request |= which | options.given(overwrite=overwrite or None)
            decide_all = partial(session.decide_all, job_id, action, label, **request)
            unreliable = job.summary is not None and not is_reliable(job.summary)
            if unreliable and action == "relabel" and label is None:
                print(f"Warning: {_UNRELIABLE}", file=sys.stderr)
                if asks:
                    typer.confirm("Take them all the same?", abort=True)
            change = _ask_and_decide_all(decide_all) if asks else decide_all()
            return print_json(change) if json else _print_change(job_id, change, server)
        request["column"] = job.spec.mapping.label
        decide_row = partial(session.decide, job.spec.dataset_id, row, action, label, **request)
        made = _ask_and_decide(decide_row) if asks else decide_row()
    if json:
        return print_json(made)
    if made.replaced:
        print(printable(f"Before this, {made.replaced.by} had {made.replaced.describe()}."))
    return print(f"Decided 1 row. {_how_to_undo(job_id, made.change_id, server)}")


def _ask_and_decide(decide_row: "Callable[..., Decision]") -> "Decision":
    from labelsieve.cli.display import printable
    from labelsieve.schemas.decisions import UNDECIDED

    try:
        return decide_row(expected=UNDECIDED)
    except ConflictError as clash:
        typer.confirm(printable(f"{clash.message} Replace that decision?"), abort=True)
    return decide_row()


def _ask_and_decide_all(decide_all: "Callable[..., Change]") -> "Change":
    planned = decide_all(dry_run=True)
    if planned.replaced:
        rows, replaced = _rows(planned.rows), _rows(planned.replaced)
        typer.confirm(f"Decide on {rows}, replacing the decisions on {replaced}?", abort=True)
    return decide_all(max_replaced=planned.replaced)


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
        merges = []
        with suppress(NotFoundError):  # A server of 0.1.0 has no such route.
            merges = session.merges(spec.dataset_id, column=spec.mapping.label)
    for each in merges:
        said = f"{each.by} merged {each.merged!r} into {each.into!r} (change {each.change_id})."
        print(display.printable(said))
    if merges and not page.data:
        return None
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
    ask: Ask = None,
    server: Server = None,
) -> None:
    """Take back one change, so that what it replaced stands again, or leave one row undecided."""
    with open_session(server) as session:
        spec = session.job(job_id).spec
        if what.isascii() and what.isdigit():
            cleared = session.withdraw(spec.dataset_id, int(what), column=spec.mapping.label)
            how = f" {_how_to_undo(job_id, cleared, server)}" if cleared else ""
            return print(f"Row {what} is undecided.{how}")
        if options.interactive(ask):
            query = {"change_id": what, "every_column": True, "history": True, "limit": 1}
            for first in session.decision_page(spec.dataset_id, **query).data:
                if first.change_rows > 1:
                    rows = _rows(first.change_rows)
                    typer.confirm(f"Take back the decisions on {rows}?", abort=True)
        session.undo(spec.dataset_id, what)
    return print("The change is undone.")


@app.command()
def carry_over(
    job_id: JobId,
    source: Annotated[
        str, typer.Option("--from", metavar="JOB", help="A job on an earlier upload.")
    ],
    renamed: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="A class that has a new name. Repeat it for each."),
    ] = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Copy an earlier upload's decisions to the undecided rows that have the same texts."""
    from labelsieve.cli.display import print_json

    names = {}
    for pair in renamed or ():
        before, equals, after = pair.partition("=")
        if not equals:
            raise InputError("invalid_option", f"Write {pair!r} as OLD=NEW.")
        names[before] = after
    with open_session(server) as session:
        spec, earlier = session.job(job_id).spec, session.job(source).spec
        old, new = earlier.mapping.label, spec.mapping.label
        change = session.carry_over(
            spec.dataset_id,
            earlier.dataset_id,
            column=old,
            to_column=None if new == old else new,
            renamed=names,
        )
    return print_json(change) if json else _print_change(job_id, change, server)


@app.command()
def advice(job_id: JobId, server: Server = None, json: Json = False) -> None:
    """Say whether reviewing more rows still pays, by the decisions so far."""
    from labelsieve.cli.display import print_json

    with open_session(server) as session:
        found = session.advice(job_id)
    return print_json(found) if json else print(found.sentence)


def _print_change(job_id: str, change: "Change", server: str | None) -> None:
    from labelsieve.cli.display import printable

    for left in change.left:
        print(printable(f"Left {_rows(left.rows)}: {left.message}"))
    if not change.rows:
        return print(f"No {'other ' * bool(change.left)}row matches, so nothing was decided.")
    replaced = f", replacing the decisions on {_rows(change.replaced)}" * bool(change.replaced)
    how = _how_to_undo(job_id, change.id, server)
    return print(f"Decided {_rows(change.rows)}{replaced}. {how}")


def _how_to_undo(job_id: str, change_id: str, server: str | None) -> str:
    return f"To undo: {command_line(f'decisions undo {job_id} {change_id}', server)}"


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
