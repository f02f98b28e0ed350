"""Writes the cleaned file, and new tables."""

from collections.abc import Iterable, Iterator, Sequence

from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, Percentage, content_of
from labelsieve.files.export.edits import Edit, EditOptions, Editor, RowOutcome
from labelsieve.files.export.output import Output
from labelsieve.files.export.twins import holds_amounts
from labelsieve.files.mapping.vocabulary import OWN_COLUMNS
from labelsieve.files.numbers import number_in
from labelsieve.files.readers.base import Record
from labelsieve.files.table import Table
from labelsieve.files.writers.delimited import own_dialect, standard_delimited
from labelsieve.files.writers.json_rows import own_json, standard_json
from labelsieve.files.writers.lines import own_lines
from labelsieve.files.writers.streams import gzipped, spooled
from labelsieve.schemas.tables import Format, Mapping, UploadFormat


def cleaned_file(
    table: Table,
    mapping: Mapping,
    outcomes: Iterable[RowOutcome],
    output: Output,
    *,
    round_scores: bool = True,
    consensus: bool = False,
    issues: bool = False,
) -> Iterator[bytes]:
    """`outcomes` are sorted by row. Whatever the format cannot hold is refused by this call
    itself, before there is a first byte to send.

    `round_scores` gives a model's scores as many decimals as the column has, which would undo
    smoothing. A person's score is never rounded. `issues` adds `sieve_issues`.

    A crowd has one outcome for each item, at its first row. `consensus` keeps only that row.
    Without it every rating's row stays, and only a person's label replaces a rating.
    """
    packs = output.packs(table)
    if consensus:
        # A mean of ratings lies between them, but a tool takes only the values that it offers.
        formats = {output.format_for(table), table.reading.format}
        for_tool = len(formats) == 1 or formats == {"json", "jsonl"}
        round_scores = for_tool and mapping.votes == [mapping.label]
    editor = Editor(table, mapping, outcomes, EditOptions(round_scores, consensus, issues))
    chunks = _write(editor, output)
    if packs:
        chunks = gzipped(chunks)
    return spooled(lambda file: file.writelines(chunks)) if editor.may_refuse else chunks


def table_file(
    columns: Sequence[str], rows: Iterable[Sequence[Cell]], format: UploadFormat
) -> Iterator[bytes]:
    if format in ("fasttext", "rasa"):
        raise InputError(
            "format_cannot_hold",
            f"The {format} format cannot hold a table. Export the dataset as csv, and use that.",
        )
    if format in ("csv", "tsv", "xlsx"):
        return _write_grid(columns, rows, Output(format), sheet=None)
    return _write_records((dict(zip(columns, row, strict=True)) for row in rows), columns, format)


def _write(editor: Editor, output: Output) -> Iterator[bytes]:
    table, reader = editor.table, editor.table.reader
    format = output.format_for(table)
    if format == table.reading.format == "parquet":
        from labelsieve.files.writers.parquet_copy import edited_parquet

        return edited_parquet(editor)
    if format == "xlsx" and reader.layout.in_place:
        from labelsieve.files.writers.xlsx_copy import edited_workbook

        return edited_workbook(editor)
    if output.keeps_lines(table):
        return own_lines(editor)
    if output.format is None and format in ("csv", "tsv"):
        return own_dialect(editor, output.escape_formulas)
    if format in ("csv", "tsv", "xlsx"):
        # In a grid a chat is one cell of JSON, so its turns are given columns too.
        extra = table.columns[len(table.own_columns) :] if _has_derived_text(table) else []
        headings = [*(reader.layout.headings[n] for n in editor.kept), *extra, *editor.added]
        rows: Iterator[list[Cell]] = (_grid_row(editor, e, len(extra)) for e in editor.edits())
        if format == "xlsx" and holds_amounts(editor.mapping) and reader.layout.version:
            rows = _with_numbers(editor, rows)
        sheet = table.reading.sheet if table.reading.format == "xlsx" else None
        return _write_grid(headings, rows, Output(format, None, output.escape_formulas), sheet)
    # Label Studio cannot load Parquet, and other programs need its answers as columns.
    flat = format == "parquet" and reader.layout.version and reader.layout.controls
    controls = table.own_columns[len(reader.layout.paths) :] if flat else []
    records = (_record(editor, edit, controls) for edit in editor.edits())
    # A list that deep belongs to some tool's format, such as Rasa's, and is no use without it.
    if output.format is None or (format == "json" and reader.layout.deep):
        return own_json(records, reader)
    roots = [path[0] for path in reader.layout.paths] or table.own_columns
    names = [name for name in dict.fromkeys(roots) if name not in OWN_COLUMNS]
    return _write_records(records, [*names, *controls, *editor.added], format)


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


def _has_derived_text(table: Table) -> bool:
    return any(column.role == "text" for column in table.profile.columns)


def _grid_row(editor: Editor, edit: Edit, derived: int) -> list[Cell]:
    cells = editor.table.reader.cells(edit.record)
    extra = editor.table.cells_of(edit.record)[-derived:] if derived else []
    return [*(cells[n] for n in editor.kept), *extra, *edit.added]


def _with_numbers(editor: Editor, rows: Iterable[list[Cell]]) -> Iterator[list[Cell]]:
    """Scores that were text become numbers, which a spreadsheet can sort and sum. Other text
    stays text, since `007` may be an id."""
    table, mapping = editor.table, editor.mapping
    label = None if editor.gained else mapping.label
    roles = [label, mapping.verified, mapping.gold, mapping.confidence, *(mapping.votes or [])]
    roles += [*(mapping.opinions or []), *(mapping.predictions or [])]
    marks = {n: table.profile.columns[n].decimal for n in map(table.index, filter(None, roles))}
    places = {editor.kept.index(n): mark for n, mark in marks.items() if n in editor.kept}
    if editor.like is not None:
        for name in filter(None, (editor.gained, "sieve_given", "sieve_suggested")):
            places[editor.added.index(name) - len(editor.added)] = marks[editor.like]
    for row in rows:
        for place, mark in places.items():
            if isinstance(cell := row[place], str) and (score := number_in(cell, mark)) is not None:
                row[place] = Percentage(score) if content_of(cell).endswith("%") else score
        yield row


def _record(editor: Editor, edit: Edit, controls: list[str]) -> Record:
    record = edit.record
    if not isinstance(record, dict):
        record = dict(zip(editor.table.own_columns, record, strict=True))
    kept = {key: value for key, value in record.items() if key not in OWN_COLUMNS}
    if controls:
        kept |= zip(controls, editor.table.reader.cells(record)[-len(controls) :], strict=True)
    return kept | dict(zip(editor.added, edit.added, strict=True))
