"""doccano's older exports, with `annotations` such as `[{"label": 3, "user": 1}]`.

Its newer ones need no help: `label` is a list of one class, or in CSV the class itself.
"""

from collections.abc import Sequence

from labelsieve.files.answers import Answer
from labelsieve.files.cells import Cell, text_of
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

    def answers(self, cells: Sequence[Cell]) -> list[Answer]:
        """An earlier cleaning's label, which has no user, counts only where there is no other."""
        by_user: dict[str, list[Cell]] = {}
        for each in self._given(cells):
            by_user.setdefault(text_of(each["user"]), []).append(each["label"])
        answers = [Answer(user, own if own[1:] else own[0]) for user, own in by_user.items()]
        return [answer for answer in answers if answer.rater] or answers

    def add_answer(self, cells: Sequence[Cell], label: Cell) -> Changes:
        cell = cells[self.column] if isinstance(cells[self.column], list) else []
        others = [each for each in cell if not _is_annotation(each) or each["user"] is not None]
        return {self.column: [{"label": label, "user": None}, *others]}

    def _given(self, cells: Sequence[Cell]) -> list[Cell]:
        cell = cells[self.column]
        return list(filter(_is_annotation, cell)) if isinstance(cell, list) else []

    def _of_first_user(self, cells: Sequence[Cell]) -> list[Cell]:
        given = self._given(cells)
        return [each for each in given if each["user"] == given[0]["user"]]


def recognise(sample: SampledCells) -> Convention | None:
    column = sample.find("annotations")
    if column is None or not (cells := sample.filled(column)):
        return None
    if not all(isinstance(cell, list) and all(map(_is_annotation, cell)) for cell in cells):
        return None
    message = (
        'This looks like a doccano export. Unless its "annotations" are read as a crowd\'s '
        "`votes`, the label is the first annotator's."
    )
    return Convention(message, [Annotations(column)], {column: "class"})


def _is_annotation(item: Cell) -> bool:
    return (
        isinstance(item, dict) and {"label", "user"} <= item.keys() and "start_offset" not in item
    )
