"""What the tools' conventions have in common. They work on a row's cells, in any format."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

from labelsieve.files.answers import Answer
from labelsieve.files.cells import Cell
from labelsieve.files.profile import Column, Role

Changes = dict[int, Cell]
"""New cells, by the position of their column in the file."""


@dataclass
class SampledCells:
    """A file's own columns, with their cells in a sample of the rows."""

    columns: list[Column]
    cells: list[list[Cell]]
    """By column."""

    def find(self, name: str) -> int | None:
        return next((n for n, column in enumerate(self.columns) if column.name == name), None)

    def filled(self, column: int) -> list[Cell]:
        return [cell for cell in self.cells[column] if cell not in (None, "", [])]


@dataclass
class DerivedColumn(ABC):
    """A column that is read out of a row's cells, and written back into them."""

    column: int
    """Its position: that of the file's column that it stands for, or one past the file's last."""

    @abstractmethod
    def read(self, cells: Sequence[Cell]) -> Cell: ...

    @abstractmethod
    def write(self, cells: Sequence[Cell], label: Cell) -> Changes:
        """What must change for `read` to give `label`. No cell is changed in place."""

    def answers(self, cells: Sequence[Cell]) -> list[Answer] | None:
        """Everyone's answers, where `read` gives one of several."""
        return None

    def add_answer(self, cells: Sequence[Cell], label: Cell) -> Changes:
        """Puts `label` ahead of the `answers`, in place of what an earlier cleaning put there."""
        raise NotImplementedError


@dataclass
class Convention:
    """How one file follows a tool's convention."""

    message: str
    """Tells the user how the file is read."""
    derived: list[DerivedColumn]
    roles: dict[int, Role]
    added: list[str] = field(default_factory=list)
    """The headings of the derived columns that come after the file's own."""


def with_derived(cells: list[Cell], derived: Sequence[DerivedColumn]) -> list[Cell]:
    if not derived:
        return cells
    shown = list(cells)
    for each in derived:
        shown[each.column : each.column + 1] = [each.read(cells)]
    return shown
