"""Settles how a CSV or TSV file is written, by reading all of it."""

from collections import Counter
from dataclasses import dataclass, field, replace

from labelsieve.errors import InputError, LimitError
from labelsieve.files.cells import rows_have
from labelsieve.files.limits import check_cells, longest_row, past_limit
from labelsieve.files.readers.base import Checked, Reader, Tally
from labelsieve.files.readers.delimited import DelimitedReader, Line, MalformedRowError
from labelsieve.files.readers.delimiter import find_delimiter, named_delimiter
from labelsieve.files.readers.header import HEAD_ROWS, default_headings, find_header
from labelsieve.files.readers.text import TextFile
from labelsieve.schemas.common import Notice
from labelsieve.schemas.tables import Reading
from labelsieve.settings import Limits


@dataclass
class _Attempt(Checked):
    """One way to take a file's quotes, and the signs that it is the wrong way."""

    short: list[int] = field(default_factory=list)
    short_with_quotes: bool = False
    swallowing: int | None = None
    """The first line of a cell that seems to hold whole rows."""
    bare_quotes: bool = False
    quoted_cells: bool = False


def check_delimited(file: TextFile, asked: Reading, usual: str, limits: Limits) -> Checked:
    if asked.delimiter is None:
        delimiter, warnings = find_delimiter(file.head, usual)
    else:
        delimiter, warnings = named_delimiter(asked.delimiter), []
    reading = asked.model_copy(
        update={
            "format": "tsv" if delimiter == "\t" else "csv",
            "encoding": file.encoding,
            "delimiter": delimiter,
            "sheet": None,
        }
    )
    attempt = _attempt(file, reading, limits) if asked.quoting else _settle(file, reading, limits)
    if attempt.short:
        message = (
            f"{rows_have(len(attempt.short))} fewer cells than the others, first at line "
            f"{attempt.short[0]}. The missing cells were padded as empty."
        )
        warnings.append(Notice(code="short_rows", message=message))
    return Checked(attempt.reader, attempt.tally, attempt.warnings + warnings)


def _settle(file: TextFile, reading: Reading, limits: Limits) -> _Attempt:
    """Tries standard quoting, and then none: a stray quote must never merge two rows."""
    standard = _try(file, reading.model_copy(update={"quoting": "standard"}), limits)
    if isinstance(standard, _Attempt) and not (standard.swallowing or standard.bare_quotes):
        return standard
    plain = _try(file, reading.model_copy(update={"quoting": "none"}), limits)
    if isinstance(plain, InputError) or not _is_believable(plain, standard):
        if isinstance(standard, InputError):
            raise standard
        # Commas are common in quoted prose, so there it takes a short row too.
        if reading.delimiter == "\t" or standard.swallowing in standard.short:
            _warn_of_swallowing(standard)
        return standard
    if isinstance(standard, _Attempt):
        if not standard.quoted_cells and not standard.swallowing:
            return plain  # The same cells either way, and new rows will be written alike.
        if reading.delimiter != "\t" and plain.tally.rows < standard.tally.rows + 2:
            _warn_of_swallowing(standard)
            return standard
    message = (
        "The double quotes in this file do not follow the rules of CSV, so they were read as "
        "ordinary characters, with one row to a line. If that is wrong, set `quoting` to standard."
    )
    plain.warnings.append(Notice(code="quoting_guessed", message=message))
    return plain


def _warn_of_swallowing(attempt: _Attempt) -> None:
    if attempt.swallowing:
        message = (
            f"A quoted cell at line {attempt.swallowing} runs over several lines that look like "
            "rows. If its quote is a stray one, remove it or set `quoting` to none."
        )
        attempt.warnings.append(Notice(code="quoting_guessed", message=message))


def _is_believable(plain: _Attempt, standard: _Attempt | InputError) -> bool:
    """Read without quoting, a cell that really has several lines falls into short rows."""
    if any(name.startswith('"') for name in plain.reader.layout.headings):
        return False
    allowed = plain.tally.rows // 50 if isinstance(standard, InputError) else len(standard.short)
    return len(plain.short) <= allowed and not plain.short_with_quotes


