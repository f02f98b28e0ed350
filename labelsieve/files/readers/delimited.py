"""Reads CSV, TSV and their kin."""

import csv
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from labelsieve.errors import InputError, LimitError
from labelsieve.files.cells import rows_have
from labelsieve.files.limits import check_cells, longest_row, past_limit, row_too_long
from labelsieve.files.readers.base import Checked, Reader, Tally
from labelsieve.files.readers.delimiter import find_delimiter, named_delimiter
from labelsieve.files.readers.header import HEAD_ROWS, default_headings, find_header
from labelsieve.files.readers.text import TextFile, open_text
from labelsieve.schemas.common import Notice
from labelsieve.schemas.tables import Reading
from labelsieve.settings import Limits

# This limit is one for the whole process. Rows are measured before they reach the parser.
csv.field_size_limit(2**31 - 1)


class Line(list[str]):
    """A row's cells, with the text they were parsed from and the line where it starts."""

    __slots__ = ("number", "text")
    number: int
    text: str


class MalformedRowError(InputError):
    def __init__(self, code: str, message: str, line: int = 0) -> None:
        super().__init__(code, message)
        self.line = line


class DelimitedReader(Reader):
    def records(self) -> Iterator[list[str]]:
        width = len(self.layout.headings)
        for row in self.data():
            yield row if len(row) == width else [*row[:width], *[""] * (width - len(row))]

    def data(self, limits: Limits | None = None) -> Iterator[Line]:
        rows = islice(self.lines(limits), self.reading.skip_rows, None)
        filled = (row for row in rows if any(map(str.strip, row)))
        return islice(filled, int(bool(self.reading.header)), None)

    def lines(self, limits: Limits | None, strict: bool = True) -> Iterator[Line]:
        taken: list[str] = []
        number = 1
        parser = csv.reader(
            self._feed(taken, limits),
            delimiter=self.reading.delimiter or ",",
            quoting=csv.QUOTE_NONE if self.reading.quoting == "none" else csv.QUOTE_MINIMAL,
            skipinitialspace=self.layout.spaced,
            strict=strict,
        )
        try:
            for cells in parser:
                row = Line(cells)
                row.number, row.text = number, "".join(taken)
                number += len(taken)
                taken.clear()
                yield row
        except csv.Error:
            raise MalformedRowError(
                "malformed_quotes",
                f"Line {number} has a double quote that is not closed at the end of its cell. "
                'Inside a quoted cell, write a quote twice (""). If quotes are ordinary '
                "characters in this file, set `quoting` to none.",
                number,
            ) from None

    def _feed(self, taken: list[str], limits: Limits | None) -> Iterator[str]:
        """Hands lines to the parser. `taken` holds those of the row being parsed."""
        longest = longest_row(limits) if limits else 2**31 - 2
        size = number = blank = 0
        with open_text(self.path, self.reading.encoding, self.layout) as stream:
            while line := stream.readline(longest + 1):
                number += 1
                size = size + len(line) if taken else len(line)
                if limits and size > longest:
                    raise row_too_long(limits, number - len(taken))
                if not taken:
                    blank += 1
                    # Empty rows cost time too, so they cannot go on for ever.
                    if limits and blank > 2 * limits.max_rows + HEAD_ROWS:
                        raise past_limit(limits, "max_rows")
                taken.append(line)
                yield line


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
    if isinstance(standard, _Attempt) and not (
        standard.swallowing or (standard.bare_quotes and standard.quoted_cells)
    ):
        return standard
    plain = _try(file, reading.model_copy(update={"quoting": "none"}), limits)
    if isinstance(plain, _Attempt) and not plain.short_with_quotes and not _quotes_names(plain):
        message = (
            "The double quotes in this file do not follow the rules of CSV, so they were read as "
            "ordinary characters, with one row to a line. If that is wrong, set `quoting` to "
            "standard."
        )
        plain.warnings.append(Notice(code="quoting_guessed", message=message))
        return plain
    if isinstance(standard, InputError):
        raise standard
    if standard.swallowing and (reading.delimiter == "\t" or standard.swallowing in standard.short):
        message = (
            f"A quoted cell at line {standard.swallowing} runs over several lines that look like "
            "rows. If its quote is a stray one, remove it or set `quoting` to none."
        )
        standard.warnings.append(Notice(code="quoting_guessed", message=message))
    return standard


def _quotes_names(attempt: _Attempt) -> bool:
    return any(name.startswith('"') for name in attempt.reader.layout.headings)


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
    if len(header.cells) > 1 and all(cell.startswith(" ") for cell in header.cells[1:]):
        if any(f'{reading.delimiter} "' in row.text for row in head) and not file.layout.spaced:
            spaced = replace(file, layout=replace(file.layout, spaced=True))
            return _read_head(spaced, reading, limits)
    widths = Counter(len(row) for row in head[header.skip_rows :] if any(row))
    usual = widths.most_common(1)[0][0] if widths else 0
    width = max(usual, len(header.cells)) if widths[len(header.cells)] > 1 else usual
    reader.layout.headings = header.cells if header.present else default_headings(width)
    found = {"header": header.present, "skip_rows": header.skip_rows}
    reader.reading = reading.model_copy(update=found)
    return reader, usual, header.warnings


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
        row.number,
    )
