"""Prodigy's `db-out`, where a label holds only if the row's `answer` is `accept`."""

from collections.abc import Sequence
from dataclasses import dataclass

from labelsieve.files.cells import Cell, content_of, quoted
from labelsieve.files.conventions.base import Changes, Convention, DerivedColumn, SampledCells

_ANSWERS = {"accept", "reject", "ignore"}
_AUTHORS = ("_annotator_id", "_session_id")
_OWN_NAME = "labelsieve"


@dataclass
class _Answered(DerivedColumn):
    answer: int
    authors: list[int]

    def _signed(self, cells: Sequence[Cell]) -> Changes:
        return {column: _OWN_NAME for column in self.authors if cells[column]}


class AcceptedLabel(_Answered):
    """A rejected row says only what its class is not, so it has no label."""

    def read(self, cells: Sequence[Cell]) -> Cell:
        return cells[self.column] if content_of(cells[self.answer]) in ("accept", "") else None

    def write(self, cells: Sequence[Cell], label: Cell) -> Changes:
        return {self.column: label, self.answer: "accept"} | self._signed(cells)


class BinaryAnswer(_Answered):
    """Where every row offers the same label, the answer is the class."""

    def read(self, cells: Sequence[Cell]) -> Cell:
        return None if content_of(cells[self.answer]) == "ignore" else cells[self.answer]

    def write(self, cells: Sequence[Cell], label: Cell) -> Changes:
        return {self.answer: label} | self._signed(cells)


def recognise(sample: SampledCells) -> Convention | None:
    answer = sample.find("answer")
    answers = set() if answer is None else set(map(content_of, sample.filled(answer)))
    if answer is None or "accept" not in answers or not answers <= _ANSWERS:
        return None
    found = (sample.find(name) for name in ("accept", "label"))
    label = next((n for n in found if n is not None and sample.filled(n)), None)
    if label is None:
        return None
    authors = [n for n in map(sample.find, _AUTHORS) if n is not None]
    name = quoted(sample.columns[label].name)
    if sample.columns[label].distinct == 1 and "reject" in answers:
        message = (
            f'This looks like a Prodigy export in which every row offers one {name}, so "answer" '
            "is the label. Ignored rows have none."
        )
        return Convention(message, [BinaryAnswer(answer, answer, authors)], {answer: "class"})
    message = (
        f"This looks like a Prodigy export, so the label is {name}. A row whose "
        '"answer" is reject or ignore has no label, and the model leaves it alone.'
    )
    return Convention(message, [AcceptedLabel(label, answer, authors)], {label: "label"})
