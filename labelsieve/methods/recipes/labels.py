"""The recipes that keep a dataset's rows and replace their labels."""

import numpy as np

from labelsieve.arrays import Floats
from labelsieve.errors import InputError
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.recipes import RatingsRecipe

_POSITIVE_NAMES = {"1", "1.0", "+1", "true", "yes", "y", "pos", "positive", "good"}


def corrupt(examples: Examples, rate: float, random: np.random.Generator) -> Floats:
    """Section 4.1. A new score may fall near the old by chance; a new class is always another."""
    labels = examples.labels.copy()
    known = np.unique(labels[examples.labelled])
    if len(known) < 2:
        raise InputError(
            "one_label", "All rows have the same label, so there is no other to corrupt it to."
        )
    labelled = np.flatnonzero(examples.labelled)
    rows = random.choice(labelled, round(rate * len(labelled)), replace=False)
    labels[rows] = examples.kind.corrupted(examples.labels, rows, random)
    return labels


def ratings(examples: Examples, recipe: RatingsRecipe, random: np.random.Generator) -> Floats:
    """Appendix A.1."""
    positive = examples.labels == _positive_class(examples, recipe.positive)
    high = random.choice(recipe.positive_ratings, len(examples))
    low = random.choice(recipe.negative_ratings, len(examples))
    return np.where(examples.labelled, np.where(positive, high, low), np.nan)


def _positive_class(examples: Examples, name: str | None) -> int:
    classes = examples.classes
    if len(classes) != 2:
        found = examples.kind.describe(len(classes))
        raise InputError(
            "two_classes_needed", f"Ratings are made from two classes, but the labels are {found}."
        )
    wanted = _POSITIVE_NAMES if name is None else {name.strip().casefold()}
    matches = [at for at, each in enumerate(classes) if each.strip().casefold() in wanted]
    if len(matches) != 1:
        raise InputError(
            "positive_class_needed",
            f"Set `positive` to the class that gets the high ratings: {classes[0]!r} or "
            f"{classes[1]!r}.",
        )
    return matches[0]
