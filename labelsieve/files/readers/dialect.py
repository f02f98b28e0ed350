"""Settles how a CSV or TSV file is written: the delimiter from its top, quoting from all of it."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import islice

from labelsieve.errors import InputError, LimitError
from labelsieve.files.cells import quoted, rows_have
from labelsieve.files.limits import check_cells, longest_row, past_limit
from labelsieve.files.mapping.vocabulary import is_known_name
from labelsieve.files.readers.base import CheckedFile, Reader, RowSample
from labelsieve.files.readers.delimited import DelimitedReader, MalformedRowError, ParsedRow
from labelsieve.files.readers.header import (
    HEAD_ROWS,
    Header,
    default_headings,
    find_header,
    is_empty,
)
from labelsieve.files.readers.text import TextFile
from labelsieve.schemas.common import Notice
from labelsieve.schemas.tables import Reading
from labelsieve.settings import Limits

# On a tie the first wins: texts and decimals are full of commas, and seldom hold a tab.
_DELIMITER_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_SPELT_OUT = {"\\t": "\t", "tab": "\t"}
_ESCAPED = re.compile(r"\\.")
_SPACED_NAMES = re.compile(r'"[^"\r\n]+"( "[^"\r\n]+")+[\r\n]')
"""The header that R's `write.table` writes by default."""


@dataclass
class _Trial(CheckedFile):
    """One way to take a file's quotes, and the signs that it is the wrong way."""

    short_lines: list[int] = field(default_factory=list)
    short_with_quotes: bool = False
    merged_line: int | None = None
    """The first line of a cell that seems to hold whole rows."""
    bare_quotes: bool = False
    quoted_cells: bool = False


def check_delimited(file: TextFile, asked: Reading, usual: str, limits: Limits) -> CheckedFile:
    if asked.delimiter is None:
        delimiter, warnings = _find_delimiter(file.head, usual)
    else:
        delimiter, warnings = _named_delimiter(asked.delimiter), []
    if delimiter == "\\" and asked.quoting == "backslash":
        raise InputError(
            "invalid_reading", "A backslash cannot be both the `delimiter` and the `quoting`."
        )
    reading = asked.model_copy(
        update={
            "format": "tsv" if delimiter == "\t" else "csv",
            "encoding": file.encoding,
            "delimiter": delimiter,
            "sheet": None,
        }
    )
    trial = (
        _read_all(file, reading, limits)
        if asked.quoting
        else _choose_quoting(file, reading, limits)
    )
    if trial.short_lines:
        message = (
            f"{rows_have(len(trial.short_lines))} fewer cells than the others, first at line "
            f"{trial.short_lines[0]}. The missing cells were padded as empty."
        )
        warnings.append(Notice(code="short_rows", message=message))
    return CheckedFile(trial.reader, trial.sample, trial.warnings + warnings)


def _choose_quoting(file: TextFile, reading: Reading, limits: Limits) -> _Trial:
    """Tries standard quoting, and then none: a stray quote must never merge two rows."""
    standard = _read_or_error(file, reading.model_copy(update={"quoting": "standard"}), limits)
    if isinstance(standard, _Trial) and not (standard.merged_line or standard.bare_quotes):
        return standard
    if isinstance(standard, MalformedRowError) and reading.delimiter != "\\":
        escaped = _read_or_error(file, reading.model_copy(update={"quoting": "backslash"}), limits)
        if isinstance(escaped, _Trial) and not (escaped.short_lines or escaped.bare_quotes):
            message = (
                "A backslash was taken to escape the quote or delimiter after it. If that is "
                "wrong, set `quoting`."
            )
            escaped.warnings.append(Notice(code="quoting_guessed", message=message))
            return escaped
    plain = _read_or_error(file, reading.model_copy(update={"quoting": "none"}), limits)
    if isinstance(plain, InputError) or not _is_plausible(plain, standard):
        if isinstance(standard, InputError):
            raise standard
        # Commas are common in quoted prose, so there it takes a short row too.
        if reading.delimiter == "\t" or standard.merged_line in standard.short_lines:
            _warn_of_merged_rows(standard)
        return standard
    if isinstance(standard, _Trial):
        if not standard.quoted_cells and not standard.merged_line:
            return plain  # The same cells either way, and new rows will be written alike.
        if reading.delimiter != "\t" and plain.sample.total_rows < standard.sample.total_rows + 2:
            _warn_of_merged_rows(standard)
            return standard
    message = (
        "The double quotes in this file do not follow the rules of CSV, so they were read as "
        "ordinary characters, with one row to a line. If that is wrong, set `quoting` to standard."
    )
    plain.warnings.append(Notice(code="quoting_guessed", message=message))
    return plain


