"""Checks the labels that people type against a dataset's own."""

import difflib
import math
from collections.abc import Sequence

from labelsieve.errors import InputError
from labelsieve.files import label_key
from labelsieve.schemas.common import Label


def class_index(names: Sequence[str], label: Label) -> int:
    """Finds a class under any of its spellings."""
    keys = [label_key(name) for name in names]
    wanted = label_key(str(label))
    if wanted in keys:
        return keys.index(wanted)
    nearest = difflib.get_close_matches(str(label), names, n=5, cutoff=0)
    raise InputError(
        "unknown_class",
        f"There is no class {label!r}. The nearest are: {', '.join(map(repr, nearest))}.",
    )


def as_score(label: Label) -> float:
    try:
        score = float(label)
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise InputError("invalid_score", f"These labels are scores, and {label!r} is no number.")
    return score
