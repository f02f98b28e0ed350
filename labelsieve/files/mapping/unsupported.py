"""Refuses, by name, the kinds of label that cannot be checked."""

from collections.abc import Sequence

from labelsieve.errors import InputError
from labelsieve.files.cells import listed, quoted
from labelsieve.files.conventions.spans import NO_PREFERENCES, NOT_SUPPORTED
from labelsieve.files.mapping import vocabulary
from labelsieve.files.mapping.guess import guess_label, has_label_name
from labelsieve.files.mapping.vocabulary import PLURALS, words_of
from labelsieve.files.profile import Column
from labelsieve.labels import kind_of
from labelsieve.schemas.common import Notice
from labelsieve.schemas.tables import Mapping

_PREFERENCES = (
    ({"chosen"}, {"rejected"}),
    ({"accepted"}, {"rejected"}),
    ({"preferred"}, {"rejected"}),
    ({"preferred"}, {"dispreferred"}),
    ({"preferred"}, {"non", "preferred"}),
    ({"winner"}, {"loser"}),
)
_REFUSED = {"span_labels": NOT_SUPPORTED, "preference_pairs": NO_PREFERENCES}
_NOT_REPLIES = vocabulary.BOOKKEEPING | vocabulary.LABEL | vocabulary.CLASS | {"at", "model"}


def refuse_unsupported_file(columns: Sequence[Column], asked: Mapping, sampled: int) -> None:
    """Stops a guess from passing over the file's real labels for some other column."""
    pair = _preference_pair(columns)
    plain = any(set(words_of(c.name)) <= vocabulary.LABEL and c.filled for c in columns)
    if pair and (asked.label in pair or (asked.label is None and not plain)):
        raise InputError(
            "preference_pairs",
            f"The file holds preference pairs, in {listed(pair)}, which are not supported yet. "
            "If another column has one class or score for each row, set `label` to it.",
        )
    if asked.label is not None:
        return
    name = guess_label(columns, sampled)[0]
    guessed = next((column for column in columns if column.name == name), None)
    if guessed and not guessed.structured and (has_label_name(guessed) or guessed.role):
        return
    weak = not guessed or guessed.distinct < 2 or _is_bookkeeping(guessed)
    for column in columns:
        code = column.caveat.code if column.caveat else None
        named = has_label_name(column) or column.role or PLURALS & set(words_of(column.name))
        if code in _REFUSED and (named or weak):
            check_label_column(column, asked)


def check_label_column(column: Column, asked: Mapping) -> list[Notice]:
    """Refuses the column as the label, or warns if the user's own choices say to go ahead."""
    caveat = column.caveat
    if column.role == "label" and asked.label is None and _is_free_text(column):
        raise InputError(
            "no_label_column",
            f"The replies in {quoted(column.name)} are free text, as in a chat, and not a class or "
            "a score. If another column has the labels, set `label` to it.",
        )
    if caveat is None:
        return []
    if caveat.code in _REFUSED:
        raise InputError(caveat.code, f"{caveat.message} {_REFUSED[caveat.code]}")
    if caveat.code == "several_labels":
        if asked.task is None:
            fate = "Each is checked. To take each combination for one class, set `task` to class."
        elif kind_of(asked.task).has_parts:
            return []
        else:
            fate = "Each combination counts as one class."
        return [Notice(code=caveat.code, message=f"{caveat.message} {fate}")]
    if caveat.code == "label_columns":
        message = f"{caveat.message} Only {quoted(column.name)} is checked."
        return [Notice(code="several_labels", message=message)]
    return [caveat]


def _preference_pair(columns: Sequence[Column]) -> list[str]:
    """Two columns of replies, unlike two flags or two dates of the same names."""
    replies = {
        c.name: set(words_of(c.name))
        for c in columns
        if not c.numbers and c.distinct > 2 and (c.words >= 3 or not c.structured)
    }
    for better, worse in _PREFERENCES:
        for first, words in replies.items():
            wanted = words - better | worse
            second = next((name for name in replies if replies[name] == wanted), None)
            if better <= words and second not in (None, first) and not words & _NOT_REPLIES:
                return [first, str(second)]
    return []


def _is_bookkeeping(column: Column) -> bool:
    words = set(words_of(column.name))
    return column.name.startswith("_") or bool(words & {*vocabulary.BOOKKEEPING, "answer"})


def _is_free_text(column: Column) -> bool:
    plain = not column.numbers and not column.structured and not column.caveat
    return plain and column.distinct > max(column.filled / 2, 10)
