"""What the commands that follow `labelsieve clean` take."""

from typing import Annotated

import typer

JobId = Annotated[str, typer.Argument(metavar="JOB", help="As `clean` or `jobs` prints it.")]
By = Annotated[str | None, typer.Option(metavar="NAME", help="Recorded with each decision.")]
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
Given = Annotated[
    str | None, typer.Option(metavar="LABEL", help="A class, a score, or a range such as 1..2.5.")
]
Suggested = Annotated[str | None, typer.Option(metavar="LABEL", help="Written as --given is.")]
Search = Annotated[
    str | None, typer.Option("--search", "-q", metavar="TEXT", help="Only rows that contain this.")
]
