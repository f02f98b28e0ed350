"""`labelsieve make`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from labelsieve.cli import options
from labelsieve.cli.options import File, Label, Read, Seed, Task, Text, column, given


def make(
    recipe: Annotated[
        Literal["corrupt", "ratings", "synthetic-pairs"],
        typer.Argument(
            help="Make labels wrong, turn two classes into ratings, or make scored pairs."
        ),
    ],
    file: File,
    output: Annotated[Path, typer.Option("--output", "-o", help="The new file.")],
    rate: Annotated[float | None, typer.Option(help="corrupt: the share. [default: 0.2]")] = None,
    positive: Annotated[str | None, typer.Option(help="ratings: the class rated high.")] = None,
    rule: Annotated[
        Literal["topic", "name"] | None, typer.Option(help="synthetic-pairs: what a group is.")
    ] = None,
    rows: Annotated[int | None, typer.Option(help="synthetic-pairs: the most to make.")] = None,
    text: Text = None,
    label: Label = None,
    task: Task = None,
    group: Annotated[str | None, column("synthetic-pairs: each text's topic or name.")] = None,
    seed: Seed = None,
    read: Read = None,
) -> None:
    """Make a new dataset from a file by a recipe."""
    from labelsieve import files
    from labelsieve.errors import InputError
    from labelsieve.schemas.datasets import RecipeRequest
    from labelsieve.schemas.problem import validated
    from labelsieve.schemas.tables import Reading
    from labelsieve.services.datasets.recipes import made_file
    from labelsieve.settings import load_settings
    from labelsieve.terminal.paths import check_target, readable, write_whole

    request = given(
        recipe=given(name=recipe, rate=rate, positive=positive, rule=rule, rows=rows),
        mapping=given(text=text, label=label, task=task, group=group),
        seed=seed,
    )
    asked, settings = validated(RecipeRequest, request), load_settings()
    check_target(output, file)
    wanted = files.output_for(output)
    if wanted.gzip:
        raise InputError("invalid_output", "`make` writes no gzip. Leave .gz off the name.")
    reading = validated(Reading, options.assignments(read))
    table = files.open_table(readable(file), file.name, reading, settings)
    write_whole(output, made_file(table, asked, wanted.format_for(table), settings))
    print(f"Wrote {output}")
