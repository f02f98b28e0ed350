"""One class for each row. Its number is its index among the dataset's classes."""

import difflib
import math
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from labelsieve.arrays import Floats, Ints, Matrix
from labelsieve.errors import InputError
from labelsieve.labels.kind import Bounds, Label, LabelKind

# Only zeros after the mark are dropped: `1.1` and `1.10`, or `7` and `007`, may be two codes.
_WHOLE = re.compile(r"\+?(-?\d+)(?:\.0+|,00?)?")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_DIGITS = "1234567890"
_ONE_DIGIT = re.compile(r"(?![-−])\D*([0-9])\D*")
_NEGATION = re.compile(r"(?:not|non|no|un|in|ir|dis|mis)[ _-]?(.+)")
_TYPO_LIKENESS = 0.75
_OPPOSITES = {"1": "0", "true": "false", "yes": "no", "0": "1", "false": "true", "no": "yes"}


class Classes(LabelKind):
    task = "class"
    noun = "class"
    plural = "classes"
    noise_model = "classes"
    measure = "accuracy"
    template = "labels/classes.html"
    strategies = (*LabelKind.strategies, "consensus")

    def parse(self, typed: Label, bounds: Bounds | None = None) -> Label:
        return self.class_names[self._index(typed)]

    def parse_range(self, typed: str) -> tuple[float, float]:
        index = self._index(typed)
        return index, index

    def number(self, label: Label) -> float:
        return self._indexes.get(label_key(str(label)), math.nan)

    def label(self, number: float) -> Label:
        return self.class_names[int(number)]

    def show(self, number: float) -> str:
        return f"“{self.label(number)}”"

    def describe(self, class_count: int | None) -> str:
        if class_count is None:
            return self.plural
        return f"{class_count:,} {self.noun if class_count == 1 else self.plural}"

    def shortcuts(self, in_use: Sequence[float]) -> dict[str, Label]:
        """A class such as `0`, `4 stars` or `LABEL_2` gets its own digit."""
        if len(self.class_names) > len(_DIGITS):
            return {}
        own: dict[str, str] = {}
        for name in sorted(self.class_names, key=len):
            if (found := _ONE_DIGIT.fullmatch(label_key(name))) and found[1] not in own.values():
                own[name] = found[1]
        free = (digit for digit in _DIGITS if digit not in own.values())
        return {own.get(name) or next(free): name for name in self.class_names}

    def tolerance(self, numbers: Floats) -> float:
        return 0.0

    def agree(self, first: Label, second: Label, tolerance: float) -> bool:
        return label_key(str(first)) == label_key(str(second))

    @property
    def outputs(self) -> int:
        return len(self.class_names)

    def targets(self, numbers: Floats) -> Matrix:
        return np.asarray(numbers[:, None] == np.arange(self.outputs), np.float32)

    def from_targets(self, fitted: Matrix, numbers: Floats) -> Floats:
        return np.asarray(fitted.argmax(axis=1), np.float64)

    def best(self, predictions: Floats) -> Floats:
        return np.asarray(predictions.argmax(axis=1), np.float64)

    def strata(self, numbers: Floats) -> Ints:
        return np.nan_to_num(numbers, nan=-1).astype(np.int64)

    def corrupted(self, numbers: Floats, rows: Ints, random: np.random.Generator) -> Floats:
        """Always another of the classes in use."""
        known = np.unique(numbers[~np.isnan(numbers)])
        shifted = np.searchsorted(known, numbers[rows]) + random.integers(1, len(known), len(rows))
        return known[shifted % len(known)]

    @cached_property
    def _indexes(self) -> dict[str, int]:
        return {label_key(name): index for index, name in enumerate(self.class_names)}

    def _index(self, typed: Label) -> int:
        index = self._indexes.get(label_key(str(typed)))
        if index is not None:
            return index
        if not self.class_names:
            raise InputError("unknown_class", f"There is no class {typed!r}: the column is empty.")
        nearest = difflib.get_close_matches(str(typed), self.class_names, n=5, cutoff=0)
        raise InputError(
            "unknown_class",
            f"There is no class {typed!r}. The nearest are: {', '.join(map(repr, nearest))}.",
        )


def label_key(name: str) -> str:
    """Spellings with the same key are one class."""
    key = _UNSTORABLE.sub("\ufffd", name.strip().strip("\u200b\ufeff").strip())
    key = unicodedata.normalize("NFC", key.casefold()).replace("\xa0", " ")
    whole = _WHOLE.fullmatch(key)
    return whole[1] if whole else key


def opposite(name: str) -> str:
    """A name for the class that a file of matching pairs leaves out."""
    other = _OPPOSITES.get(label_key(name))
    if other is None:
        return f"not {name}"
    return other.upper() if name.isupper() else other.title() if name.istitle() else other


def is_misspelling(name: str, usual: str) -> bool:
    """True of `usual` itself, and false of its negation."""
    key, usual_key = label_key(name), label_key(usual)
    if negated(key) == usual_key or negated(usual_key) == key:
        return False
    return difflib.SequenceMatcher(None, key, usual_key).ratio() >= _TYPO_LIKENESS


def negated(key: str) -> str | None:
    """What a key such as `unrelated` denies."""
    found = _NEGATION.fullmatch(key)
    return found[1] if found else None