def _warn_of_merged_rows(trial: _Trial) -> None:
    if trial.merged_line:
        message = (
            f"A quoted cell at line {trial.merged_line} runs over several lines that look like "
            "rows. If its quote is a stray one, remove it or set `quoting` to none."
        )
        trial.warnings.append(Notice(code="quoting_guessed", message=message))


def _is_plausible(plain: _Trial, standard: _Trial | InputError) -> bool:
    """Read without quoting, a cell that really has several lines falls into short rows."""
    if any(name.startswith('"') for name in plain.reader.layout.headings):
        return False
    allowed = (
        plain.sample.total_rows // 50
        if isinstance(standard, InputError)
        else len(standard.short_lines)
    )
    return len(plain.short_lines) <= allowed and not plain.short_with_quotes


def _read_or_error(file: TextFile, reading: Reading, limits: Limits) -> _Trial | InputError:
    try:
        return _read_all(file, reading, limits)
    except (MalformedRowError, LimitError) as error:
        if error.code == "too_many_rows" and reading.quoting == "standard":
            raise
        return error


def _read_all(file: TextFile, reading: Reading, limits: Limits) -> _Trial:
    reader, widest, warnings = _read_head(file, reading, limits)
    trial = _Trial(reader, RowSample(limits), warnings)
    width = len(reader.layout.headings)
    for row in reader.data_rows(limits):
        if len(row) > width and (len(row) > widest or any(map(str.strip, row[width:]))):
            raise _too_many_cells(row, reader)
        if len(row.text) > limits.max_cell_bytes // 4:
            check_cells(row, limits, f"Line {row.number}")
        if len(row) < width:
            trial.short_lines.append(row.number)
            trial.short_with_quotes |= row.text.count('"') % 2 == 1
        if '"' in row.text and reading.quoting == "standard":
            _note_quotes(row, trial)
        elif reading.quoting == "backslash":
            trial.bare_quotes |= _ESCAPED.sub("", row.text).count('"') % 2 == 1
        trial.sample.add(row, len(row.text) + 50 * width)
    return trial


def _read_head(
    file: TextFile, reading: Reading, limits: Limits
) -> tuple[DelimitedReader, int, list[Notice]]:
    """Also gives the most cells a row may have: more than the header if rows end in a delimiter."""
    reader = DelimitedReader(file.path, reading, replace(file.layout))
    head: list[ParsedRow] = []
    size = 0
    for row in reader.parse(limits, strict=False):
        if len(row) > limits.max_columns:
            raise past_limit(limits, "max_columns", f"Line {row.number}")
        head.append(row)
        size += len(row.text)
        if len(head) > HEAD_ROWS + (reading.skip_rows or 0) or size > longest_row(limits):
            break
    above_row_names = _header_above_row_names(head, reading)
    reader.layout.row_names = above_row_names is not None
    header = above_row_names or find_header(head, reading)
    if not file.layout.spaced and _is_spaced(header.cells, head, reading):
        return _read_head(replace(file, layout=replace(file.layout, spaced=True)), reading, limits)
    widths = Counter(len(row) for row in head[header.skip_rows :] if any(row))
    usual = widths.most_common(1)[0][0] if widths else 0
    width = max(usual, len(header.cells)) if widths[len(header.cells)] > 1 else usual
    reader.layout.headings = header.cells if header.present else default_headings(width)
    found = {"header": header.present, "skip_rows": header.skip_rows}
    reader.reading = reading.model_copy(update=found)
    return reader, usual, header.warnings


def _header_above_row_names(head: list[ParsedRow], reading: Reading) -> Header | None:
    """R gives its row names no heading, so the header is one cell short of every row."""
    numbers = [n for n in range(reading.skip_rows or 0, len(head)) if not is_empty(head[n])]
    if len(numbers) < 3 or reading.header is False:
        return None
    first, rows = head[numbers[0]], [head[n] for n in numbers[1:]]
    if len(first) < 2 or any(len(row) != len(first) + 1 for row in rows):
        return None
    if len({row[0] for row in rows}) < len(rows) or not any(row[-1].strip() for row in rows):
        return None
    header = find_header([["", *row] if row is first else row for row in head], reading)
    if not header.present or header.cells != ["", *first]:
        return None
    message = (
        "The header is one cell short, as R writes it, so the first column was taken for row "
        "names. If that is wrong, add the missing heading."
    )
    header.warnings.append(Notice(code="row_names", message=message))
    return header


