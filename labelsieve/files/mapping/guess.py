"""Guesses which columns hold the text and the label, and whether labels are classes or scores."""

import math
import re
from collections.abc import Sequence
from itertools import permutations

from labelsieve.files.cells import listed, quoted
from labelsieve.files.mapping import vocabulary
from labelsieve.files.mapping.vocabulary import words_of
from labelsieve.files.profile import Column
from labelsieve.schemas.common import Notice, Task

_CLOSE = 1.5
"""A column that is within so many points of the best is worth a mention."""
_NAMED = 5
"""So is one that scores this much, which takes the name of a label."""
_REPLY_LEAD = 3
"""The points that a reply may gain over its message by being longer."""
_MOST_PAIR_CANDIDATES = 12
_TIMESTAMPS = 1e8
_PLATFORM_ANSWERS = ("Answer.", "OUTPUT:")
"""How Mechanical Turk and Toloka name what a worker gave."""


def guess_text(columns: Sequence[Column], sampled: int) -> tuple[list[str], list[Notice]]:
    if known := [column.name for column in columns if column.role == "text"]:
        return known, []
    columns = [column for column in columns if column.role is None]
    points = {c.name: _text_points(c, sampled) for c in columns if _could_be_text(c)}
    ranked = sorted(points, key=lambda name: -points[name])
    if not ranked:
        return [], []
    chosen = _pair(ranked[:_MOST_PAIR_CANDIDATES], points) or [_message(ranked, points)]
    wordy = [column.name for column in columns if column.name in points and column.words >= 3]
    if len(wordy) == 2 and all(name.startswith("column_") for name in wordy):
        message = f"{listed(wordy)} were taken for a pair of texts. To use only one, set `text`."
        return wordy, [Notice(code="text_guessed", message=message)]
    for empty in (column.name for column in columns if not column.filled and len(chosen) == 1):
        if _pair([empty, *chosen], dict.fromkeys([empty, *chosen], 0)):
            message = f"{quoted(empty)} looks empty, so {listed(chosen)} is used alone as `text`."
            return chosen, [Notice(code="text_guessed", message=message)]
    close = [name for name in ranked if points[name] > points[chosen[0]] - _CLOSE]
    others = [name for name in ranked if name not in chosen and name in wordy + close]
    if not others:
        return chosen, []
    message = (
        f"The text was taken from {listed(chosen)}, but {listed(others, 3)} could be text too. "
        "To change that, set `text`: one column, two for pairs, or more, such as a title, a "
        "body and a reply."
    )
    return chosen, [Notice(code="text_guessed", message=message)]


def guess_label(columns: Sequence[Column], sampled: int) -> tuple[str | None, list[Notice]]:
    known = [column for column in columns if column.role in ("label", "class")]
    candidates = known or [c for c in columns if c.role is None and _could_be_label(c)]
    points = {column.name: _label_points(column, sampled) for column in candidates}
    votes = [name for name in points if re.fullmatch(r"label\d", name)]
    if votes and "gold_label" in points:
        # As in SNLI and MNLI, where `gold_label` is the majority of `label1` to `label5`.
        points["gold_label"] = max(points.pop(name) for name in votes)
    # Among equals the last wins, since labels tend to be added at the right.
    ranked = sorted(points, key=lambda name: points[name])[::-1]
    if not ranked:
        return None, []
    best = ranked[0]
    bar = min(points[best] - _CLOSE, _NAMED)
    others = [name for name in ranked[1:] if points[name] >= bar or _says_label(name)]
    if not others and (known or points[best] > 0):
        return best, []
    doubt = (
        f"{listed(others, 3)} could be the label too" if others else "its name suggests otherwise"
    )
    message = f"The label was taken from {quoted(best)}, but {doubt}. To change that, set `label`."
    return best, [Notice(code="label_guessed", message=message)]


def guess_task(column: Column, paired: bool) -> tuple[Task, list[Notice]]:
    if _has_several(column):
        return "multilabel", []
    numbers = column.numbers
    if numbers is None or column.role == "class":
        return "class", []
    if "class" in column.no_label and column.distinct > 1:
        column = column.model_copy(update={"distinct": column.distinct - 1})
    words = set(words_of(column.name))
    called_score = bool(words & vocabulary.SCORE)
    called_class = bool(words & (vocabulary.CLASS | vocabulary.ID)) and not called_score
    if not numbers.whole:
        return ("score", []) if called_score else _task_of_fractions(column, numbers.fractions)
    if numbers.share < 0.9 and not called_score:
        return "class", []
    if column.distinct <= 2:
        return ("score" if column.distinct == 1 and called_score and not paired else "class"), []
    is_score = called_score or (not called_class and _looks_like_a_scale(column, paired))
    task: Task = "score" if is_score else "class"
    if is_score and column.distinct > 20 and called_score:
        return task, []
    instead = (
        "If they are the ids of classes, set `task` to class."
        if is_score
        else "If they are points on a scale, such as ratings, set `task` to score."
    )
    message = (
        f"{quoted(column.name)} holds whole numbers from {numbers.low:.0f} to {numbers.high:.0f}, "
        f"which were taken for {'scores' if is_score else 'classes'}. {instead}"
    )
    return task, [Notice(code="task_guessed", message=message)]


