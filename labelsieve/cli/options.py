"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from labelsieve.errors import InputError

File = Annotated[Path, typer.Argument(help="CSV, TSV, JSON Lines, JSON, Parquet or XLSX.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
Seed = Annotated[int | None, typer.Option(help="Seeds every random choice. [default: 0]")]
Text = Annotated[
    list[str] | None, typer.Option(metavar="COL", help="The text column. Give it twice for pairs.")
]
Task = Annotated[Literal["class", "score"] | None, typer.Option(help="What the labels are.")]
Read = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY=VALUE",
        help="Override a guess about the file: format, encoding, delimiter, quoting, header, "
        "skip_rows, decimal or sheet.",
    ),
]


def column(help: str) -> Any:
    return typer.Option(metavar="COL", help=help)


Label = Annotated[str | None, column("The label column.")]


def given(**options: object) -> dict[str, Any]:
    """The options that were given."""
    return {name: value for name, value in options.items() if value is not None}


def assignments(pairs: list[str] | None) -> dict[str, str]:
    settings = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError("invalid_option", f"Write {pair!r} as KEY=VALUE.")
        settings[name.replace("-", "_")] = "\t" if value == r"\t" else value
    return settings
