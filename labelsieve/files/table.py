"""A user's file, seen as rows and columns whatever its format."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from pydantic import JsonValue

from labelsieve.errors import InputError
from labelsieve.files.answers import Answer
from labelsieve.files.cells import Cell, content_of, json_value, printable
from labelsieve.files.conventions import dump_derived, load_derived, recognise
from labelsieve.files.conventions.base import Convention, DerivedColumn, SampledCells, with_derived
from labelsieve.files.conventions.crowds import find_crowd
from labelsieve.files.conventions.survey import survey
from labelsieve.files.limits import past_limit
from labelsieve.files.names import find_column, unique_names
from labelsieve.files.numbers import Mark
from labelsieve.files.profile import Profile, describe_columns
from labelsieve.files.readers.base import FileLayout, Reader, Record
from labelsieve.files.readers.formats import check_file, reader_for
from labelsieve.schemas.common import Notice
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
        self.derived = load_derived(self.reader.layout.derived)
        self.own_columns = self.columns[: len(self.reader.layout.headings)]
        """Those that the file has. Any others are derived from these."""

    def rows(self) -> Iterator[list[JsonValue]]:
        """Streams the data rows, as values that JSON can hold."""
        return ([json_value(cell) for cell in cells] for cells in self.cells())

    def cells(self) -> Iterator[list[Cell]]:
        """Streams the data rows, as `cells_of` gives them."""
        return map(self.cells_of, self.reader.records())

    def cells_of(self, record: Record) -> list[Cell]:
        """A cell for each column, with class ids turned into names and conventions followed."""
        return with_derived(self.reader.named_cells(record), self.derived)

    def answers(self, record: Record, column: int) -> list[Answer] | None:
        """Every answer that a tool keeps behind a column. None for an ordinary column."""
        return _answers(self.reader, self.derived, record, column)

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
    width = len(layout.headings)
    rows = [[*reader.named_cells(r), *[""] * width][:width] for r in checked.sample.records]
    settled = reader.reading.model_copy(update={"decimal": reading.decimal})
    decimal, sample = _describe(layout.headings, rows, settled)
    convention = None if reading.conventions is False else recognise(sample)
    if convention:
        sample = _follow(convention, layout.headings, rows, settled)
        layout.derived = dump_derived(convention.derived)
        message = f"{convention.message} If that is wrong, set `conventions` to false."
        checked.warnings.append(Notice(code="convention", message=message))
    if reading.conventions is not False:
        _count_answers(sample, reader, checked.sample.records)
    layout.version = 1
    no_label = reading.no_label and printable(reading.no_label)
    echoed = {"decimal": decimal, "no_label": no_label, "conventions": reading.conventions}
    reading = reader.reading.model_copy(update=echoed)
    profile = Profile(
        reading=reading,
        layout=json.dumps(asdict(layout)),
        row_count=checked.sample.total_rows,
        sampled=len(rows),
        columns=survey(sample, reading),
        warnings=checked.warnings,
        crowd=None
        if reading.conventions is False
        else find_crowd(sample, checked.sample.total_rows),
    )
    return Table(path, profile)


def reopen_table(path: Path, profile: Profile) -> Table:
    """Opens a file that `open_table` has checked, without reading it."""
    return Table(path, profile)


def _answers(
    reader: Reader, derived: Sequence[DerivedColumn], record: Record, column: int
) -> list[Answer] | None:
    for each in derived:
        if each.column == column:
            return each.answers(reader.cells(record))
    return reader.answers(record, column)


def _count_answers(sample: SampledCells, reader: Reader, records: list[Record]) -> None:
    derived = load_derived(reader.layout.derived)
    for n, column in enumerate(sample.columns):
        if not records or _answers(reader, derived, records[0], n) is None:
            continue
        found = (_answers(reader, derived, record, n) or [] for record in records)
        counts = [sum(bool(content_of(each.label)) for each in answers) for answers in found]
        share = sum(count > 1 for count in counts) / max(sum(map(bool, counts)), 1)
        sample.columns[n] = column.model_copy(update={"several_answers": share})


def _describe(
    headings: list[str], rows: list[list[Cell]], reading: Reading
) -> tuple[Mark, SampledCells]:
    cells = {name: [row[n] for row in rows] for n, name in enumerate(unique_names(headings))}
    decimal, columns = describe_columns(cells, reading.decimal, reading.delimiter)
    return decimal, SampledCells(columns, list(cells.values()))


def _follow(
    convention: Convention, headings: list[str], rows: list[list[Cell]], reading: Reading
) -> SampledCells:
    rows = [with_derived(row, convention.derived) for row in rows]
    _, sample = _describe(headings + convention.added, rows, reading)
    for n, role in convention.roles.items():
        sample.columns[n] = sample.columns[n].model_copy(update={"role": role})
    return sample
