"""A column of other fallible labels. A cell that is no label of the dataset is no vote."""

import numpy as np

from labelsieve.arrays import Floats, Ints
from labelsieve.files.cells import Cell, content_of, quoted, rows_have
from labelsieve.files.mapping.labels.base import LabelCollector
from labelsieve.files.numbers import number_in
from labelsieve.files.table import Table
from labelsieve.labels import LabelKind
from labelsieve.labels.classes import label_key
from labelsieve.schemas.common import Notice


class OpinionColumn:
    """Holds its cells back until the dataset's classes are known."""

    def __init__(self, table: Table, labels: LabelCollector) -> None:
        self.index = labels.index
        self._labels = labels
        self._decimal = table.profile.columns[self.index].decimal
        self._cells: list[Cell] = []
        self._texts: dict[str, str] = {}

    def add(self, cell: Cell, row: int) -> None:
        self._cells.append(self._texts.setdefault(cell, cell) if isinstance(cell, str) else cell)

    def numbered(self, kind: LabelKind, rows: Ints, warnings: list[Notice]) -> Floats:
        keys = set(map(label_key, kind.class_names))
        for cell, row in zip(self._cells, rows.tolist(), strict=True):
            self._labels.add(cell if self._is_label(cell, kind, keys) else None, row)
        numbers = self._labels.numbered(kind, [], keep_unknown=False)
        empty = np.flatnonzero(np.isnan(numbers)).tolist()
        if unused := [text for at in empty if (text := content_of(self._cells[at]))]:
            message = (
                f"{rows_have(len(unused))} something in {quoted(self._labels.name)} that is not "
                f"one of the dataset's labels, such as {quoted(unused[0])}. That is no opinion."
            )
            warnings.append(Notice(code="unusable_opinions", message=message))
        return numbers

    def _is_label(self, cell: Cell, kind: LabelKind, keys: set[str]) -> bool:
        """Keeps out what the column of labels would refuse the whole file for."""
        if not kind.class_names:
            return number_in(cell, self._decimal) is not None
        if kind.has_parts:
            return not isinstance(cell, dict)
        return label_key(content_of(cell)) in keys
