"""Numbers for sets of classes, so that one fits where a class or a score does."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from labelsieve.arrays import Floats, Ints


class LabelSets:
    """The sets of classes that a job has met: given, decided or suggested. A set's number is its
    place in this table. The table only grows, so everything in a job can share it."""

    def __init__(self, members: Iterable[tuple[int, ...]] = ()) -> None:
        self.members = list(members)
        """Each set's classes, as rising indexes."""

    def number(self, classes: Iterable[int]) -> int:
        """Adds the set if it is new."""
        members = tuple(sorted(set(classes)))
        if members not in self._numbers:
            self._numbers[members] = len(self.members)
            self.members.append(members)
        return self._numbers[members]

    def cells(self, numbers: Floats) -> tuple[Ints, Ints]:
        """The row and the class of each 1 in the rows × classes matrix of these sets."""
        sets: Sequence[tuple[int, ...]] = [
            self.members[int(number)] if number >= 0 else () for number in numbers.tolist()
        ]
        rows = np.repeat(np.arange(len(sets)), list(map(len, sets)))
        return rows, np.fromiter(chain.from_iterable(sets), np.int64)

    @cached_property
    def _numbers(self) -> dict[tuple[int, ...], int]:
        return {members: number for number, members in enumerate(self.members)}
