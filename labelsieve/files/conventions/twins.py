"""Columns that say the same as a label in other words, such as `label_text` beside `label`."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from labelsieve.files.cells import Cell, content_of
from labelsieve.files.conventions.base import SampledCells
from labelsieve.files.conventions.one_hot import one_hot_groups, rows_with_one
from labelsieve.files.mapping import vocabulary
from labelsieve.files.mapping.guess import has_label_name
from labelsieve.files.mapping.vocabulary import SPELLING, words_of
from labelsieve.labels.classes import label_key

_LABELS = vocabulary.LABEL | vocabulary.CLASS
_AGREEMENT = 0.9
"""Names as close as `label` and `label_text` outweigh a few rows that disagree."""
_MOST_COMPARED = 30


def find_twins(sample: SampledCells) -> dict[int, tuple[list[int], list[int]]]:
    """For each column of labels: its twins, and other columns that match it class for class.

    Matching is not enough to be a twin: the source of a text, or a second opinion, may match the
    label in every row and must not be rewritten.
    """
    columns = sample.columns
    recurring = [
        n
        for n, column in enumerate(columns)
        if 1 < column.distinct <= column.filled / 2 and not column.name.startswith("sieve_")
    ]
    recurring.sort(key=lambda n: not has_label_name(columns[n]))
    keys = {n: _keys(sample.cells[n]) for n in recurring[:_MOST_COMPARED]}
    groups = list(one_hot_groups(sample))
    found = {}
    for n in (n for n in keys if has_label_name(columns[n])):
        twins = [m for g in groups if n not in g and _spells(sample, g, keys[n]) for m in g]
        matches = []
        own = set(words_of(columns[n].name))
        for m in (m for m in keys if m != n and m not in twins):
            other, share = set(words_of(columns[m].name)), _agreement(keys[n], keys[m])
            same_words = set(keys[n]) == set(keys[m])
            if own != other and own - SPELLING == other - SPELLING and share >= _AGREEMENT:
                twins.append(m)
            elif share == 1 and not same_words:
                if all(words & _LABELS and words <= _LABELS | SPELLING for words in (own, other)):
                    twins.append(m)
                elif not other & vocabulary.BOOKKEEPING:
                    matches.append(m)
        found[n] = twins, matches
    return found


def _keys(cells: Sequence[Cell]) -> list[str]:
    return [label_key(content_of(cell)) for cell in cells]


def _agreement(first: list[str], second: list[str]) -> float:
    """The share of rows that follow the best one-to-one pairing of the two columns' values."""
    pairs = Counter(pair for pair in zip(first, second, strict=True) if all(pair))
    paired: dict[str, str] = {}
    taken: set[str] = set()
    for (one, other), _ in pairs.most_common():
        if one not in paired and other not in taken:
            paired[one] = other
            taken.add(other)
    if len(paired) < 2 or pairs.total() < sum(map(bool, first)) / 2:
        return 0
    return sum(pairs[pair] for pair in paired.items()) / pairs.total()


def _spells(sample: SampledCells, group: list[int], keys: list[str]) -> bool:
    """Whether one-hot columns are the label again, each named after its class."""
    classes = defaultdict(set)
    for member in group:
        for row in rows_with_one(sample, member):
            classes[sample.columns[member].name].add(keys[row])
    return all(
        len(found) == 1 and label_key(name).endswith(min(found)) and min(found)
        for name, found in classes.items()
    )
