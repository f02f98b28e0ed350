"""A user's file, seen as rows and columns whatever its format."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from pydantic import JsonValue

from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, json_value
from labelsieve.files.limits import past_limit
from labelsieve.files.names import find_column, unique_names
from labelsieve.files.profile import Profile, describe_columns
from labelsieve.files.readers.base import FileLayout
from labelsieve.files.readers.formats import check_file, reader_for
from labelsieve.schemas.tables import Reading
from labelsieve.settings import Limits


class Table:
    def __init__(self, path: Path, profile: Profile) -> None:
        self.profile = profile
        self.reading = profile.reading
        self.columns = [column.name for column in profile.columns]
        self.row_count = profile.row_count
        self.warnings = profile.warnings
        self.reader = reader_for(path, profile.reading, FileLayout(**json.loads(profile.layout)))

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
    if not checked.sample.total_rows or not layout.headings:
        raise InputError("no_rows", "The file has no rows of data. Check that it was saved whole.")
    if len(layout.headings) > limits.max_columns:
        raise past_limit(limits, "max_columns")
    rows = [reader.named_cells(record) for record in checked.sample.records]
    cells = {
        name: [row[number] if number < len(row) else "" for row in rows]
        for number, name in enumerate(unique_names(layout.headings))
    }
    decimal, columns = describe_columns(cells, reading.decimal, reader.reading.delimiter)
    profile = Profile(
        reading=reader.reading.model_copy(update={"decimal": decimal}),
        layout=json.dumps(asdict(layout)),
        row_count=checked.sample.total_rows,
        sampled=len(rows),
        columns=columns,
        warnings=checked.warnings,
    )
    return Table(path, profile)


def reopen_table(path: Path, profile: Profile) -> Table:
    """Opens a file that `open_table` has checked, without reading it."""
    return Table(path, profile)
