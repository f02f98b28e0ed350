"""Says how a file reads and what its columns hold, without storing anything."""

from itertools import islice
from pathlib import Path

from pydantic import JsonValue

from labelsieve import files
from labelsieve.errors import InputError
from labelsieve.schemas.common import Notice
from labelsieve.schemas.datasets import DatasetRow, Inspection
from labelsieve.schemas.tables import Mapping, Reading
from labelsieve.settings import Limits

PREVIEW_ROWS = 10


def inspect_file(path: Path, reading: Reading, limits: Limits) -> Inspection:
    table = files.open_table(path, path.name, reading, limits)
    mapping, doubts = guess_mapping(table.profile)
    first_rows = enumerate(islice(table.rows(), PREVIEW_ROWS))
    return Inspection(
        name=path.name,
        rows=table.row_count,
        columns=table.columns,
        reading=table.reading,
        mapping=mapping,
        preview=[named_row(table.columns, row, cells) for row, cells in first_rows],
        warnings=[*table.warnings, *doubts],
    )


def guess_mapping(profile: files.Profile) -> tuple[Mapping, list[Notice]]:
    """A file whose columns cannot be guessed is still a dataset: a job can name them."""
    try:
        return files.resolve_mapping(profile, Mapping())
    except InputError as error:
        return Mapping(), [Notice(code=error.code, message=error.message)]


def sheet_names(table: files.Table) -> list[str]:
    if table.reading.format != "xlsx":
        return []
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    with table.reader.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        return [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]


def named_row(columns: list[str], row: int, cells: list[JsonValue]) -> DatasetRow:
    return DatasetRow(row=row, cells=dict(zip(columns, cells, strict=True)))
