"""`labelsieve decide` and `labelsieve decisions`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from labelsieve.cli import options
from labelsieve.cli.options import Json
from labelsieve.cli.review import print_more
from labelsieve.cli.review_options import (
    After,
    By,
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
    from labelsieve.services.platform.backend import Scope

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
    json: Json = False,
) -> None:
    """Keep, relabel or drop one row, or every row that passes the filters."""
    from labelsieve.cli.display import print_json
    from labelsieve.schemas.decisions import BulkDecision, DecisionRequest
    from labelsieve.schemas.findings import FindingFilter
    from labelsieve.schemas.problem import validated
    from labelsieve.services.review import decisions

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
    scope, dataset_id, column = _subject(job_id)
    word = {"action": action, "label": label, "by": by}
    if row is None:
        change = decisions.decide_all(
            scope, job_id, validated(FindingFilter, which), validated(BulkDecision, word)
        )
        return print_json(change) if json else _print_change(job_id, change.id, change.rows)
    asked = validated(DecisionRequest, word | {"column": column})
    decision = decisions.decide(scope, dataset_id, row, asked)
    return print_json(decision) if json else _print_change(job_id, decision.change_id, 1)


@app.command("list")
def list_decisions(
    job_id: JobId,
    history: Annotated[
        bool, typer.Option("--history", help="Also those that were undone or replaced.")
    ] = False,
    limit: Limit = 20,
    after: After = None,
    json: Json = False,
) -> None:
    """List the decisions on a job's dataset, newest first."""
    from labelsieve.cli import display
    from labelsieve.schemas.decisions import DecisionQuery
    from labelsieve.schemas.problem import validated
    from labelsieve.services.review import decisions

    scope, dataset_id, column = _subject(job_id)
    asked = {"column": column, "history": history, "limit": limit, "after": after}
    page = decisions.page(scope, dataset_id, validated(DecisionQuery, asked))
    if json:
        return display.print_json(page)
    rows = [
        (d.row, d.action, d.label, d.by, f"{d.at:%Y-%m-%d %H:%M}", d.change_id, d.stands)
        for d in page.data
    ]
    display.print_table(("row", "action", "label", "by", "at (UTC)", "change", "stands"), rows)
    return print_more(page)


@app.command()
def undo(
    job_id: JobId,
    what: Annotated[str, typer.Argument(metavar="CHANGE|ROW", help="A change's id, or a row.")],
) -> None:
    """Take back one change, so that what it replaced stands again, or leave one row undecided."""
    from labelsieve.services.review import decisions

    scope, dataset_id, column = _subject(job_id)
    if what.isascii() and what.isdigit():
        decisions.withdraw(scope, dataset_id, int(what), column)
    else:
        decisions.undo(scope, dataset_id, what)


@app.command()
def carry_over(
    job_id: JobId,
    source: Annotated[
        str, typer.Option("--from", metavar="JOB", help="A job on an earlier upload.")
    ],
    json: Json = False,
) -> None:
    """Copy an earlier upload's decisions to the undecided rows that have the same texts."""
    from labelsieve.cli.display import print_json
    from labelsieve.schemas.decisions import CarryOver
    from labelsieve.services.jobs import jobs
    from labelsieve.services.review import carry_over

    scope, dataset_id, _ = _subject(job_id)
    earlier = jobs.get(scope, source).spec
    asked = CarryOver(source_dataset_id=earlier.dataset_id, column=earlier.mapping.label)
    change = carry_over.carry_over(scope, dataset_id, asked)
    return print_json(change) if json else _print_change(job_id, change.id, change.rows)


def _subject(job_id: str) -> "tuple[Scope, str, str | None]":
    """Decisions belong to a dataset's label column. The commands name it by a job."""
    from labelsieve.services.jobs import jobs
    from labelsieve.services.platform.backend import operator_scope

    scope = operator_scope()
    spec = jobs.get(scope, job_id).spec
    return scope, spec.dataset_id, spec.mapping.label


def _print_change(job_id: str, change_id: str, rows: int) -> None:
    if not rows:
        return print("No row matches, so nothing was decided.")
    counted = "1 row" if rows == 1 else f"{rows:,} rows"
    return print(f"Decided {counted}. To undo: labelsieve decisions undo {job_id} {change_id}")
