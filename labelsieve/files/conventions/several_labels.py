"""Recognises rows that have several labels: as a list, as joined text, or in 0/1 columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from labelsieve.files.cells import Cell, content_of, is_nested, quoted, text_of
from labelsieve.files.conventions.base import Changes, Convention, DerivedColumn, SampledCells
from labelsieve.files.conventions.joined import JoinedText
from labelsieve.files.conventions.one_hot import (
    binary_runs,
    bit_of,
    columns_as_label,
    may_be_the_label,
    on_and_off,
    position_of,
    rows_with_one,
)
from labelsieve.files.mapping import vocabulary
from labelsieve.files.mapping.guess import has_label_name
from labelsieve.files.numbers import parse_number
from labelsieve.labels.classes import label_key

_JOINERS = re.compile("[,;|#]")
_WEAK_JOINERS = re.compile(r"\s*[+/&]\s*|\s+")
"""These stand inside the names of classes too, so it takes more to believe them."""
_BIT_JOINERS = ",;| \n"
_FEWEST_ROWS = 3
_SMALLEST_SHARE = 0.02
_LONGEST_LABEL = 300
_NOT_A_CLASS = vocabulary.BOOKKEEPING | {"has", "contains", "vote", "coder", "judge"}


@dataclass
class MultiHot(DerivedColumn):
    """A 0 or a 1 for each class, read as the list of the classes that have a 1."""

    names: list[str]
    on: Cell
    off: Cell

    def _classes(self, bits: Sequence[Cell]) -> Cell:
        """A row that is blank, or holds anything but 0s and 1s, has no label."""
        filled = [bit_of(bit) for bit in bits if content_of(bit)]
        if not filled or None in filled or len(bits) != len(self.names):
            return None
        return [name for name, bit in zip(self.names, bits, strict=True) if bit_of(bit)]

    def _changed(self, bits: Sequence[Cell], label: Cell) -> dict[int, Cell]:
        """The bits that must change, by their position."""
        names = label if isinstance(label, list) else [label]
        ones, unread = (
            {position_of(self.names, name) for name in names},
            self._classes(bits) is None,
        )
        return {
            at: self.on if at in ones else self.off
            for at in range(len(self.names))
            if unread or bool(bit_of(bits[at])) != (at in ones)
        }


@dataclass
class MultiHotList(MultiHot):
    """In a list, or in a text such as `[1, 0, 1]`. A class is a position, from 0."""

    text: str | None
    """One of the cells, where they are text."""

    def read(self, cells: Sequence[Cell]) -> Cell:
        return self._classes(_bits(cells[self.column]))

    def write(self, cells: Sequence[Cell], label: Cell) -> Changes:
        bits = _bits(cells[self.column])
        changed = self._changed(bits, label)
        new = [changed[at] if at in changed else bits[at] for at in range(len(self.names))]
        if self.text is None:
            return {self.column: new}
        like = cells[self.column] if len(bits) == len(new) else self.text
        return {self.column: JoinedText.of(like, _BIT_JOINERS).text(new, ",")}


@dataclass
class MultiHotColumns(MultiHot):
    """A class is the name of a column."""

    members: list[int]

    def read(self, cells: Sequence[Cell]) -> Cell:
        return self._classes([cells[n] for n in self.members])

    def write(self, cells: Sequence[Cell], label: Cell) -> Changes:
        changed = self._changed([cells[n] for n in self.members], label)
        return {self.members[at]: bit for at, bit in changed.items()}


def recognise_lists(sample: SampledCells) -> Convention | None:
    for n, column in enumerate(sample.columns):
        cells = sample.filled(n)
        if not cells or not all(map(_is_bit_list, cells)):
            continue
        lists = list(map(_bits, cells))
        several = any(sum(map(bool, map(bit_of, bits))) > 1 for bits in lists)
        if not several or len(set(map(len, lists))) > 1 or not may_be_the_label(sample, n):
            continue
        on, off = on_and_off([bit for bits in lists for bit in bits])
        names = [str(at) for at in range(len(lists[0]))]
        derived = MultiHotList(n, names, on, off, cells[0] if isinstance(cells[0], str) else None)
        message = (
            f"{quoted(column.name)} holds lists of 0s and 1s, so a row's classes are the positions "
            "of its 1s, counting from 0."
        )
        return Convention(message, [derived], {n: "class"})
    return None


def recognise_columns(sample: SampledCells) -> Convention | None:
    how = "hold 0s and 1s, so each is read as a class, of which a row may have several."
    return columns_as_label(sample, label_column_groups(sample), MultiHotColumns, how)


def joined_labels(names: Collection[str], joiners: re.Pattern[str] = _JOINERS) -> list[str]:
    """Those of a column's classes that are two or more of the others, joined."""
    parts = {name: _parts(name, joiners) for name in names}
    single = {keys[0] for keys in parts.values() if len(keys) == 1}
    return [name for name, keys in parts.items() if len(set(keys)) > 1 and single.issuperset(keys)]


