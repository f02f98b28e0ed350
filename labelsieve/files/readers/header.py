"""Finds the header of a grid of cells, or that it has none."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from labelsieve.files.cells import Cell, content_of, listed, text_of
from labelsieve.files.mapping.vocabulary import is_known_name
from labelsieve.files.numbers import parse_number
from labelsieve.schemas.common import Notice
from labelsieve.schemas.tables import Reading

HEAD_ROWS = 500
_TITLE_ROWS = 20
_COLUMNS_LOOKED_AT = 40
_DIGITS_ALIKE = str.maketrans("0123456789", "#" * 10)
_SMALL_TALK = frozenset(
    ["thanks", "thank you", "thx", "hi", "hello", "hey", "ok", "okay", "bye", "great", "perfect"]
)

Rows = Sequence[Sequence[Cell]]


@dataclass
class Header:
    skip_rows: int
    present: bool
    cells: list[str]
    """The first row after those skipped, whether it is the header or not."""
    warnings: list[Notice]


def is_empty(row: Sequence[Cell]) -> bool:
    return not any(text_of(cell).strip() for cell in row)


def default_headings(width: int) -> list[str]:
    return [f"column_{number}" for number in range(1, width + 1)]


def find_header(head: Rows, asked: Reading) -> Header:
    """`head` is the top of the grid, empty rows included."""
    numbers = [n for n in range(asked.skip_rows or 0, len(head)) if not is_empty(head[n])]
    rows = [[content_of(cell)[:200] for cell in head[n][:_COLUMNS_LOOKED_AT]] for n in numbers]
    if not rows:
        return Header(asked.skip_rows or 0, bool(asked.header), [], [])
    first = _title_rows(rows) if asked.skip_rows is None and asked.header is not False else 0
    votes = _header_votes(rows, first)
    warnings = []
    if first:
        message = (
            f"The header was found in row {numbers[first] + 1}. What stands above it "
            f"({listed([' '.join(row).strip() for row in rows[:first]], 2)}) was taken for a "
            "title and is left out. If that is wrong, set `skip_rows`."
        )
        warnings.append(Notice(code="title_skipped", message=message))
    if asked.header is None and votes < 0:
        message = (
            "The first row looks like data, so the columns are called column_1, column_2 and so "
            "on. If it is a header, set `header` to true."
        )
        warnings.append(Notice(code="no_header", message=message))
    elif asked.header is None and votes < 2:
        message = (
            f"The first row ({listed(rows[first], 3)}) was taken for the header. "
            "If it is data, set `header` to false."
        )
        warnings.append(Notice(code="header_guessed", message=message))
    present = votes >= 0 if asked.header is None else asked.header
    skip_rows = numbers[first] if asked.skip_rows is None else asked.skip_rows
    return Header(skip_rows, present, [text_of(cell) for cell in head[numbers[first]]], warnings)


def _title_rows(rows: list[list[str]]) -> int:
    """Rows are passed over only for a better header, never because they look odd themselves."""
    filled = [sum(map(bool, row)) for row in rows[:_TITLE_ROWS]]
    known = [sum(map(is_known_name, row)) for row in rows[:_TITLE_ROWS]]
    usual = median(sum(map(bool, row)) for row in rows)
    best, best_votes = 0, _header_votes(rows, 0)
    for n in range(1, min(len(filled), len(rows) - 1)):
        wider = filled[n] > max(filled[:n])
        if filled[n] < 2 or not (wider or known[n] > max(1, *known[:n])):
            continue
        votes = _header_votes(rows, n)
        if votes > 0 and (votes > best_votes or filled[best] == 1 < usual):
            best, best_votes = n, votes
    return best


def _header_votes(rows: list[list[str]], number: int) -> int:
    """Above zero where the row is unlike the rows under it, and below zero where it is alike."""
    row, below = rows[number], rows[number + 1 :]
    if len(row) > 1 and row in (_counting(len(row)), ["", *_counting(len(row) - 1)]):
        return 1  # pandas numbers the columns that have no names.
    below = [other for other in below if other != row]
    columns = [
        (cell, [other[n] for other in below if n < len(other) and other[n]])
        for n, cell in enumerate(row)
        if cell
    ]
    votes = [_vote(cell, column) for cell, column in columns]
    # Being short or new is weak evidence: so is a one-word text with a rare label.
    if max(votes, default=0) == 1 and _written_like_data(columns):
        return -1
    return sum(votes)


def _written_like_data(columns: list[tuple[str, list[str]]]) -> bool:
    """Headings share one style, while each cell of data has the style of its column."""
    cells = [cell for cell, _ in columns]
    if any(cell.casefold() in _SMALL_TALK or cell.endswith("!") for cell in cells):
        return True
    return len({_case(cell) for cell in cells} - {None}) > 1 and all(
        sum(_case(other) == _case(cell) for other in column) > len(column) / 2
        for cell, column in columns
    )


def _case(text: str) -> bool | None:
    return True if text[0].isupper() else False if text[0].islower() else None


def _counting(length: int) -> list[str]:
    return [str(number) for number in range(length)]


def _vote(cell: str, column: list[str]) -> int:
    counts = Counter(other.casefold() for other in column)
    if cell.casefold() in counts:
        return -2
    if sum(parse_number(other) is not None for other in column) > 0.8 * len(column):
        return -2 if parse_number(cell) is not None else 2
    if _shape(cell) != cell and sum(_shape(o) == _shape(cell) for o in column) > len(column) / 2:
        return -2
    if is_known_name(cell):
        return 2
    if not column:
        return 0
    if len(cell.split()) > 3:
        return _vote_of_sentence(cell, column)
    seen_once = sum(count == 1 for count in counts.values())
    return int(seen_once < len(column) / 50 or min(len(o.split()) for o in column) > 3)


def _vote_of_sentence(cell: str, column: list[str]) -> int:
    """A form's export has its questions for headings."""
    asks = cell.endswith("?") and sum(other.endswith("?") for other in column) < len(column) / 10
    if median(len(other.split()) for other in column) > 3:
        return 0 if asks else -2
    return int(asks)


def _shape(text: str) -> str:
    """Ids and dates differ only in their digits."""
    return text.translate(_DIGITS_ALIKE)
