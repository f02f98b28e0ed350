"""Recognises rows that have several labels: as a list, as joined text, or in 0/1 columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from labelsieve.files.cells import Cell, content_of, is_nested
from labelsieve.files.conventions.base import SampledCells
from labelsieve.files.conventions.one_hot import binary_runs, bit_of, rows_with_one
from labelsieve.files.mapping import vocabulary
from labelsieve.files.mapping.guess import has_label_name
from labelsieve.files.numbers import parse_number
from labelsieve.labels.classes import label_key

_JOINERS = re.compile("[,;|#]")
_WEAK_JOINERS = re.compile(r"\s*[+/&]\s*|\s+")
"""These stand inside the names of classes too, so it takes more to believe them."""
_FEWEST_ROWS = 3
_SMALLEST_SHARE = 0.02
_LONGEST_LABEL = 300
_NOT_A_CLASS = vocabulary.BOOKKEEPING | {"has", "contains", "vote", "coder", "judge"}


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
        return next((t for t in counts if sum(map(bool, map(bit_of, _bits(t)))) > 1), None)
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
            yield run


def _numbered(words: list[str]) -> bool:
    return not words or words[-1].isdigit()


def _parts(name: str, joiners: re.Pattern[str]) -> list[str]:
    return [label_key(part.strip(" '\"[]{}()")) for part in joiners.split(name)]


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


def _bits(text: str) -> list[str]:
    return [part.removesuffix(".") for part in re.split(r"[\s,;|]+", text.strip("[]() "))]


def _is_bit_list(text: str) -> bool:
    bits = _bits(text)
    return len(bits) > 2 - text.startswith("[") and all(bit_of(bit) is not None for bit in bits)
