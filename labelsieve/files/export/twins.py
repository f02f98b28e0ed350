"""Keeps a label's twin columns in step with it."""

from collections import Counter, defaultdict

import numpy as np

from labelsieve.files.cells import Cell, content_of, text_of
from labelsieve.files.conventions.base import Changes
from labelsieve.files.mapping.resolve import twins_of
from labelsieve.files.numbers import number_in
from labelsieve.files.table import Table
from labelsieve.labels import kind_of
from labelsieve.labels.classes import label_key
from labelsieve.schemas.tables import Mapping


def holds_amounts(mapping: Mapping) -> bool:
    """Whether the labels lie on a scale, so that one can be near another."""
    return mapping.task is not None and kind_of(mapping.task).bounds(np.arange(2.0)) is not None


class Twins:
    """Learns from the whole file how the twins spell each label."""

    def __init__(self, table: Table, mapping: Mapping, label: int) -> None:
        self._columns = [table.index(name) for name in twins_of(table.profile, mapping)]
        self._decimal = table.profile.columns[label].decimal
        self._amounts = holds_amounts(mapping)
        derived = {each.column for each in table.derived}
        counts: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
        spellings: dict[tuple[str, ...], list[Cell]] = {}
        for record in table.reader.records() if self._columns else ():
            stored, shown = table.reader.cells(record), table.cells_of(record)
            cells = [shown[n] if n in derived else stored[n] for n in self._columns]
            texts = tuple(map(text_of, cells))
            if any(texts) and (key := label_key(content_of(shown[label]))):
                counts[key][texts] += 1
                spellings.setdefault(texts, cells)
        self._usual = {key: spellings[found.most_common(1)[0][0]] for key, found in counts.items()}

    def changes(self, label: Cell) -> Changes:
        """A class that the file never spells out empties the twins: their old value is wrong."""
        key = label_key(content_of(label))
        if self._amounts and key not in self._usual:
            key = self._nearest(label) or key
        cells = self._usual.get(key, [None] * len(self._columns))
        return dict(zip(self._columns, cells, strict=True))

    def _nearest(self, label: Cell) -> str | None:
        score = number_in(label, self._decimal) or 0
        known = {key: number_in(key, self._decimal) for key in self._usual}
        gaps = {key: abs(value - score) for key, value in known.items() if value is not None}
        return min(gaps, key=gaps.__getitem__, default=None)
