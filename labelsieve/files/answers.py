"""One of the several answers that a labelling tool keeps for a row."""

from typing import NamedTuple

from labelsieve.files.cells import Cell


class Answer(NamedTuple):
    rater: str
    """Empty where unknown."""
    label: Cell
    trusted: bool = False
    """The tool marks it as the truth."""
