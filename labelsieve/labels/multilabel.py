"""Any number of classes for each row. Its number is its place in the job's `LabelSets`."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from statistics import fmean

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints, Matrix
from labelsieve.errors import InputError
from labelsieve.labels.classes import Classes, label_key
from labelsieve.labels.kind import NO_CLASS, Bounds, Label, LabelKind

_JOINERS = ("|", ";", ",", "#", "+", "/", "&", None)


class MultiLabel(LabelKind):
    task = "multilabel"
    noun = "set of classes"
    plural = "sets of classes"
    noise_model = "multilabel"
    measure = "f1"
    template = "labels/multilabel.html"
    has_parts = True

    def parse(self, typed: Label, bounds: Bounds | None = None) -> Label:
        return tuple(self.class_names[index] for index in self._indexes(typed))

    def parse_range(self, typed: str) -> tuple[float, float]:
        number = self.sets.number(self._indexes(typed))
        return number, number

    def containing(self, typed: str) -> list[int]:
        wanted = set(self._indexes(typed))
        return [
            number
            for number, members in enumerate(self.sets.members)
            if wanted.issubset(members) and (wanted or not members)
        ]

    def number(self, label: Label) -> float:
        try:
            return float(self.sets.number(self._indexes(label)))
        except InputError:
            return math.nan

    def label(self, number: float) -> tuple[str, ...]:
        return tuple(self.class_names[index] for index in self.sets.members[int(number)])

    def show(self, number: float) -> str:
        return " + ".join(f"“{name}”" for name in self.label(number)) or "no class"

    def describe(self, class_count: int | None) -> str:
        return self.plural if class_count is None else f"any of {class_count:,} classes"

    def shortcuts(self, in_use: Sequence[float]) -> dict[str, Label]:
        """A digit stands for one class, which it adds or takes away."""
        return self._single.shortcuts(())

    def tolerance(self, numbers: Floats) -> float:
        return 0.0

    def agree(self, first: Label, second: Label, tolerance: float) -> bool:
        return set(map(label_key, self._names(first))) == set(map(label_key, self._names(second)))

    def differences(self, given: float, suggested: float) -> tuple[list[str], list[str]]:
        has, should = self.label(given), self.label(suggested)
        return [c for c in should if c not in has], [c for c in has if c not in should]

    def credit(self, predicted: Floats, truth: Floats) -> Floats:
        """Each row's F1. Two empty sets match."""
        first, second = self.targets(predicted), self.targets(truth)
        sizes = (first + second).sum(axis=1, dtype=np.float64)
        return np.where(predicted == truth, 1, 2 * (first * second).sum(axis=1) / sizes.clip(1))

    @property
    def outputs(self) -> int:
        return len(self.class_names)

    def targets(self, numbers: Floats) -> Matrix:
        targets = np.zeros((len(numbers), self.outputs), np.float32)
        targets[self.sets.cells(numbers)] = 1
        return targets

    def numbers_of(self, has: Bools) -> Floats:
        """The inverse of `targets`."""
        return np.array([self.sets.number(np.flatnonzero(row).tolist()) for row in has], float)

    def from_targets(self, fitted: Matrix, numbers: Floats) -> Floats:
        """The rarer the rows with no class, the less the likeliest class needs to be predicted.

        So one such row cannot decide a verdict. Where there is none, every prediction has a class.
        """
        known = numbers[~np.isnan(numbers)]
        empty = 1 - len(np.unique(self.sets.cells(known)[0])) / max(len(known), 1)
        has, likeliest = fitted >= 0.5, fitted.max(axis=1).clip(0)
        has[np.arange(len(has)), fitted.argmax(axis=1)] |= likeliest >= 2 * empty
        return self.numbers_of(has)

    def best(self, predictions: Floats) -> Floats:
        return self.numbers_of(predictions >= 0.5)

    def strata(self, numbers: Floats) -> Ints:
        """A row's rarest class. Rows with no class have the stratum after the last."""
        rows, classes = self.sets.cells(numbers)
        rarest_last = np.lexsort((classes, -np.bincount(classes)[classes]))
        strata = np.where(np.isnan(numbers), -1, self.outputs)
        strata[rows[rarest_last]] = classes[rarest_last]
        return strata

    def corrupted(self, numbers: Floats, rows: Ints, random: np.random.Generator) -> Floats:
        """One class is added, dropped or swapped. A row's only class is never just dropped."""
        has = self.targets(numbers[rows]).astype(bool)
        for row in has:
            present, absent = np.flatnonzero(row), np.flatnonzero(~row)
            faults = [(True, False)] * bool(len(absent)) + [(False, True)] * (len(present) > 1)
            faults += [(True, True)] * bool(len(absent) and len(present))
            adds, drops = faults[random.integers(len(faults))]
            if adds:
                row[random.choice(absent)] = True
            if drops:
                row[random.choice(present)] = False
        return self.numbers_of(has)

    @cached_property
    def _single(self) -> Classes:
        return Classes(self.class_names)

    def _indexes(self, typed: Label) -> list[int]:
        return sorted({int(self._single.parse_range(name)[0]) for name in self._names(typed)})

    def _names(self, typed: Label) -> Sequence[str]:
        """Splits joined text at the joiner that leaves the fewest unknown classes."""
        if isinstance(typed, tuple | list):
            return typed
        text = str(typed).strip()
        if self._knows(text):
            return [text]
        if text == NO_CLASS:
            return []
        if not text.strip("|;, "):
            raise InputError("unknown_class", "Name the classes, or give `[]` for none of them.")
        with suppress(ValueError):
            if isinstance(items := json.loads(text), list):
                return list(map(str, items))
        readings = [
            [name for part in text.split(joiner) if (name := self._bare(part))] or [text]
            for joiner in _JOINERS
        ]
        return max(readings, key=lambda names: fmean(map(self._knows, names)))

    def _bare(self, part: str) -> str:
        return part if self._knows(part) else part.strip(" '\"[]")

    def _knows(self, name: str) -> bool:
        return not math.isnan(self._single.number(name))
