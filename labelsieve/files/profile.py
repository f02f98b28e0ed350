"""What one pass over a file learns: enough to guess a mapping, and to open the file again."""

import re
from collections.abc import Sequence
from itertools import pairwise

from labelsieve.files.cells import Cell, content_of
from labelsieve.files.numbers import Mark, parse_number
from labelsieve.schemas.common import Notice, Schema
from labelsieve.schemas.tables import Reading

_MACHINE_MADE = re.compile(
    r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?|\d{1,4}[./-]\d\d?[./-]\d{2,4}([ ,]+\d\d?:.*)?|\d\d?:\d\d.{0,12}"
    r"|\w+://\S+|\S+@\S+\.\w+|[0-9a-fA-F-]{16,}"
)
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]")
_NO_VALUE = frozenset(["na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", "?", "\\n"])


class Numbers(Schema):
    low: float
    high: float
    whole: bool
    rising: bool


class Column(Schema):
    """A column as it looks in a random sample of the rows."""

    name: str
    filled: int
    distinct: int
    words: float
    """The mean over the filled cells."""
    structured: bool
    """Whether most cells are dates, addresses, hashes, lists or objects."""
    numbers: Numbers | None
    """Set where nearly every cell is a number."""
    decimal: Mark


class Profile(Schema):
    reading: Reading
    layout: str
    """A `Layout` as ASCII JSON, since a heading may hold characters that a database refuses."""
    row_count: int
    sampled: int
    columns: list[Column]
    warnings: list[Notice]


def means_no_value(text: str) -> bool:
    """Among numbers, `NA` and its kin mark a gap. Among classes they are classes."""
    return text.casefold() in _NO_VALUE


def describe_column(name: str, cells: Sequence[Cell], decimal: Mark) -> Column:
    texts = [text[:500] for text in map(content_of, cells) if text]
    nested = sum(isinstance(c, dict) or (isinstance(c, list) and len(c) > 1) for c in cells)
    if not any(isinstance(cell, str) and cell for cell in cells):
        decimal = "."
    numbers = _numbers(texts, decimal)
    machine_made = 0 if numbers else sum(bool(_MACHINE_MADE.fullmatch(t)) for t in texts)
    values = {parse_number(text, decimal) if numbers else text.casefold() for text in texts}
    return Column(
        name=name,
        filled=len(texts),
        distinct=len(values - {None}),
        words=sum(map(_count_words, texts)) / max(len(texts), 1),
        structured=nested + machine_made > len(texts) / 2,
        numbers=numbers,
        decimal=decimal,
    )


def _count_words(text: str) -> float:
    unspaced = 0 if text.isascii() else len(_UNSPACED_SCRIPT.findall(text))
    return max(len(text.split()), unspaced / 2)


def _numbers(texts: list[str], decimal: Mark) -> Numbers | None:
    parsed = [parse_number(text, decimal) for text in texts if not means_no_value(text)]
    values = [value for value in parsed if value is not None]
    if not values or len(values) < 0.95 * len(parsed):
        return None
    return Numbers(
        low=min(values),
        high=max(values),
        whole=all(value.is_integer() for value in values),
        rising=all(first < second for first, second in pairwise(values)),
    )
