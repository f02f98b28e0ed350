"""A user's file, seen as rows and columns whatever its format."""

import difflib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from pydantic import JsonValue

from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, content_of, json_value, listed, printable, quoted
from labelsieve.files.limits import past_limit
from labelsieve.files.numbers import Mark, decimal_mark
from labelsieve.files.profile import Profile, describe_column
from labelsieve.files.readers.base import Layout
from labelsieve.files.readers.formats import check_file, reader_for
from labelsieve.schemas.tables import Reading
from labelsieve.settings import Limits

_LONGEST_NAME = 200


class Table:
    def __init__(self, path: Path, profile: Profile) -> None:
        self.profile = profile
        self.reading = profile.reading
        self.columns = [column.name for column in profile.columns]
        self.row_count = profile.row_count
        self.warnings = profile.warnings
        self.reader = reader_for(path, profile.reading, Layout(**json.loads(profile.layout)))

    def rows(self) -> Iterator[list[JsonValue]]:
        """Streams the data rows, as values that JSON can hold."""
        return ([json_value(cell) for cell in cells] for cells in self.cells())

    def cells(self) -> Iterator[list[Cell]]:
        """Streams the data rows, as the file has them but with class ids turned into names."""
        return map(self.reader.named_cells, self.reader.records())

    def index(self, name: str) -> int:
        return self.columns.index(find_column(self.columns, name))


def open_table(path: Path, name: str, reading: Reading, limits: Limits) -> Table:
    """Checks the whole file, and guesses what `reading` leaves out. `name` is only a hint."""
    checked = check_file(path, name, reading, limits)
    reader, layout = checked.reader, checked.reader.layout
    if not checked.tally.rows or not layout.headings:
        raise InputError("no_rows", "The file has no rows of data. Check that it was saved whole.")
    if len(layout.headings) > limits.max_columns:
        raise past_limit(limits, "max_columns")
    sample = [reader.named_cells(record) for record in checked.tally.sample]
    columns = [
        [row[n] if n < len(row) else "" for row in sample] for n in range(len(layout.headings))
    ]
    marks = [decimal_mark(c for c in map(_written, cells) if c) for cells in columns]
    usual: Mark = "," if marks.count(",") > marks.count(".") else "."
    if not any(marks) and reader.reading.delimiter == ";":
        usual = ","
    profile = Profile(
        reading=reader.reading.model_copy(update={"decimal": reading.decimal or usual}),
        layout=json.dumps(asdict(layout)),
        row_count=checked.tally.rows,
        sampled=len(sample),
        columns=[
            describe_column(name, cells, reading.decimal or mark or usual)
            for name, cells, mark in zip(unique_names(layout.headings), columns, marks, strict=True)
        ],
        warnings=checked.warnings,
    )
    return Table(path, profile)


def reopen_table(path: Path, profile: Profile) -> Table:
    """Opens a file that `open_table` has checked, without reading it."""
    return Table(path, profile)


def find_column(columns: Sequence[str], name: str) -> str:
    if name in columns:
        return name
    key = name.strip().casefold()
    alike = [column for column in columns if column.casefold() == key]
    if len(alike) == 1:
        return alike[0]
    by_key = {column.casefold(): column for column in columns}
    nested = [other for other in by_key if other.endswith(f".{key}")]
    nearest = nested or difflib.get_close_matches(key[:_LONGEST_NAME], by_key, n=1, cutoff=0.5)
    hint = f" Did you mean {quoted(by_key[nearest[0]])}?" if nearest else ""
    raise InputError(
        "unknown_column",
        f"There is no column {quoted(name)}.{hint} The columns are {listed(columns, 20)}.",
    )


def unique_names(headings: Sequence[str]) -> list[str]:
    wanted = [
        printable(content_of(heading))[:_LONGEST_NAME] or f"column_{number}"
        for number, heading in enumerate(headings, 1)
    ]
    reserved = set(wanted)
    names: dict[str, None] = {}
    for base in wanted:
        name, copy = base, 1
        while name in names or (copy > 1 and name in reserved):
            copy += 1
            name = f"{base}_{copy}"
        names[name] = None
    return list(names)


def _written(cell: Cell) -> str:
    return cell.strip() if isinstance(cell, str) else ""