def _try(file: TextFile, reading: Reading, limits: Limits) -> _Attempt | InputError:
    try:
        return _attempt(file, reading, limits)
    except (MalformedRowError, LimitError) as error:
        if error.code == "too_many_rows" and reading.quoting == "standard":
            raise
        return error


def _attempt(file: TextFile, reading: Reading, limits: Limits) -> _Attempt:
    reader, widest, warnings = _read_head(file, reading, limits)
    attempt = _Attempt(reader, Tally(limits), warnings)
    width = len(reader.layout.headings)
    for row in reader.data(limits):
        if len(row) > width and (len(row) > widest or any(map(str.strip, row[width:]))):
            raise _too_many_cells(row, reader)
        if len(row.text) > limits.max_cell_bytes // 4:
            check_cells(row, limits, f"Line {row.number}")
        if len(row) < width:
            attempt.short.append(row.number)
            attempt.short_with_quotes |= row.text.count('"') % 2 == 1
        if '"' in row.text and reading.quoting == "standard":
            _note_quotes(row, attempt)
        attempt.tally.add(row, len(row.text) + 50 * width)
    return attempt


def _read_head(
    file: TextFile, reading: Reading, limits: Limits
) -> tuple[DelimitedReader, int, list[Notice]]:
    """Also gives the most cells a row may have: more than the header if rows end in a delimiter."""
    reader = DelimitedReader(file.path, reading, replace(file.layout))
    head: list[Line] = []
    size = 0
    for row in reader.lines(limits, strict=False):
        if len(row) > limits.max_columns:
            raise past_limit(limits, "max_columns", f"Line {row.number}")
        head.append(row)
        size += len(row.text)
        if len(head) > HEAD_ROWS + (reading.skip_rows or 0) or size > longest_row(limits):
            break
    header = find_header(head, reading)
    if not file.layout.spaced and _is_spaced(header.cells, head, reading):
        return _read_head(replace(file, layout=replace(file.layout, spaced=True)), reading, limits)
    widths = Counter(len(row) for row in head[header.skip_rows :] if any(row))
    usual = widths.most_common(1)[0][0] if widths else 0
    width = max(usual, len(header.cells)) if widths[len(header.cells)] > 1 else usual
    reader.layout.headings = header.cells if header.present else default_headings(width)
    found = {"header": header.present, "skip_rows": header.skip_rows}
    reader.reading = reading.model_copy(update=found)
    return reader, usual, header.warnings


def _is_spaced(first: list[str], head: list[Line], reading: Reading) -> bool:
    """A space after each delimiter is part of the cell, unless it hides opening quotes."""
    spaced = len(first) > 1 and all(cell.startswith(" ") for cell in first[1:])
    return spaced and any(f'{reading.delimiter} "' in row.text for row in head)


def _note_quotes(row: Line, attempt: _Attempt) -> None:
    delimiter = attempt.reader.reading.delimiter or ","
    gaps = len(attempt.reader.layout.headings) - 1
    for cell in row:
        if ("\n" in cell or "\r" in cell) and gaps and cell.count(delimiter) >= gaps:
            attempt.swallowing = attempt.swallowing or row.number
    if delimiter == "\t":
        # A program that quotes cells never leaves a quote bare inside one.
        for piece in row.text.split("\t"):
            if piece.startswith('"'):
                attempt.quoted_cells = True
            elif '"' in piece and piece.rstrip("\r\n") in row:
                attempt.bare_quotes = True


def _too_many_cells(row: Line, reader: Reader) -> MalformedRowError:
    delimiter = reader.reading.delimiter or ","
    name = {",": "a comma", ";": "a semicolon", "\t": "a tab"}.get(delimiter, delimiter)
    others = "the header has" if reader.reading.header else "the other rows have"
    return MalformedRowError(
        "too_many_cells",
        f"Line {row.number} has {len(row)} cells but {others} {len(reader.layout.headings)}. "
        f"If a text holds {name}, put it in double quotes. If the file is read wrongly, set "
        "`delimiter` or `skip_rows`.",
    )
