"""Tells training rows from held-out ones by the column that names each row's split."""

import numpy as np

from labelsieve.arrays import Bools, Floats
from labelsieve.files.cells import listed, quoted, rows_have
from labelsieve.files.mapping.columns import NameColumn
from labelsieve.files.mapping.vocabulary import is_held_out, words_of
from labelsieve.schemas.common import Notice
from labelsieve.schemas.examples import MIN_USABLE_ROWS

_YES, _NO = ("1", "1.0", "true", "yes"), ("0", "0.0", "false", "no")


def held_out_rows(column: NameColumn) -> Bools:
    """Beside training rows, any other name is held out. A row with no name never is."""
    sides = [_side(column.name, name) for name in column.names()]
    unknown = False in sides
    held = np.array([*(unknown if side is None else side for side in sides), False])
    return held[column.numbers()]


def usable_split(
    held_out: Bools, labels: Floats, column: NameColumn, warnings: list[Notice]
) -> Bools | None:
    """None where the split would leave nothing to test on, or too little to learn from."""
    name, labelled = quoted(column.name), ~np.isnan(labels)
    training = labels[labelled & ~held_out]
    uniform = len(np.unique(training)) < min(2, len(np.unique(labels[labelled])))
    if held_out.any() and len(training) >= MIN_USABLE_ROWS and not uniform:
        return held_out
    if held_out.any() and len(training) < MIN_USABLE_ROWS:
        fact = f"By {name}, {rows_have(len(training))} a label to train on, which is too few"
    elif held_out.any():
        fact = f"By {name}, every training row has the same label"
    elif any(_side(column.name, each) is not False for each in column.names()):
        fact = f"{name} has {listed(column.names(), 5)}, and no name such as test or dev"
    else:
        return None
    message = f"{fact}. No row is held out: all are checked alike, and any may be repaired."
    warnings.append(Notice(code="split_unused", message=message))
    return None


def _side(column: str, value: str) -> bool | None:
    """Whether a value holds its row out. A column such as `is_test` answers with yes or no."""
    asked = is_held_out(column) if len(words_of(column)) <= 2 else None
    if asked is not None and value.casefold() in (*_YES, *_NO):
        return asked == (value.casefold() in _YES)
    return is_held_out(value)