def _is_spaced(first: list[str], head: list[ParsedRow], reading: Reading) -> bool:
    """A space after each delimiter is part of the cell, unless it hides opening quotes."""
    spaced = len(first) > 1 and all(cell.startswith(" ") for cell in first[1:])
    return spaced and any(f'{reading.delimiter} "' in row.text for row in head)


def _note_quotes(row: ParsedRow, trial: _Trial) -> None:
    delimiter = trial.reader.reading.delimiter or ","
    gaps = len(trial.reader.layout.headings) - 1
    for cell in row:
        if ("\n" in cell or "\r" in cell) and gaps and cell.count(delimiter) >= gaps:
            trial.merged_line = trial.merged_line or row.number
    if delimiter == "\t":
        # A program that quotes cells never leaves a quote bare inside one.
        for piece in row.text.split("\t"):
            if piece.startswith('"'):
                trial.quoted_cells = True
            elif '"' in piece and piece.rstrip("\r\n") in row:
                trial.bare_quotes = True


def _too_many_cells(row: ParsedRow, reader: Reader) -> MalformedRowError:
    delimiter = reader.reading.delimiter or ","
    name = {",": "a comma", ";": "a semicolon", "\t": "a tab"}.get(delimiter, delimiter)
    others = "the header has" if reader.reading.header else "the other rows have"
    return MalformedRowError(
        "too_many_cells",
        f"Line {row.number} has {len(row)} cells but {others} {len(reader.layout.headings)}. "
        f"If a text holds {name}, put it in double quotes. If the file is read wrongly, set "
        "`delimiter` or `skip_rows`.",
    )


def _named_delimiter(asked: str) -> str:
    delimiter = _SPELT_OUT.get(asked, asked)
    if (
        len(delimiter) != 1
        or delimiter in '"\r\n'
        or not (delimiter.isprintable() or delimiter.isascii())
    ):
        raise InputError(
            "invalid_reading",
            f"{quoted(asked)} cannot be the `delimiter`. Give one character, or the word tab.",
        )
    return delimiter


def _find_delimiter(head: str, usual: str) -> tuple[str, list[Notice]]:
    """`usual` is the delimiter that the file's name suggests."""
    if _SPACED_NAMES.match(head):
        return " ", []
    fits = {
        delimiter: max(_delimiter_fit(head, delimiter, quoting) for quoting in (True, False))
        for delimiter in _DELIMITER_NAMES
        if delimiter in head
    }
    ranked = sorted(fits, key=lambda delimiter: -fits[delimiter])
    if not ranked or fits[ranked[0]] < 0.5:
        return usual, []
    if len(ranked) == 1 or fits[ranked[1]] < fits[ranked[0]] - 0.01:
        return ranked[0], []
    best, other = (_DELIMITER_NAMES[delimiter] for delimiter in ranked[:2])
    message = (
        f"Both {best} and {other} could separate the cells, and {best} were chosen. "
        "If that is wrong, set `delimiter`."
    )
    return ranked[0], [Notice(code="delimiter_guessed", message=message)]


def _delimiter_fit(head: str, delimiter: str, quoting: bool) -> float:
    """The share of rows that are equally wide, and more if one at the top splits into names."""
    parser = csv.reader(
        io.StringIO(head, newline=""),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
        skipinitialspace=True,
    )
    rows = [row for row in islice(parser, 300) if "".join(row).strip()]
    if not rows:
        return 0
    width, count = Counter(map(len, rows)).most_common(1)[0]
    even = count / len(rows) if width > 1 else 0
    if not quoting:
        # A delimiter found only inside quoted cells leaves their quotes unpaired.
        even *= sum(all(cell.count('"') % 2 == 0 for cell in row) for row in rows) / len(rows)
    named = any(_is_header(row) for row in rows[:20] if len(row) == width or row is rows[0])
    return even + 0.5 * named


def _is_header(row: list[str]) -> bool:
    names = [
        cell for cell in row if _DELIMITER_NAMES.keys().isdisjoint(cell) and len(cell.split()) <= 3
    ]
    return len(names) == len(row) > 1 and any(map(is_known_name, names))
