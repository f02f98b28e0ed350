"""A class written as the one 1 among 0s: in a list, across columns, or in spaCy's `cats`."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile

from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, content_of, json_value, listed, quoted, text_of
from labelsieve.files.conventions.base import Changes, Convention, DerivedColumn, SampledCells
from labelsieve.files.mapping import vocabulary
from labelsieve.files.mapping.guess import guess_label, has_label_name
from labelsieve.labels.classes import label_key

_BITS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_COVERED = 0.9
"""The share of the filled rows that must have their 1. With fewer, all 0s is a class too."""


def bit_of(cell: Cell) -> bool | None:
    """None for a cell that is empty, or neither 0 nor 1."""
    return _BITS.get(label_key(text_of(cell).removesuffix(".")))


@dataclass
class OneHotList(DerivedColumn):
    """The class is the position of the 1, from 0."""

    length: int
    on: Cell
    off: Cell

    def read(self, cells: Sequence[Cell]) -> Cell:
        cell = cells[self.column]
        if not isinstance(cell, list):
            return cell
        return _one([n for n, item in enumerate(cell) if bit_of(item)])

    def write(self, cells: Sequence[Cell], label: Cell) -> Changes:
        at = position_of([str(n) for n in range(self.length)], label)
        return {self.column: [self.on if n == at else self.off for n in range(self.length)]}


@dataclass
class OneHotColumns(DerivedColumn):
    """The class is the name of the column that holds the 1."""

    members: list[int]
    names: list[str]
    on: Cell
    off: Cell

    def read(self, cells: Sequence[Cell]) -> Cell:
        pairs = zip(self.members, self.names, strict=True)
        return _one([name for n, name in pairs if bit_of(cells[n])])

    def write(self, cells: Sequence[Cell], label: Cell) -> Changes:
        blank = not any(content_of(cells[n]) for n in self.members)
        cleared = {n: self.off for n in self.members if blank or bit_of(cells[n])}
        return cleared | {self.members[position_of(self.names, label)]: self.on}


def recognise_lists(sample: SampledCells) -> Convention | None:
    for n, column in enumerate(sample.columns):
        if not column.structured or not is_one_hot_list(cells := sample.filled(n)):
            continue
        if not may_be_the_label(sample, n):
            continue
        derived = OneHotList(n, len(cells[0]), *on_and_off([x for cell in cells for x in cell]))
        message = (
            f"{quoted(column.name)} holds one-hot lists, so a row's class is the position of its "
            "1, counting from 0."
        )
        return Convention(message, [derived], {n: "class"})
    return None


def may_be_the_label(sample: SampledCells, n: int) -> bool:
    """Whether no other column has a better claim than this one, which holds lists."""
    others = [column for column in sample.columns if column is not sample.columns[n]]
    if any(has_label_name(c) and not c.structured and c.filled for c in others):
        return False
    return has_label_name(sample.columns[n]) or not guess_label(others, len(sample.cells[n]))[0]


def is_one_hot_list(cells: list[Cell]) -> bool:
    if not cells or not all(isinstance(c, list) and len(c) == len(cells[0]) > 1 for c in cells):
        return False
    if any(bit_of(item) is None for cell in cells for item in cell):
        return False
    ones = [sum(bool(bit_of(item)) for item in cell) for cell in cells]
    return max(ones) == 1 and sum(ones) >= _COVERED * len(cells)


def recognise_columns(sample: SampledCells) -> Convention | None:
    how = "are one-hot, so they are read as one label. A repair moves the row's 1."
    return columns_as_label(sample, one_hot_groups(sample), OneHotColumns, how)


def columns_as_label(
    sample: SampledCells,
    groups: Iterable[list[int]],
    derive: Callable[..., DerivedColumn],
    how: str,
) -> Convention | None:
    """Only where the label would otherwise be one of the columns: beside a column of labels,
    such a group describes something else."""
    guessed = guess_label(sample.columns, len(sample.cells[0]))[0]
    for members in groups:
        headings = [sample.columns[n].name for n in members]
        if guessed is not None and (guessed not in headings or _is_plain_label(guessed)):
            continue
        prefix = _shared_prefix(headings)
        names = [heading.removeprefix(prefix) for heading in headings]
        on, off = on_and_off([cell for n in members for cell in sample.cells[n]])
        width, heading = len(sample.columns), prefix[:-1] if prefix.endswith(".") else "label"
        derived = derive(column=width, members=members, names=names, on=on, off=off)
        message = f"The columns {listed(headings, 5)} {how}"
        return Convention(message, [derived], {width: "class"}, [heading])
    return None


def binary_runs(sample: SampledCells) -> Iterator[list[int]]:
    """The columns of 0s and 1s, grouped by the object that holds them."""
    binary = [
        n
        for n, column in enumerate(sample.columns)
        if column.filled
        and column.distinct <= 2
        and not column.structured
        and not column.name.startswith("sieve_")
        and all(bit_of(text) is not None for text in set(map(text_of, sample.filled(n))))
    ]
    for _, run in groupby(binary, key=lambda n: sample.columns[n].name.rpartition(".")[0]):
        yield list(run)


def rows_with_one(sample: SampledCells, column: int) -> set[int]:
    texts = list(map(text_of, sample.cells[column]))
    ones = set(filter(bit_of, set(texts)))
    return {row for row, text in enumerate(texts) if text in ones}


def one_hot_groups(sample: SampledCells) -> Iterator[list[int]]:
    """Neighbours among the 0/1 columns that never have two 1s in a row, and seldom none."""
    for run in binary_runs(sample):
        ones = {n: rows_with_one(sample, n) for n in run}
        while len(run) > 1:
            members, taken = [], set[int]()
            for n in run:
                if not taken.isdisjoint(ones[n]):
                    break
                members.append(n)
                taken |= ones[n]
            if sum(bool(ones[n]) for n in members) > 1 and _covers(sample, members, len(taken)):
                yield members
                run = run[len(members) :]
            else:
                run = run[1:] if len(members) < len(run) else []


def _covers(sample: SampledCells, members: list[int], count: int) -> bool:
    filled = max(sample.columns[n].filled for n in members)
    # Two flags that seldom coincide are commoner than two one-hot columns with gaps.
    return count >= (_COVERED if len(members) > 2 else 1) * filled


def _shared_prefix(headings: list[str]) -> str:
    """Such as `cats.` or `topic_`."""
    steps = zip(*(re.findall(r"[^._:= ]*[._:= ]+(?=.)", name) for name in headings), strict=False)
    return "".join(step[0] for step in takewhile(lambda step: len(set(step)) == 1, steps))


def _is_plain_label(name: str) -> bool:
    return set(vocabulary.words_of(name)) <= vocabulary.LABEL


def on_and_off(cells: list[Cell]) -> tuple[Cell, Cell]:
    """The commonest spellings of 1 and of 0."""
    by_text = {text_of(cell): json_value(cell) for cell in cells}
    common = [text for text, _ in Counter(map(text_of, cells)).most_common()]
    on = next(by_text[text] for text in common if bit_of(text))
    return on, next((by_text[text] for text in common if bit_of(text) is False), type(on)())


def _one(found: list[Cell]) -> Cell:
    """Several stay a list, which is refused as a label."""
    return found if found[1:] else next(iter(found), None)


def position_of(names: list[str], label: Cell) -> int:
    keys = [label_key(name) for name in names]
    if (key := label_key(content_of(label))) not in keys:
        raise InputError(
            "format_cannot_hold",
            f"The label is written in 0s and 1s, with no place for the new class "
            f"{quoted(content_of(label))}. Use one of {listed(names)}.",
        )
    return keys.index(key)
