"""Finds the character that separates the cells of a text file."""

import csv
import io
from collections import Counter
from itertools import islice

from labelsieve.errors import InputError
from labelsieve.files.cells import quoted
from labelsieve.files.mapping.vocabulary import is_known_name
from labelsieve.schemas.common import Notice

# On a tie the first wins: texts and decimals are full of commas, and seldom hold a tab.
_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_SPELT_OUT = {"\\t": "\t", "tab": "\t"}


def named_delimiter(asked: str) -> str:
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


def find_delimiter(head: str, usual: str) -> tuple[str, list[Notice]]:
    """`usual` is the delimiter that the file's name suggests."""
    fits = {
        delimiter: max(_fit(head, delimiter, quoting) for quoting in (True, False))
        for delimiter in _NAMES
        if delimiter in head
    }
    ranked = sorted(fits, key=lambda delimiter: -fits[delimiter])
    if not ranked or fits[ranked[0]] < 0.5:
        return usual, []
    if len(ranked) == 1 or fits[ranked[1]] < fits[ranked[0]] - 0.01:
        return ranked[0], []
    best, other = ranked[:2]
    message = (
        f"Both {_NAMES[best]} and {_NAMES[other]} could separate the cells, and {_NAMES[best]} "
        "were chosen. If that is wrong, set `delimiter`."
    )
    return best, [Notice(code="delimiter_guessed", message=message)]


def _fit(head: str, delimiter: str, quoting: bool) -> float:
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
    names = [cell for cell in row if _NAMES.keys().isdisjoint(cell) and len(cell.split()) <= 3]
    return len(names) == len(row) > 1 and any(map(is_known_name, names))
