"""What the readers have in common."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from labelsieve.files.answers import Answer
from labelsieve.files.cells import Cell
from labelsieve.files.limits import past_limit
from labelsieve.schemas.common import Notice
from labelsieve.schemas.tables import Reading
from labelsieve.settings import Limits

Record = Any
"""A row in the shape of its format: a list of cells, or a dict that may be nested."""

SAMPLE_ROWS = 3_000
_SAMPLE_BYTES = 16 << 20


@dataclass
class FileLayout:
    """What it takes, beyond a `Reading`, to read a file and to write another like it."""

    headings: list[str] = field(default_factory=list)
    """The columns' names as the file has them, which may be empty or repeated."""
    gzip: bool = False
    bom: bool = False
    newline: str = "\n"
    spaced: bool = False
    """A space follows each delimiter."""
    paths: list[list[str]] = field(default_factory=list)
    """The keys that lead to each column of a nested record."""
    controls: list[list[str]] = field(default_factory=list)
    """Label Studio's controls, which are the last columns: name, target and type."""
    span: list[int] = field(default_factory=list)
    """Where a JSON file's list of rows starts and ends, in characters."""
    reshaped: bool = False
    """A JSON file holds its table in some other way than as a list of objects."""
    class_names: dict[str, list[str]] = field(default_factory=dict)
    """By heading, the names that a column's ids stand for."""
    batch_rows: int = 1
    """How many rows of a Parquet file fit in memory at once."""
    unread_cells: bool = False
    """A sheet has cells that calamine skips, such as `#N/A`."""
    in_place: bool = False
    """A workbook is cleaned by editing it, and not by writing a new one."""
    row_names: bool = False
    """The header leaves out the first column, as R's does."""
    deep: bool = False
    """A JSON file's list of rows lies inside a second object."""
    derived: list[dict[str, Any]] = field(default_factory=list)
    """The columns that are read by a tool's convention."""
    version: int = 0
    """0 for a file stored by the first release, whose exports must stay as they were."""


@dataclass
class Reader(ABC):
    path: Path
    reading: Reading
    layout: FileLayout

    @abstractmethod
    def records(self) -> Iterator[Record]: ...

    def cells(self, record: Record) -> list[Cell]:
        return list(record)

    def named_cells(self, record: Record) -> list[Cell]:
        """The cells with class ids turned into their names. An id below zero means no label."""
        cells = self.cells(record)
        for heading, names in self.layout.class_names.items():
            column = self.layout.headings.index(heading)
            if isinstance(class_id := cells[column], int) and class_id < len(names):
                cells[column] = names[class_id] if class_id >= 0 else None
        return cells

    def put(self, record: Record, column: int, cell: Cell) -> Record:
        """The record with one cell changed. The one passed in is used up."""
        return [*record[:column], cell, *record[column + 1 :]]

    def disown(self, record: Record, column: int, by_model: bool) -> None:
        """Stops the label that was just `put` from passing for that of the row's annotator."""
        return

    def answers(self, record: Record, column: int) -> list[Answer] | None:
        """Everyone's answers, for a column that shows one of several."""
        return None

    def add_answer(self, record: Record, column: int, cell: Cell, by_model: bool) -> None:
        """Puts a label ahead of a column's `answers`, and leaves those as they are."""
        raise NotImplementedError


class RowSample:
    """Counts a file's rows, and keeps a seeded random sample of bounded size."""

    def __init__(self, limits: Limits) -> None:
        self.total_rows = 0
        self._limits = limits
        self._random = random.Random(0).random
        self._chance = 1.0
        self._kept: list[tuple[float, int, Record]] = []
        self._bytes = 0

    def add(self, record: Record, size: int) -> None:
        self.total_rows += 1
        if self.total_rows > self._limits.max_rows:
            raise past_limit(self._limits, "max_rows")
        if (draw := self._random()) >= self._chance:
            return
        self._kept.append((draw, size, record))
        self._bytes += size
        if len(self._kept) > SAMPLE_ROWS or (self._bytes > _SAMPLE_BYTES and len(self._kept) > 8):
            self._chance *= 0.8
            self._kept = [kept for kept in self._kept if kept[0] < self._chance]
            self._bytes = sum(kept[1] for kept in self._kept)

    @property
    def records(self) -> list[Record]:
        return [kept[2] for kept in self._kept]


@dataclass
class CheckedFile:
    """A file that was read to its end."""

    reader: Reader
    sample: RowSample
    warnings: list[Notice]
