"""Collects a crowd's ratings, and sums up each item's."""

from array import array
from collections.abc import Sequence

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.errors import InputError
from labelsieve.files.answers import Answer
from labelsieve.files.cells import Cell, content_of, printable, quoted, rows_have
from labelsieve.files.mapping.columns import text_in
from labelsieve.files.mapping.labels.base import LabelCollector
from labelsieve.files.readers.base import Record
from labelsieve.files.table import Table
from labelsieve.schemas.common import Notice
from labelsieve.schemas.examples import Ratings
from labelsieve.schemas.tables import Mapping


class Items:
    """The items of a file with a row for each rating. A row that names none is one by itself."""

    def __init__(self, table: Table, mapping: Mapping) -> None:
        self._name = mapping.item or ""
        column, texts = table.index(self._name), [table.index(name) for name in mapping.text or []]
        known: dict[str, int] = {}
        numbers = array("q")
        with_text: dict[int, tuple[int, int]] = {}
        self._repeats, self._unlike, self._first_unlike = 0, 0, ""
        for row, cells in enumerate(table.cells()):
            name = content_of(cells[column])
            numbers.append(item := known.setdefault(name, row) if name else row)
            if text := text_in(cells, texts):
                first, its_text = with_text.setdefault(item, (row, hash(text)))
                self._repeats += row != first
                if its_text != hash(text):
                    self._unlike += 1
                    self._first_unlike = self._first_unlike or f"{first} and {row}"
        firsts = np.arange(len(numbers))
        firsts[list(with_text)] = [row for row, _ in with_text.values()]
        self.first_rows: Ints = firsts[np.array(numbers, np.int64)]
        """For each row, the first row of its item that has text, if any has."""
        self.have_text: Bools = np.isin(numbers, list(with_text))
        """For each row, whether its item has."""

    def check(self) -> list[Notice]:
        """One row for each item would lose texts, if the column is not what tells them apart."""
        if not self._unlike:
            return []
        fact = (
            f"{rows_have(self._unlike)} another text than the first with the same "
            f"{quoted(self._name)}, as in rows {self._first_unlike} (counting from 0)."
        )
        if self._unlike > self._repeats / 2:
            raise InputError(
                "invalid_mapping",
                f"{fact} Set `item` to the column that says which text was rated. For rows that "
                "only belong together, set `group` instead.",
            )
        return [Notice(code="item_texts_differ", message=f"{fact} The first text is used.")]


class VoteCollector:
    """Passes every vote to one column of labels, and notes whose it is and in which row."""

    def __init__(self, table: Table, mapping: Mapping, labels: LabelCollector) -> None:
        self._table, self._labels = table, labels
        self._columns = [table.index(name) for name in mapping.votes or [mapping.label or ""]]
        self._wide = bool(mapping.votes)
        self._rater = table.index(mapping.rater) if mapping.rater else None
        self._known: dict[str, int] = {}
        self._rows, self._raters, self._trusted = array("q"), array("q"), array("b")

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, record: Record, cells: Sequence[Cell], row: int) -> None:
        for column in self._columns:
            for answer in self._answers(record, cells, column):
                if content_of(answer.label):
                    self._labels.add(answer.label, row)
                    self._rows.append(row)
                    name = printable(answer.rater)
                    number = self._known.setdefault(name, len(self._known)) if name else -1
                    self._raters.append(number)
                    self._trusted.append(answer.trusted)

    def _answers(self, record: Record, cells: Sequence[Cell], column: int) -> list[Answer]:
        cell = cells[column]
        if not self._wide:
            return [Answer("" if self._rater is None else content_of(cells[self._rater]), cell)]
        if (answers := self._table.answers(record, column)) is not None:
            return answers
        if isinstance(cell, list) and len(self._columns) == 1:
            return [Answer("", each) for each in cell]
        return [Answer(self._table.columns[column], cell)]

    def ratings(
        self, labels: Floats, item_of_row: Ints, warnings: list[Notice]
    ) -> tuple[Ratings, tuple[str, ...], Bools]:
        """Also gives the raters' names, and which of the ratings are trusted."""
        items = item_of_row[np.array(self._rows, np.int64)]
        order = np.argsort(items, kind="stable")
        order = order[~np.isnan(labels[order])]
        raters = np.array(self._raters, np.int64)[order]
        named = raters >= 0
        used, raters[named] = np.unique(raters[named], return_inverse=True)
        names = list(self._known)
        pairs = items[order][named] * len(used) + raters[named]
        if again := len(pairs) - len(np.unique(pairs)):
            message = (
                f"{again:,} of the ratings are of an item that their rater had rated already. "
                "Each counts, so delete those that are copies or were corrected."
            )
            warnings.append(Notice(code="repeated_ratings", message=message))
        ratings = Ratings(items[order], raters, labels[order])
        return ratings, tuple(names[n] for n in used), np.array(self._trusted, bool)[order]


def majority(items: Ints, labels: Floats, count: int, amounts: bool) -> Floats:
    """Each of `count` items' commonest label, the earliest among equals, or for `amounts` its
    median. NaN is no vote, and is the label of an item that has none."""
    voted = ~np.isnan(labels)
    order = np.lexsort((labels[voted], items[voted]))
    items, labels = items[voted][order], labels[voted][order]
    found = np.full(count, np.nan)
    starts = np.diff(items, prepend=-1) != 0
    if not amounts:
        starts |= np.diff(labels, prepend=np.nan) != 0
    firsts = np.flatnonzero(starts)
    sizes = np.diff(firsts, append=len(items))
    if amounts:
        found[items[firsts]] = (labels[firsts + (sizes - 1) // 2] + labels[firsts + sizes // 2]) / 2
        return found
    ranked = firsts[np.lexsort((order[firsts], -sizes, items[firsts]))]
    winners = ranked[np.diff(items[ranked], prepend=-1) != 0]
    found[items[winners]] = labels[winners]
    return found
