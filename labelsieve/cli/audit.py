"""`labelsieve audit`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from labelsieve.cli.options import By, JobId, Json, Server, command_line, interactive, open_session
from labelsieve.errors import InputError

if TYPE_CHECKING:
    from labelsieve.schemas.audits import Audit, AuditRow
    from labelsieve.schemas.common import Estimate
    from labelsieve.schemas.decisions import Decision
    from labelsieve.session import Session

_PROMPT = "[k]eep, [r]elabel, [d]rop, [s]kip or [q]uit? "


def audit(
    job_id: JobId,
    size: Annotated[
        int | None, typer.Option(help="Rows in the sample: 20 or more. [default: 100]")
    ] = None,
    ask: Annotated[
        bool | None,
        typer.Option("--ask/--no-ask", help="Ask about each row. [default: in a terminal]"),
    ] = None,
    by: By = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Check a random sample of rows, to measure how many labels are wrong."""
    from labelsieve.cli import display
    from labelsieve.session import workflows

    with open_session(server) as session:
        found = workflows.audit(session, job_id, size)
        if json:
            return display.print_json(found)
        waiting = [row for row in found.rows if row.decision is None]
        if interactive(ask):
            _ask_about(session, found, waiting, by)
        elif waiting:
            rows = [(row.row, row.given, " | ".join(row.texts)) for row in waiting]
            display.print_table(("row", "given", "text"), rows)
            decide = command_line(f"decide {job_id} keep|relabel|drop ROW", server)
            print(f"Answer these in order: {decide}")
        return _print_estimates(session.audit(job_id), job_id)


def _ask_about(
    session: "Session", audit: "Audit", waiting: "list[AuditRow]", by: str | None
) -> None:
    """Each answer is stored at once, so stopping loses nothing."""
    from labelsieve.cli.display import printable
    from labelsieve.labels import label_text

    spec = session.job(audit.job_id).spec
    request: dict[str, Any] = {"column": spec.mapping.label, "by": by}
    for number, row in enumerate(waiting, audit.answered + 1):
        print(f"\n{number} of {audit.size}, row {row.row}")
        for line in (*row.texts, f"Label: {label_text(row.given)}"):
            print(f"  {printable(line)}")
        while (answer := _read_answer())["action"] not in ("skip", "quit"):
            try:
                made = session.decide(spec.dataset_id, row.row, **answer, **request)
                _give_way(session, spec.dataset_id, made)
                break
            except InputError as error:
                # Only a label can be typed again. A key that may only read, say, ends the audit.
                if type(error) is not InputError or error.code == "invalid_request":
                    raise
                print(printable(error.message))
        if answer["action"] == "quit":
            return


def _give_way(session: "Session", dataset_id: str, made: "Decision") -> None:
    """An audit's answer may replace a decision in bulk, but not what another person just said."""
    from labelsieve.cli.display import printable

    if (earlier := made.replaced) and not earlier.in_bulk:
        session.undo(dataset_id, made.change_id)
        print(printable(f"Meanwhile {earlier.by} has {earlier.describe()}. That answer stands."))


def _read_answer() -> dict[str, Any]:
    actions = {"k": "keep", "r": "relabel", "d": "drop", "s": "skip", "q": "quit"}
    try:
        while (action := actions.get(input(_PROMPT).strip().lower()[:1])) is None:
            pass
        label = input("The right label: ") if action == "relabel" else None
    except (EOFError, KeyboardInterrupt):
        return {"action": "quit"}
    return {"action": action, "label": label}


def _print_estimates(audit: "Audit", job_id: str) -> None:
    print(f"\n{audit.answered:,} of {audit.size:,} rows are answered.")
    for warning in audit.warnings:
        print(f"Note: {warning.message}")
    if audit.needed:
        advice = " Extend the sample with --size." * (audit.answered + audit.needed > audit.size)
        print(f"Answer {audit.needed} more, in order, for an estimate.{advice}")
        return
    print(f"Wrong labels:           {_share(audit.estimate)}")
    if audit.job_id != job_id:
        print(f"The audit was drawn before refining. These are the flags of job {audit.job_id}:")
    print(f"Flags that are right:   {_share(audit.precision)}")
    print(f"Wrong labels flagged:   {_share(audit.recall)}")


def _share(share: "Estimate | None") -> str:
    if share is None:
        return "not known"
    return f"{share.value:.1%} (95% interval {share.low:.1%} to {share.high:.1%})"
