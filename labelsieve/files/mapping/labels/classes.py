"""A column of classes: its spellings, its checks, and how a new class is written into it."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np

from labelsieve.arrays import Floats, Ints
from labelsieve.errors import InputError
from labelsieve.files.cells import (
    Cell,
    content_of,
    is_nested,
    listed,
    printable,
    quoted,
    rows_have,
    text_of,
)
from labelsieve.files.conventions.several_labels import joined_labels
from labelsieve.files.limits import past_limit
from labelsieve.files.mapping.columns import NumberColumn
from labelsieve.files.mapping.labels.base import (
    CellStyle,
    LabelCollector,
    bad_predictions,
    filled_cells,
    prediction_values,
    refuse_cells,
)
from labelsieve.files.numbers import number_in
from labelsieve.files.profile import Column, means_no_value
from labelsieve.files.table import Table
from labelsieve.labels import LabelKind
from labelsieve.labels.classes import Classes, is_misspelling, label_key, opposite
from labelsieve.schemas.common import Label, Notice
from labelsieve.schemas.examples import MIN_CLASS_ROWS, Examples
from labelsieve.schemas.tables import Mapping
from labelsieve.settings import Limits


class ClassColumn(LabelCollector):
    kind = Classes

    def __init__(self, table: Table, name: str, limits: Limits) -> None:
        super().__init__(table, name, limits)
        self._spellings = Spellings(table.profile.columns[self.index], limits)
        self._numbers = array("q")

    def collect(self, cell: Cell, row: int) -> None:
        self._numbers.append(self._spellings.number(cell))

    def classes(
        self, verified: Self | None, paired: bool, warnings: list[Notice]
    ) -> tuple[str, ...]:
        names = self._names(warnings)
        if paired and (only := self._only_class(names)) is not None:
            # Checked rows may already have a word for pairs that do not match.
            others = verified._unknown(names) if verified else []
            return *names, others[0] if len(others) == 1 else opposite(only)
        return tuple(names)

    def _only_class(self, names: list[str]) -> str | None:
        """The class of every row, but for a row or two that misspell it."""
        if not 0 < len(names) <= MIN_CLASS_ROWS:
            return None
        indexes = _class_indexes(self._spellings.cells, np.array(self._numbers, np.int64), names)
        counts = np.bincount(indexes[~np.isnan(indexes)].astype(np.int64))
        usual = names[counts.argmax()]
        alone = counts.sum() - counts.max() < MIN_CLASS_ROWS
        return usual if alone and all(is_misspelling(name, usual) for name in names) else None

    def numbered(self, kind: LabelKind, warnings: list[Notice], keep_unknown: bool) -> Floats:
        classes = kind.class_names
        unknown = self._unknown(classes)
        numbers = np.array(self._numbers, np.int64)
        indexes = _class_indexes(self._spellings.cells, numbers, [*classes, *unknown])
        if unknown:
            outside = indexes >= len(classes)
            outcome = "Their labels count as wrong." if keep_unknown else "Those count as empty."
            message = (
                f"{rows_have(int(outside.sum()))} a class in {quoted(self.name)} that is not among "
                f"the dataset's labels: {listed(unknown, 5)}. {outcome}"
            )
            warnings.append(Notice(code="unknown_classes", message=message))
            if not keep_unknown:
                indexes[outside] = np.nan
        return indexes

    @staticmethod
    def predictions(columns: list[NumberColumn], classes: Sequence[str], rows: Ints) -> Floats:
        values = class_probabilities(columns, classes, rows)
        totals = values.sum(axis=1, keepdims=True)
        if classes and (totals == 0).any():
            row = rows[totals.argmin()]
            raise bad_predictions(f"Every probability in row {row} (counting from 0) is zero.")
        values /= totals
        return values

    @staticmethod
    def check(examples: Examples, mapping: Mapping) -> list[Notice]:
        labels, column = examples.labels[examples.labelled], quoted(mapping.label or "")
        if len(examples.classes) == 1:
            raise InputError(
                "one_class",
                f"Every label in {column} is the same class, {listed(examples.classes)}, so there "
                "is nothing to tell apart. If the labels are in another column, set `label`.",
            )
        counts = np.bincount(labels.astype(np.int64), minlength=len(examples.classes))
        if counts.max() < MIN_CLASS_ROWS:
            raise InputError(
                "too_few_rows",
                f"No class in {column} has {MIN_CLASS_ROWS} rows, so none can be learnt. Set "
                "`label` to another column, or set `task` to score if these are scores.",
            )
        return _odd_classes(examples.classes, counts) + _repeated_header(examples, mapping)

    @staticmethod
    def style(table: Table, column: int, rounds: bool) -> CellStyle:
        return ClassStyle(table, column)

    def _names(self, warnings: list[Notice]) -> list[str]:
        cells = self._spellings.cells
        counts = np.bincount(np.array(self._numbers, np.int64), minlength=len(cells))
        names, notices = class_names(cells, counts.tolist())
        warnings += notices
        return names

    def _unknown(self, classes: Sequence[str]) -> list[str]:
        known = set(map(label_key, classes))
        return [name for name in self._names([]) if label_key(name) not in known]


class Spellings:
    """Numbers the different cells of one column as they come, and keeps one of each."""

    def __init__(self, column: Column, limits: Limits) -> None:
        self.cells: list[Cell] = []
        self._column = column
        self._limits = limits
        self._numbers: dict[object, int] = {}
        self._keys: set[str] = set()

    def number(self, cell: Cell) -> int:
        spelling = cell if isinstance(cell, str) else (text_of(cell),)
        number = self._numbers.get(spelling)
        if number is None:
            self._check(cell)
            number = self._numbers[spelling] = len(self.cells)
            self.cells.append(cell)
        return number

    def _check(self, cell: Cell) -> None:
        where = f"The column {quoted(self._column.name)}"
        # A column that is known to be multi-label gets this far only if the user insists.
        insisted = self._column.caveat and self._column.caveat.code == "several_labels"
        if is_nested(cell) and not (insisted and isinstance(cell, list)):
            raise InputError(
                "several_labels",
                f"{where} holds {quoted(text_of(cell))}, which is more than one class. If rows "
                "can have several, set `task` to multilabel.",
            )
        if key := label_key(content_of(cell)):
            self._keys.add(key)
        if len(self._keys) > self._limits.max_classes:
            raise past_limit(self._limits, "max_classes", where)


def class_names(cells: Sequence[Cell], counts: Sequence[int]) -> tuple[list[str], list[Notice]]:
    """One name per class, its commonest spelling, in an order that no spelling changes."""
    by_key: dict[str, Counter[str]] = {}
    for cell, count in zip(cells, counts, strict=True):
        if count and (key := label_key(content_of(cell))):
            by_key.setdefault(key, Counter())[content_of(cell)] += count
    names = [printable(by_key[key].most_common(1)[0][0]) for key in sorted(by_key, key=in_order)]

    written: dict[str, list[str]] = {}
    for cell in cells:
        if key := label_key(content_of(cell)):
            written.setdefault(key, []).append(
                quoted(cell) if isinstance(cell, str) else text_of(cell)
            )
    merged = [" = ".join(spellings[:4]) for spellings in written.values() if len(spellings) > 1]
    if not merged:
        return names, []
    message = (
        "Labels that differ only in case, outer spaces or how a number is spelt were merged into "
        f"one class: {'; '.join(merged[:5])}. Their cells keep their spelling."
    )
    return names, [Notice(code="merged_classes", message=message)]


def in_order(key: str) -> tuple[float, str]:
    number = number_in(key, ".")
    return math.inf if number is None else number, key


def _class_indexes(cells: Sequence[Cell], numbers: Ints, classes: Sequence[str]) -> Floats:
    """NaN where a cell is empty or names none of `classes`."""
    index = {label_key(name): number for number, name in enumerate(classes)}
    by_cell = [index.get(label_key(content_of(cell)), math.nan) for cell in cells]
    return np.array(by_cell, dtype=np.float64)[numbers]


def class_probabilities(columns: list[NumberColumn], classes: Sequence[str], rows: Ints) -> Floats:
    if not classes:  # No row has a label, which is refused in better words later.
        return np.empty((len(rows), 0))
    columns = _by_class(columns, classes)
    values = prediction_values(columns)
    bad = np.isnan(values) | (values < 0) | (values > 1 + 1e-6)
    refuse_cells(bad, "probability from 0 to 1", columns, rows)
    return values


def _by_class(columns: list[NumberColumn], classes: Sequence[str]) -> list[NumberColumn]:
    """A column is named after its class, with or without a prefix, as in `p_billing`."""
    keys = [label_key(name) for name in classes]
    found = {}
    for column in columns:
        name = column.name
        endings = [name[n:] for n in range(len(name)) if n == 0 or not name[n - 1].isalnum()]
        found[next((key for key in map(label_key, endings) if key in keys), None)] = column
    missing = [name for name, key in zip(classes, keys, strict=True) if key not in found]
    if missing or len(columns) != len(classes):
        fault = f"None is named after {listed(missing, 5)}." if missing else "There are more."
        raise bad_predictions(
            f"`predictions` must name one column for each of the {len(classes)} classes, called "
            f"after it, such as {quoted('p_' + classes[0])}. {fault}"
        )
    return [found[key] for key in keys]


def _repeated_header(examples: Examples, mapping: Mapping) -> list[Notice]:
    if mapping.label not in examples.classes:
        return []
    rows = np.flatnonzero(examples.labels == examples.classes.index(mapping.label))
    count = sum(list(examples.texts[row]) == mapping.text for row in rows.tolist())
    if not count:
        return []
    message = (
        f"{rows_have(count)} the same cells as the header, as when files are joined, so "
        f"{quoted(mapping.label)} counts as a class. Delete such rows."
    )
    return [Notice(code="repeated_header", message=message)]


def tiny_classes(classes: tuple[str, ...], counts: Ints, fate: str) -> list[Notice]:
    tiny = [classes[n] for n in np.flatnonzero((counts > 0) & (counts < MIN_CLASS_ROWS))]
    message = (
        f"A class with fewer than {MIN_CLASS_ROWS} rows cannot be learnt, so {fate}: "
        f"{listed(tiny)}. Check these for typing mistakes."
    )
    return [Notice(code="tiny_classes", message=message)] if tiny else []


def _odd_classes(classes: tuple[str, ...], counts: Ints) -> list[Notice]:
    warnings = tiny_classes(classes, counts, "its rows are never flagged")
    if gaps := list(filter(means_no_value, classes)):
        message = f"These count as classes: {listed(gaps)}. If one means no label, empty its cells."
        warnings.append(Notice(code="placeholder_classes", message=message))
    if joined := joined_labels(classes):
        message = (
            "These look like several labels in one cell, but each counts as one class: "
            f"{listed(joined, 5)}. To check them one by one, set `task` to multilabel."
        )
        warnings.append(Notice(code="several_labels", message=message))
    return warnings


class ClassStyle(CellStyle):
    def __init__(self, table: Table, column: int) -> None:
        counts: Counter[tuple[type, str]] = Counter()
        cells: dict[tuple[type, str], Cell] = {}
        for cell in filled_cells(table, column):
            spelling = (type(cell), text_of(cell))
            counts[spelling] += 1
            cells.setdefault(spelling, cell)
        self._usual: dict[str, Cell] = {}
        for spelling, _ in counts.most_common():
            self._usual.setdefault(label_key(content_of(cells[spelling])), cells[spelling])
        self._model = next(iter(self._usual.values()), "")

    def cell(self, label: Label, exact: bool) -> Cell:
        name = text_of(label)
        return self._usual.get(label_key(name), typed_like(self._model, name))


def typed_like(model: Cell, name: str) -> Cell:
    """A cell for a class that the file does not have yet."""
    key = label_key(name)
    if isinstance(model, list):
        return [typed_like(model[0], name)]
    if isinstance(model, bool):
        return {"true": True, "false": False}.get(key, name)
    if isinstance(model, int | float) and re.fullmatch(r"-?[1-9]\d{0,14}|0", key):
        return type(model)(key)
    return name