def _task_of_fractions(column: Column, share: float) -> tuple[Task, list[Notice]]:
    """`2.1` may be the code of a class, and `8,20` among whole numbers may be two classes."""
    task: Task = "score"
    if _name_words(column) & vocabulary.NOMINAL and column.distinct <= column.filled / 4:
        task = "class"
        fact = "numbers that were taken for the codes of classes. If not, set `task` to score."
    elif column.decimal == "," and share < 1 / 3:
        fact = (
            "whole numbers and some with a comma, which were taken for scores. If a comma "
            "separates the ids of classes, set `task` to class."
        )
    else:
        return task, []
    return task, [Notice(code="task_guessed", message=f"{quoted(column.name)} holds {fact}")]


def _looks_like_a_scale(column: Column, paired: bool) -> bool:
    """Class ids are the safer guess: they assume no order. They start at 0 or 1, and recur."""
    assert column.numbers is not None
    low, high = column.numbers.low, column.numbers.high
    if column.distinct < 5:
        return False
    if low < -1 or (paired and high <= 10):
        return True
    return column.distinct > 20 and (high == 100 or column.filled < 4 * column.distinct)


def has_label_name(column: Column) -> bool:
    """Whether the column is called as labels are, and is not one that cleaning added."""
    named = _is_label_name(column) or column.name.startswith("annotations.")
    return named and "sieve" not in _name_words(column)


def _has_several(column: Column) -> bool:
    return column.caveat is not None and column.caveat.code == "several_labels"


def _is_named_for_several(column: Column) -> bool:
    plural = not vocabulary.PLURALS.isdisjoint(_name_words(column))
    return _has_several(column) and (plural or _is_label_name(column))


def _name_words(column: Column) -> set[str]:
    return set(words_of(column.name))


def _could_be_text(column: Column) -> bool:
    words = _name_words(column)
    if not column.filled or column.numbers or column.structured or "sieve" in words:
        return False
    if _is_named_for_several(column):
        return False
    return column.words >= 2 or not (words & vocabulary.ID or _is_label_name(column))


def _is_label_name(column: Column) -> bool:
    return bool(_name_words(column) & (vocabulary.LABEL | vocabulary.CLASS | vocabulary.SCORE))


def _says_label(name: str) -> bool:
    return set(words_of(name)) - vocabulary.ID in (
        {"label"},
        {"gold", "label"},
        {"ground", "truth"},
    )


def _text_points(column: Column, sampled: int) -> float:
    words = _name_words(column)
    points = math.log2(min(column.words, 32)) + 4 * column.distinct / sampled
    if words & vocabulary.TEXT:
        points += 3 + ("text" in words) + (len(words) == 1)
    elif words & vocabulary.LESSER_TEXT:
        points += 2
    if words & vocabulary.BOOKKEEPING - {"source"}:
        points -= 4
    return points


def _message(ranked: list[str], points: dict[str, float]) -> str:
    """The best column, unless it is the reply to another, such as `answer.text` beside `text`."""
    if vocabulary.REPLY.isdisjoint(words_of(ranked[0])):
        return ranked[0]
    near = (name for name in ranked if points[name] > points[ranked[0]] - _REPLY_LEAD)
    return next((name for name in near if _is_only_text(name)), ranked[0])


def _is_only_text(name: str) -> bool:
    words = set(words_of(name))
    return bool(words) and words <= vocabulary.TEXT - {"question", "prompt", "query", "input"}


def _pair(ranked: list[str], points: dict[str, float]) -> list[str] | None:
    """Two names that differ only as `sentence1` and `sentence2`, or `premise` and `hypothesis`."""
    near = [name for name in ranked if points[name] > points[ranked[0]] - 6]
    for first, second in permutations(near, 2):
        one, other = words_of(first), words_of(second)
        if other == [*one, "pair"]:
            return [first, second]
        if len(one) != len(other) or first.startswith("column_"):
            continue
        differences = [(a, b) for a, b in zip(one, other, strict=True) if a != b]
        if len(differences) == 1 and differences[0] in vocabulary.PAIRS:
            return [first, second]
    return None


def _could_be_label(column: Column) -> bool:
    words = _name_words(column)
    if "sieve" in words:
        return False
    if _is_label_name(column) or _is_named_for_several(column):
        return not (words & vocabulary.ID and column.distinct > column.filled / 2)
    if not column.filled or column.structured or words & (vocabulary.ID | vocabulary.TIME):
        return False
    if column.numbers and (column.numbers.rising or column.numbers.high > _TIMESTAMPS):
        return False
    if column.numbers and not column.numbers.whole:
        return True
    return column.distinct <= max(column.filled / 2, min(column.filled - 1, 10))


def _label_points(column: Column, sampled: int) -> float:
    words = _name_words(column)
    last = set(words_of(column.name.rpartition(".")[2]))
    points = 2 * column.filled / sampled
    if words & vocabulary.LABEL or column.name.startswith(("annotations.", *_PLATFORM_ANSWERS)):
        points += 6 + 2 * (last <= vocabulary.LABEL)
    elif _is_label_name(column):
        points += 4 + (len(last) == 1)
    elif words & vocabulary.LESSER_LABEL:
        points += 1
    if column.name.startswith("_"):  # A tool's own bookkeeping, such as Appen's `_channel`.
        points -= 1
    if words & vocabulary.PREDICTED:
        points -= 0.5
    if words & vocabulary.BOOKKEEPING:
        points -= 4 if words & vocabulary.BOOKKEEPING <= vocabulary.ID else 5
    return points - _unlike_labels(column)


def _unlike_labels(column: Column) -> float:
    if _has_several(column):
        return 0.5  # Beside a column of single labels that is named as well, that one wins.
    if column.structured or not column.filled:
        return 7
    if column.distinct == 1:
        return 1.5
    return 7 if not column.numbers and column.distinct > max(column.filled / 2, 10) else 0
