"""`labelsieve audit`."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from labelsieve.cli.options import Json
from labelsieve.cli.review_options import By, JobId
from labelsieve.errors import InputError

if TYPE_CHECKING:
    from labelsieve.schemas.audits import Audit, AuditRow
    from labelsieve.schemas.common import Estimate
    from labelsieve.services.platform.backend import Scope

_PROMPT = "[k]eep, [r]elabel, [d]rop, [s]kip or [q]uit? "


def audit(
    job_id: JobId,
    size: Annotated[
        int | None, typer.Option(help="Rows in the sample, which never shrinks. [default: 100]")
    ] = None,
    ask: Annotated[
        bool | None,
        typer.Option("--ask/--no-ask", help="Ask about each row. [default: in a terminal]"),
    ] = None,
    by: By = None,
    json: Json = False,
) -> None:
    """Check a random sample of rows, to measure how many labels are wrong."""
    from labelsieve.cli import display
    from labelsieve.errors import NotFoundError
    from labelsieve.schemas.audits import AuditRequest
    from labelsieve.schemas.problem import validated
    from labelsieve.services.platform.backend import operator_scope
    from labelsieve.services.review import audits

    scope, found = operator_scope(), None
    if size is None:
        with suppress(NotFoundError):
            found = audits.get(scope, job_id)
    asked = validated(AuditRequest, {} if size is None else {"size": size})
    found = found or audits.draw(scope, job_id, asked)
    if json:
        return display.print_json(found)
    waiting = [row for row in found.rows if row.decision is None]
    if (sys.stdin.isatty() and sys.stdout.isatty()) if ask is None else ask:
        _ask_about(scope, found, waiting, by)
    elif waiting:
        rows = [(row.row, row.given, " | ".join(row.texts)) for row in waiting]
        display.print_table(("row", "given", "text"), rows)
        print(f"Answer these in order: labelsieve decide {job_id} keep|relabel|drop ROW")
    return _print_estimates(audits.get(scope, job_id))


def _ask_about(scope: "Scope", audit: "Audit", waiting: "list[AuditRow]", by: str | None) -> None:
    """Each answer is stored at once, so stopping loses nothing."""
    from labelsieve.cli.display import printable
    from labelsieve.schemas.decisions import DecisionRequest
    from labelsieve.schemas.problem import validated
    from labelsieve.services.jobs import jobs
    from labelsieve.services.review import decisions

    spec = jobs.get(scope, audit.job_id).spec
    for number, row in enumerate(waiting, audit.answered + 1):
        print(f"\n{number} of {audit.size}, row {row.row}")
        for line in (*row.texts, f"Label: {row.given}"):
            print(f"  {printable(line)}")
        while (answer := _read_answer())["action"] not in ("skip", "quit"):
            asked = validated(DecisionRequest, answer | {"column": spec.mapping.label, "by": by})
            try:
                decisions.decide(scope, spec.dataset_id, row.row, asked)
                break
            except InputError as error:
                print(printable(error.message))
        if answer["action"] == "quit":
            return


def _read_answer() -> dict[str, str | None]:
    actions = {"k": "keep", "r": "relabel", "d": "drop", "s": "skip", "q": "quit"}
    try:
        while (action := actions.get(input(_PROMPT).strip().lower()[:1])) is None:
            pass
        label = input("The right label: ") if action == "relabel" else None
    except (EOFError, KeyboardInterrupt):
        return {"action": "quit"}
    return {"action": action, "label": label}


def _print_estimates(audit: "Audit") -> None:
    print(f"\n{audit.answered:,} of {audit.size:,} rows are answered.")
    if audit.needed:
        advice = " Extend the sample with --size." * (audit.counted + audit.needed > audit.size)
        print(f"Answer {audit.needed} more, in order, for an estimate.{advice}")
        return
    if waiting := audit.answered - audit.counted:
        print(f"{waiting:,} of the answers will count once the rows before them are answered.")
    print(f"Wrong labels:           {_share(audit.estimate)}")
    print(f"Flags that are right:   {_share(audit.precision)}")
    print(f"Wrong labels flagged:   {_share(audit.recall)}")


def _share(share: "Estimate | None") -> str:
    if share is None:
        return "not known"
    return f"{share.value:.1%} (95% interval {share.low:.1%} to {share.high:.1%})"
