"""Writes the cleaned file, and new tables."""

from collections.abc import Iterable, Iterator, Sequence

from labelsieve.files.cells import Cell
from labelsieve.files.export.edits import Edit, Editor, RowOutcome
from labelsieve.files.export.output import Output
from labelsieve.files.mapping.vocabulary import ADDED_COLUMNS
from labelsieve.files.readers.base import Record
from labelsieve.files.table import Table
from labelsieve.files.writers.delimited import own_dialect, standard_delimited
from labelsieve.files.writers.json_rows import own_json, standard_json
from labelsieve.files.writers.streams import gzipped, spooled
from labelsieve.schemas.tables import Format, Mapping


def cleaned_file(
    table: Table,
    mapping: Mapping,
    outcomes: Iterable[RowOutcome],
    output: Output,
    *,
    round_scores: bool = True,
) -> Iterator[bytes]:
    """`outcomes` are sorted by row. Whatever the format cannot hold is refused by this call
    itself, before there is a first byte to send.

    `round_scores` gives a model's scores as many decimals as the column has, which would undo
    smoothing. A person's score is never rounded.
    """
    packs = output.packs(table)
    editor = Editor(table, mapping, outcomes, round_scores)
    chunks = _write(editor, output)
    if packs:
        chunks = gzipped(chunks)
    return spooled(lambda file: file.writelines(chunks)) if editor.may_refuse else chunks


def table_file(
    columns: Sequence[str], rows: Iterable[Sequence[Cell]], format: Format
) -> Iterator[bytes]:
    if format in ("csv", "tsv", "xlsx"):
        return _write_grid(columns, rows, Output(format), sheet=None)
    return _write_records((dict(zip(columns, row, strict=True)) for row in rows), columns, format)


def _write(editor: Editor, output: Output) -> Iterator[bytes]:
    table, reader = editor.table, editor.table.reader
    format = output.format_for(table)
    if format == table.reading.format == "parquet":
        from labelsieve.files.writers.parquet_copy import edited_parquet

        return edited_parquet(editor)
    if output.format is None and format in ("csv", "tsv"):
        return own_dialect(editor, output.escape_formulas)
    if format in ("csv", "tsv", "xlsx"):
        headings = [*(reader.layout.headings[n] for n in editor.kept), *ADDED_COLUMNS]
        rows = ([*_kept_cells(editor, edit), *edit.added] for edit in editor.edits())
        sheet = table.reading.sheet if table.reading.format == "xlsx" else None
        return _write_grid(headings, rows, Output(format, None, output.escape_formulas), sheet)
    records = (_record(editor, edit) for edit in editor.edits())
    if output.format is None:
        return own_json(records, reader)
    roots = [path[0] for path in reader.layout.paths] or table.columns
    names = [name for name in dict.fromkeys(roots) if name not in ADDED_COLUMNS]
    return _write_records(records, [*names, *ADDED_COLUMNS], format)


def _write_grid(
    headings: Sequence[str], rows: Iterable[Sequence[Cell]], output: Output, sheet: str | None
) -> Iterator[bytes]:
    if output.format == "xlsx":
        from labelsieve.files.writers.xlsx import xlsx_file

        return xlsx_file(headings, rows, sheet)
    delimiter = "\t" if output.format == "tsv" else ","
    return standard_delimited(headings, rows, delimiter, output.escape_formulas)


def _write_records(
    records: Iterable[Record], names: Sequence[str], format: Format
) -> Iterator[bytes]:
    if format == "parquet":
        from labelsieve.files.writers.parquet import parquet_file

        return parquet_file(records, names)
    return standard_json(records, lines=format == "jsonl")


def _kept_cells(editor: Editor, edit: Edit) -> list[Cell]:
    cells = editor.table.reader.cells(edit.record)
    return [cells[n] for n in editor.kept]


def _record(editor: Editor, edit: Edit) -> Record:
    record = edit.record
    if not isinstance(record, dict):
        record = dict(zip(editor.table.columns, record, strict=True))
    kept = {key: value for key, value in record.items() if key not in ADDED_COLUMNS}
    return kept | dict(zip(ADDED_COLUMNS, edit.added, strict=True))
