"""-1 for "no label", as Snorkel, scikit-learn and Hugging Face's hidden test splits write it."""

from collections.abc import Sequence

from labelsieve.files.cells import Cell, content_of, quoted
from labelsieve.files.mapping import vocabulary
from labelsieve.files.numbers import number_in
from labelsieve.files.profile import Column, means_no_value
from labelsieve.labels.classes import label_key
from labelsieve.schemas.common import Notice, Task

MARKER = "-1"
_SIGNED = frozenset(["sentiment", "polarity", "stance", "valence", "vote", "tone"])
_MANY_SCORES = 10


def tasks_with_marker(column: Column, cells: Sequence[Cell], twin: Sequence[Cell]) -> list[Task]:
    """The tasks under which the column's -1 means no label. `twin` spells its labels out."""
    marked = _marked(column, cells)
    if not marked:
        return []
    words = {label_key(content_of(twin[row])) for row in marked} if twin else set()
    if any(word and not _says_none(word) for word in words):
        return []
    if len(marked) == column.filled or column.numbers is None:
        return ["class", "score"]
    rest = {number_in(cell, column.decimal) for cell in cells} - {None, -1}
    values = [value for value in rest if value is not None]
    if not values or words:
        return ["class", "score"]
    name = set(vocabulary.words_of(column.name))
    if min(values) < 0 or name & _SIGNED:
        return []
    if not column.numbers.whole:
        return ["class", "score"] if len(values) > _MANY_SCORES else []
    if max(values) < 2:
        return []  # -1, 0 and 1 is the commonest scale of sentiment, and -1 and 1 of two classes.
    # A scale that went down to -1 would pass through 0.
    return ["class", "score"] if min(values) > 0 else [] if name & vocabulary.SCORE else ["class"]


def doubt(column: Column, cells: Sequence[Cell]) -> Notice | None:
    """For -1 among 0s and 1s, which may be a third class or an abstention."""
    numbers, name = column.numbers, set(vocabulary.words_of(column.name))
    if not numbers or (numbers.low, numbers.high, column.distinct) != (-1, 1, 3):
        return None
    if name & (_SIGNED | vocabulary.SCORE) or not _marked(column, cells):
        return None
    message = (
        f"In {quoted(column.name)}, -1 counts as a label like 0 and 1. If it means no label, set "
        "`no_label` to -1."
    )
    return Notice(code="placeholder_classes", message=message)


def _marked(column: Column, cells: Sequence[Cell]) -> list[int]:
    if column.numbers and column.numbers.low != -1:
        return []
    texts = enumerate(map(content_of, cells))
    return [row for row, text in texts if text.startswith(MARKER) and label_key(text) == MARKER]


def _says_none(word: str) -> bool:
    stems = ("unlabel", "unknown", "abstain", "no label", "no_label")
    return word == MARKER or means_no_value(word) or word.startswith(stems)
