"""What one pass over a file learns: enough to guess a mapping, and to open the file again."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from pydantic import Field

from labelsieve.files.cells import Cell, content_of, is_nested
from labelsieve.files.numbers import Mark, decimal_mark, doubtful_mark, number_in
from labelsieve.schemas.common import Notice, Schema, Task
from labelsieve.schemas.tables import Reading

_MACHINE_MADE = re.compile(
    r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?|\d{1,4}[./-]\d\d?[./-]\d{2,4}([ ,]+\d\d?:.*)?|\d\d?:\d\d.{0,12}"
    r"|\w+://\S+|\S+@\S+\.\w+|[0-9a-fA-F-]{16,}"
    r"|(Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (\w{3} +\d\d?|\d\d? \w{3} \d{4}) \d\d:.{0,20}"
    r"|(\d\d? [A-Z][a-z]{2,8}|[A-Z][a-z]{2,8}\.? \d\d?,) \d{4}([ ,]+\d\d?:.{0,12})?"
)
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]")
_NO_VALUE = frozenset(["na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", "?", "\\n"])

Role = Literal["text", "label", "class", "other"]
"""What a tool's convention says of a column. `class` is a label that is never a score."""


class Numbers(Schema):
    share: float
    """Of the filled cells."""
    low: float
    high: float
    fractions: float = 0
    """The share of the numbers that are not whole."""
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
    """Set where most cells are numbers."""
    decimal: Mark
    decimal_doubtful: bool
    """No number in the column shows which mark it uses."""
    role: Role | None = None
    no_label: dict[Task, str] = Field(default_factory=dict)
    """By task, the label that means "no label"."""
    twins: list[str] = Field(default_factory=list)
    """Columns that spell this one's labels another way, and are repaired with it."""
    matches: list[str] = Field(default_factory=list)
    """Other columns that match it class for class."""
    caveat: Notice | None = None
    """Why it may not do as the label."""
    several_answers: float | None = None
    """Where it stands for a tool's list of answers: the share of answered rows with several."""
    has_splits: bool = False
    """Whether it has a value such as `train` or `test`, and is not all held out."""


class CrowdShape(Schema):
    """How the file would be read as a crowd's: by `item` and `rater`, or by `votes`."""

    item: str | None = None
    rater: str | None = None
    votes: list[str] = Field(default_factory=list)
    rivals: list[str] = Field(default_factory=list)
    """Columns beside `votes` that may be the label that was meant."""


class Profile(Schema):
    reading: Reading
    layout: str
    """A `FileLayout` as ASCII JSON, since a heading may hold characters that a database refuses."""
    row_count: int
    sampled: int
    columns: list[Column]
    warnings: list[Notice]
    crowd: CrowdShape | None = None


def means_no_value(text: str) -> bool:
    """Among numbers, `NA` and its kin mark a gap. Among classes they are classes."""
    return text.casefold() in _NO_VALUE


def describe_columns(
    sample: dict[str, list[Cell]], asked: Mark | None, delimiter: str | None
) -> tuple[Mark, list[Column]]:
    """Also gives the file's usual decimal mark. Each column may have its own."""
    written = {
        name: [cell.strip() for cell in cells if isinstance(cell, str) and len(cell) < 50]
        for name, cells in sample.items()
    }
    marks = {name: asked or decimal_mark(texts) for name, texts in written.items()}
    counts = Counter(filter(None, marks.values()))
    usual: Mark = "," if counts[","] > counts["."] else "."
    # Semicolons separate cells where commas are busy in numbers.
    likely: Mark = "," if delimiter == ";" and not counts else usual
    columns = []
    for name, cells in sample.items():
        texts = [text for text in written[name] if text]
        mark = marks[name] or _shared_mark(texts) or (likely if texts else ".")
        columns.append(_describe(name, cells, mark, doubtful=marks[name] is None))
    return usual, columns


def _shared_mark(texts: list[str]) -> Mark | None:
    """Thousands would be mixed with smaller numbers, which have no mark."""
    marks = set(map(doubtful_mark, texts))
    return marks.pop() if len(marks) == 1 else None


def _describe(name: str, cells: Sequence[Cell], decimal: Mark, doubtful: bool) -> Column:
    texts = [text[:500] for text in map(content_of, cells) if text]
    filled = [cell for cell in cells if (text := content_of(cell)) and not means_no_value(text)]
    numbers = _numbers([number_in(cell, decimal) for cell in filled])
    machine_made = 0 if numbers else sum(bool(_MACHINE_MADE.fullmatch(t)) for t in texts)
    values = {number_in(c, decimal) for c in filled} if numbers else set(map(str.casefold, texts))
    return Column(
        name=name,
        filled=len(texts),
        distinct=len(values - {None}),
        words=sum(map(_count_words, texts)) / max(len(texts), 1),
        structured=sum(map(is_nested, cells)) + machine_made > len(texts) / 2,
        numbers=numbers,
        decimal=decimal,
        decimal_doubtful=doubtful,
    )


def _count_words(text: str) -> float:
    unspaced = 0 if text.isascii() else len(_UNSPACED_SCRIPT.findall(text))
    return max(len(text.split()), unspaced / 2)


def _numbers(parsed: list[float | None]) -> Numbers | None:
    values = [value for value in parsed if value is not None]
    if len(values) <= len(parsed) / 2:
        return None
    return Numbers(
        share=len(values) / len(parsed),
        low=min(values),
        high=max(values),
        fractions=sum(not value.is_integer() for value in values) / len(values),
        whole=all(value.is_integer() for value in values),
        rising=all(first < second for first, second in pairwise(values)),
    )
