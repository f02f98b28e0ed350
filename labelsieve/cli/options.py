"""Arguments and options that several commands take."""

import shlex
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

import typer

from labelsieve.errors import InputError

if TYPE_CHECKING:
    from labelsieve.session import Session

Strategy = Literal["mark", "repair", "discard", "resample", "smooth", "consensus"]
IssueKind = Literal["duplicate", "leak", "outlier", "junk"]
ISSUE_KINDS = get_args(IssueKind)

File = Annotated[Path, typer.Argument(help="CSV, TSV, JSON Lines, JSON, Parquet or XLSX.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
Seed = Annotated[int | None, typer.Option(help="Seeds every random choice. [default: 0]")]
Text = Annotated[
    list[str] | None, typer.Option(metavar="COL", help="A text column. Repeat it for each.")
]
Task = Annotated[
    Literal["class", "score", "multilabel"] | None, typer.Option(help="What the labels are.")
]
Read = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY=VALUE",
        help="Override a guess about the file: format, encoding, delimiter, quoting, header, "
        "skip_rows, decimal, sheet, no_label or conventions.",
    ),
]
Server = Annotated[
    str | None, typer.Option(metavar="URL", help="Work on a server, with LABELSIEVE_API_KEY.")
]

JobId = Annotated[str, typer.Argument(metavar="JOB", help="As `clean` or `jobs` prints it.")]
By = Annotated[str | None, typer.Option(metavar="NAME", help="Recorded with each decision.")]
Ask = Annotated[
    bool | None,
    typer.Option(
        "--ask/--no-ask", help="Ask before decisions are replaced. [default: in a terminal]"
    ),
]
Limit = Annotated[int, typer.Option(help="The most to list.")]
After = Annotated[str | None, typer.Option(metavar="NEXT", help="Go on from an earlier listing.")]

Flagged = Annotated[
    bool | None, typer.Option("--flagged/--unflagged", help="Only these rows.", show_default=False)
]
Repairable = Annotated[
    bool | None,
    typer.Option(
        "--repairable/--unrepairable", help="Only rows that `repair` changes, or only the others."
    ),
]
Undecided = Annotated[
    bool | None, typer.Option("--undecided/--decided", help="Only these rows.", show_default=False)
]
Level = Annotated[
    Literal["likely_wrong", "worth_a_look"] | None,
    typer.Option(help="Only the flagged rows with this much doubt."),
]
Pattern = Annotated[
    int | None, typer.Option(metavar="N", help="Only the rows of the summary's pattern N.")
]
Given = Annotated[
    str | None, typer.Option(metavar="LABEL", help="A class, a score, or a range such as 1..2.5.")
]
Suggested = Annotated[str | None, typer.Option(metavar="LABEL", help="Written as --given is.")]
Search = Annotated[
    str | None, typer.Option("--search", "-q", metavar="TEXT", help="Only rows that contain this.")
]
Missing = Annotated[
    str | None, typer.Option(metavar="CLASS", help="Only rows that lack it, and should have it.")
]
Extra = Annotated[
    str | None, typer.Option(metavar="CLASS", help="Only rows that have it, and should not.")
]
WithIssue = Annotated[IssueKind | None, typer.Option(help="Only the rows with this issue.")]
HeldOut = Annotated[
    bool | None, typer.Option("--held-out/--training", help="Only these rows.", show_default=False)
]
Region = Annotated[
    str | None, typer.Option(metavar="X0,Y0,X1,Y1", help="Only the rows in this part of the map.")
]
Unsure = Annotated[
    bool, typer.Option("--unsure", help="Only items that need another rating, least sure first.")
]

Issues = Annotated[bool, typer.Option("--issues", help="Add the column sieve_issues.")]
Drop = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KIND",
        help="Leave out the training rows with this issue: duplicate, leak, outlier or junk. "
        "Of a set of copies, one stays. Repeat it for each.",
    ),
]


def column(help: str) -> Any:
    return typer.Option(metavar="COL", help=help)


Label = Annotated[str | None, column("The label column.")]


def given(**options: object) -> dict[str, Any]:
    """The options that were given."""
    return {name: value for name, value in options.items() if value is not None}


def interactive(ask: bool | None) -> bool:
    return (sys.stdin.isatty() and sys.stdout.isatty()) if ask is None else ask


def assignments(pairs: list[str] | None) -> dict[str, str]:
    settings = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError("invalid_option", f"Write {pair!r} as KEY=VALUE.")
        settings[name.replace("-", "_")] = "\t" if value == r"\t" else value
    return settings


def open_session(server: str | None) -> "Session":
    """The session that --server asks for."""
    # Being told to stop is handled as Ctrl-C is, which cancels a job that is being waited for.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if server:
        from labelsieve.client import Client

        return Client(server)
    from labelsieve.session.local import LocalSession

    return LocalSession()


def command_line(arguments: str, server: str | None) -> str:
    """A command to suggest, which goes to the same place as this one."""
    return f"labelsieve {arguments}" + (f" --server {shlex.quote(server)}" if server else "")
