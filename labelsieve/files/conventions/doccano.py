"""doccano's older exports, with `annotations` such as `[{"label": 3, "user": 1}]`.

Its newer ones need no help: `label` is a list of one class, or in CSV the class itself.
"""

from collections.abc import Sequence

from labelsieve.files.cells import Cell
from labelsieve.files.conventions.base import Changes, Convention, DerivedColumn, SampledCells


class Annotations(DerivedColumn):
    """The classes that the row's first annotator gave."""

    def read(self, cells: Sequence[Cell]) -> Cell:
        labels = [each["label"] for each in self._of_first_user(cells)]
        return labels if labels[1:] else next(iter(labels), None)

    def write(self, cells: Sequence[Cell], label: Cell) -> Changes:
        old, cell = self._of_first_user(cells), cells[self.column]
        others = [each for each in cell if each not in old] if isinstance(cell, list) else []
        labels = label if isinstance(label, list) else [label]
        new = [next(iter(old), {}) | {"label": each, "user": None} for each in labels]
        return {self.column: new + others}

    def _of_first_user(self, cells: Sequence[Cell]) -> list[Cell]:
        cell = cells[self.column]
        given = list(filter(_is_annotation, cell)) if isinstance(cell, list) else []
        return [each for each in given if each["user"] == given[0]["user"]]


def recognise(sample: SampledCells) -> Convention | None:
    column = sample.find("annotations")
    if column is None or not (cells := sample.filled(column)):
        return None
    if not all(isinstance(cell, list) and all(map(_is_annotation, cell)) for cell in cells):
        return None
    message = (
        'This looks like a doccano export, so the label is the first annotator\'s in "annotations".'
    )
    return Convention(message, [Annotations(column)], {column: "class"})


def _is_annotation(item: Cell) -> bool:
    return (
        isinstance(item, dict) and {"label", "user"} <= item.keys() and "start_offset" not in item
    )