def several_in(cells: Sequence[Cell]) -> str | None:
    """An example, if the column is multi-label. A stray joined cell or two are typing mistakes."""
    for cell in cells:
        if isinstance(cell, list) and len(cell) > 1 and not any(map(is_nested, cell)):
            return content_of(cell)
    counts = Counter(text for text in map(content_of, cells) if 0 < len(text) < _LONGEST_LABEL)
    if counts and all(map(_is_bit_list, counts)):
        return None
    if not any(count > 1 for count in counts.values()):
        return None
    joined = joined_labels(counts) or _combinations(counts)
    if all(parse_number(text) is not None for text in joined):  # Such as 3,5 among 3s and 5s.
        joined = []
    if not joined and len(weak := joined_labels(counts, _WEAK_JOINERS)) >= _FEWEST_ROWS:
        joined = weak
    enough = max(_FEWEST_ROWS, _SMALLEST_SHARE * counts.total())
    return joined[0] if sum(counts[text] for text in joined) >= enough else None


def label_column_groups(sample: SampledCells) -> Iterator[list[int]]:
    """Runs of 0/1 columns that each seem to be a class, where some rows have several 1s."""
    for run in binary_runs(sample):
        words = {n: vocabulary.words_of(sample.columns[n].name) for n in run}
        # Numbered columns are several people's votes.
        run = [n for n in run if _NOT_A_CLASS.isdisjoint(words[n]) and not _numbered(words[n])]
        if not run or any(set(words[n]) <= vocabulary.LABEL for n in run):
            continue
        named = sum(has_label_name(sample.columns[n]) for n in run)
        # One column with the name of a label, beside a flag or two, is an ordinary file.
        fewest = 2 if sample.columns[run[0]].name.startswith("cats.") else 4 if named == 1 else 3
        ones = Counter(row for n in run for row in rows_with_one(sample, n))
        if len(run) >= fewest and max(ones.values(), default=0) > 1:
            # A class in their midst may well be called `time` or `language`.
            yield [n for n in words if run[0] <= n <= run[-1]]


def _numbered(words: list[str]) -> bool:
    return not words or words[-1].isdigit()


def _parts(name: str, joiners: re.Pattern[str]) -> list[str]:
    if (listed := JoinedText.of(name, "")).opening:
        return list(map(label_key, listed.names))
    return [label_key(part.strip(" '\"")) for part in joiners.split(name)]


def _combinations(names: Collection[str]) -> list[str]:
    """Finds classes that seldom stand alone. Unlike the steps of a path, such as `shop|billing`,
    they change places, and there are more combinations of them than classes."""
    parts = {name: _parts(name, _JOINERS) for name in names}
    places = defaultdict(set)
    for keys in parts.values():
        for place, key in enumerate(keys):
            places[key].add(place)
    moving = sum(len(found) > 1 for found in places.values())
    listed = all(name.startswith("[") and name.endswith("]") for name in names)
    if listed or (len(names) > len(places) and moving >= max(3, len(places) / 3)):
        return [name for name, keys in parts.items() if len(set(keys)) > 1]
    return []


def _bits(cell: Cell) -> Sequence[Cell]:
    return cell if isinstance(cell, list) else JoinedText.of(text_of(cell), _BIT_JOINERS).items


def _is_bit_list(cell: Cell) -> bool:
    """Two bare digits, as in `1,0`, may be a number."""
    fewest = 2 if text_of(cell).startswith("[") else 3
    return len(bits := _bits(cell)) >= fewest and all(bit_of(bit) is not None for bit in bits)
