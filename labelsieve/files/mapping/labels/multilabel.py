"""A column with any number of classes a row: as a list, or as joined text."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Self

import numpy as np

from labelsieve.arrays import Floats, Ints
from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, content_of, listed, quoted, rows_have, text_of
from labelsieve.files.conventions.joined import JoinedText, find_joiners
from labelsieve.files.conventions.several_labels import MultiHot
from labelsieve.files.limits import past_limit
from labelsieve.files.mapping.columns import NumberColumn
from labelsieve.files.mapping.labels.base import CellStyle, LabelCollector, filled_cells
from labelsieve.files.mapping.labels.classes import (
    class_names,
    class_probabilities,
    in_order,
    tiny_classes,
    typed_like,
)
from labelsieve.files.table import Table
from labelsieve.labels import LabelKind
from labelsieve.labels.classes import label_key
from labelsieve.labels.multilabel import MultiLabel
from labelsieve.schemas.common import Label, Notice
from labelsieve.schemas.examples import MIN_CLASS_ROWS, Examples
from labelsieve.schemas.tables import NO_LABEL_OFF, Mapping
from labelsieve.settings import Limits


class MultiLabelColumn(LabelCollector):
    """An empty list is a row with no class. An empty cell is a row with no label."""

    kind = MultiLabel

    def __init__(self, table: Table, name: str, limits: Limits) -> None:
        super().__init__(table, name, limits)
        self._table, self._limits = table, limits
        self._cells: list[Cell] = []
        """Each different cell once."""
        self._places: dict[tuple[bool, str], int] = {}
        self._place_of_row = array("q")
        self._blank_is_no_class = False

    def collect(self, cell: Cell, row: int) -> None:
        spelling = isinstance(cell, str), text_of(cell)
        if spelling not in self._places:
            inner = cell if isinstance(cell, list) else [cell]
            if any(isinstance(item, list | dict | tuple) for item in inner):
                raise InputError(
                    "invalid_label",
                    f"Row {row} (counting from 0) has {quoted(text_of(cell))} in "
                    f"{quoted(self.name)}, which is no list of classes. Set `label` to another "
                    "column.",
                )
            self._places[spelling] = len(self._cells)
            self._cells.append(cell)
        self._place_of_row.append(self._places[spelling])

    def classes(
        self, verified: Self | None, paired: bool, warnings: list[Notice]
    ) -> tuple[str, ...]:
        # Only among the given labels: a gap in any other column of labels is always a gap.
        self._blank_is_no_class = self._table.reading.no_label == NO_LABEL_OFF
        counts, items = np.bincount(self._place_of_row).tolist(), self._items(())
        spellings = Counter(_declared_classes(self._table, self.index))
        for count, found in zip(counts, items, strict=True):
            spellings.update(dict.fromkeys(found or (), count))
        names, notices = class_names(list(spellings), list(spellings.values()))
        if len(names) > self._limits.max_classes:
            raise past_limit(self._limits, "max_classes", f"The column {quoted(self.name)}")
        warnings += notices
        if None in items and [] not in items:
            message = (
                f"An empty cell in {quoted(self.name)} is read as a row that has no label yet. If "
                "it means that none of the classes applies, set `no_label` to off."
            )
            warnings.append(Notice(code="empty_is_no_label", message=message))
        return tuple(names)

    def numbered(self, kind: LabelKind, warnings: list[Notice], keep_unknown: bool) -> Floats:
        """With `keep_unknown`, a set with a class that `kind` lacks has the number -1."""
        known = set(map(label_key, kind.class_names))
        items, places = self._items(known), np.array(self._place_of_row, np.int64)
        numbers = np.array(
            [math.nan if each is None else kind.number(tuple(each)) for each in items]
        )
        outside = np.isnan(numbers) & np.array([each is not None for each in items], bool)
        if outside.any():
            unknown = {
                name for each in items for name in each or () if label_key(name) not in known
            }
            outcome = "Their labels count as wrong." if keep_unknown else "Those count as empty."
            message = (
                f"{rows_have(int(outside[places].sum()))} a class in {quoted(self.name)} that is "
                f"not among the dataset's labels: {listed(sorted(unknown), 5)}. {outcome}"
            )
            warnings.append(Notice(code="unknown_classes", message=message))
            numbers[outside] = -1 if keep_unknown else math.nan
        return numbers[places]

    @staticmethod
    def predictions(columns: list[NumberColumn], classes: Sequence[str], rows: Ints) -> Floats:
        return class_probabilities(columns, classes, rows)

    @staticmethod
    def check(examples: Examples, mapping: Mapping) -> list[Notice]:
        labels, column = examples.labels[examples.labelled], quoted(mapping.label or "")
        rows, classes = examples.label_sets.cells(labels)
        if len(examples.classes) < 2 or labels.min() == labels.max():
            raise InputError(
                "one_class",
                f"The labels in {column} have one class or are all the same, so there is nothing "
                "to tell apart. If the labels are in another column, set `label`.",
            )
        counts = np.bincount(classes, minlength=len(examples.classes))
        if counts.max() < MIN_CLASS_ROWS:
            raise InputError(
                "too_few_rows",
                f"No class in {column} has {MIN_CLASS_ROWS} rows, so none can be learnt. Set "
                "`label` to another column.",
            )
        warnings = tiny_classes(examples.classes, counts, "it is never added or taken away")
        if np.array_equal(rows, np.arange(len(labels))):
            message = f"Every row has exactly one class in {column}: `task` class suits that."
            warnings.append(Notice(code="one_class_a_row", message=message))
        return warnings

    @staticmethod
    def style(table: Table, column: int, rounds: bool) -> CellStyle:
        return MultiLabelStyle(filled_cells(table, column))

    def _items(self, known: Iterable[str]) -> list[list[str] | None]:
        """The classes in each different cell, or None if it has no label."""
        joiners = find_joiners([cell for cell in self._cells if isinstance(cell, str)], set(known))
        return [
            [name for name in _names(cell, joiners) if name]
            if content_of(cell) or isinstance(cell, list) or self._blank_is_no_class
            else None
            for cell in self._cells
        ]


class MultiLabelStyle(CellStyle):
    """Keeps a row's other classes as they stand, and puts a new one where the file would."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        counts: Counter[tuple[bool, str]] = Counter()
        by_spelling = {}
        for cell in cells:
            counts[spelling := (isinstance(cell, str), text_of(cell))] += 1
            by_spelling[spelling] = cell
        common = [by_spelling[spelling] for spelling, _ in counts.most_common()]
        self._joiners = find_joiners([cell for cell in common if isinstance(cell, str)])
        # A cell with several classes shows the most of how the file writes them.
        self._model = next((cell for cell in common if self._keys(cell)[1:]), [*common, ""][0])
        model = self._model if isinstance(self._model, str) else ""
        self._text = JoinedText.of(model, self._joiners)
        self._joiner = self._text.joiner or (", " if self._text.opening else "|")
        self._usual: dict[tuple[bool, str], Cell] = {}
        """How a list, and how a text, most often writes each class."""
        self._before: Counter[tuple[str, str]] = Counter()
        for cell in common:
            keys = self._keys(cell)
            self._before.update(combinations(keys, 2))
            for key, item in zip(keys, self._written(cell), strict=True):
                self._usual.setdefault((isinstance(cell, str), key), item)
        self._sorted = all(in_order(first) <= in_order(second) for first, second in self._before)

    def cell(self, label: Label, exact: bool) -> Cell:
        return self.rewrite(None, label, exact)

    def rewrite(self, given: Cell, label: Label, exact: bool) -> Cell:
        names = label if isinstance(label, tuple | list) else _names(label, self._joiners or "|")
        wanted, keys = {label_key(name): name for name in names}, self._keys(given)
        if keys and wanted.keys() == set(keys):
            return given
        # A lone class shows no joiner, nor in a column of lists that it could be a list.
        like = given if keys[1:] or isinstance(given, list) else self._model
        as_text = not isinstance(like, list)
        own = (
            keys and as_text == isinstance(given, str) and (like is given or not self._text.opening)
        )
        items = dict(zip(keys, self._written(given), strict=True)) if own else {}
        order = [key for key in dict.fromkeys(keys) if key in wanted]
        for key in wanted:
            if key not in order:
                after = (at for at, other in enumerate(order) if self._precedes(key, other))
                order.insert(next(after, len(order)), key)
        new: list[Cell] = [items.get(key, self._item(wanted[key], as_text)) for key in order]
        if not as_text:
            return new
        return JoinedText.of(text_of(like), self._joiners).text(new, self._joiner)

    def _precedes(self, key: str, other: str) -> bool:
        lead = self._before[key, other] - self._before[other, key]
        return lead > 0 if lead else self._sorted and in_order(key) < in_order(other)

    def _item(self, name: str, as_text: bool) -> Cell:
        if (as_text, label_key(name)) in self._usual:
            return self._usual[as_text, label_key(name)]
        if as_text:
            return self._text.written(name)
        return typed_like(
            next((item for (text, _), item in self._usual.items() if not text), ""), name
        )

    def _keys(self, cell: Cell) -> list[str]:
        return list(map(label_key, _names(cell, self._joiners)))

    def _written(self, cell: Cell) -> Sequence[Cell]:
        if isinstance(cell, str):
            return JoinedText.of(cell, self._joiners).items
        return cell if isinstance(cell, list) else [cell] * bool(content_of(cell))


def _names(cell: Cell, joiners: str) -> list[str]:
    if isinstance(cell, str):
        return list(map(content_of, JoinedText.of(cell, joiners).names))
    if isinstance(cell, list):
        return list(map(content_of, cell))
    return [content_of(cell)] * bool(content_of(cell))


def _declared_classes(table: Table, column: int) -> list[str]:
    """A column of 0s is a class too, which a person may want to give."""
    found = (each for each in table.derived if each.column == column)
    return next((each.names for each in found if isinstance(each, MultiHot)), [])
