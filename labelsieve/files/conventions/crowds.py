"""Recognises a crowd's file: one with a row for each rating, or with a column for each."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from labelsieve.files.cells import content_of
from labelsieve.files.conventions.base import SampledCells
from labelsieve.files.conventions.one_hot import bit_of
from labelsieve.files.mapping import vocabulary
from labelsieve.files.mapping.guess import guess_text, has_label_name
from labelsieve.files.mapping.vocabulary import words_of
from labelsieve.files.numbers import Mark, number_in
from labelsieve.files.profile import Column, CrowdShape, means_no_value
from labelsieve.labels.classes import label_key

_FEWEST_OTHER_RATINGS = 0.9
"""The other ratings that a rating's item has, on average. At 1, each item has two."""
_CONSISTENT = 0.9
_LEAST_AGREEMENT = 0.1
"""Beyond chance. Columns for a row's first and second class, or for raters' ids, have none."""
_MOST_COMPARED = 40
_VOTES = vocabulary.RATER | {"vote", "votes"}
_ANSWERS = _VOTES | vocabulary.LABEL | vocabulary.CLASS | vocabulary.SCORE | {"answer", "response"}
_ABOUT_A_VOTE = vocabulary.BOOKKEEPING - vocabulary.RATER - {"by", "user"} | {"name", "age"}
_ABOUT_A_VOTE |= {"comment", "comments", "note", "notes", "reason", "seconds", "duration"}


def find_crowd(sample: SampledCells, row_count: int) -> CrowdShape | None:
    return _long(sample, row_count) or _wide(sample)


def _long(sample: SampledCells, row_count: int) -> CrowdShape | None:
    """Rows that share an item have one text, and different raters."""
    names = [column.name for column in sample.columns]
    raters = [n for n, name in enumerate(names) if _names_raters(name)]
    if not raters:
        return None
    sampled = len(sample.cells[0])
    texts = [names.index(name) for name in guess_text(sample.columns, sampled)[0]]
    items = [n for n, name in enumerate(names) if _names_items(name) and n not in raters]
    # A sample of a large file holds few of an item's other ratings.
    fewest_pairs = _FEWEST_OTHER_RATINGS * sampled**2 / row_count / 2
    for item in (items + texts[: len(texts) == 1]) if texts else ():
        pairs = _pairs_alike(sample, [item])
        if pairs < max(fewest_pairs, 2):
            continue
        if _pairs_alike(sample, [item, *texts]) < _CONSISTENT * pairs:
            continue
        if item in texts and not _is_spread(sample, item, row_count):
            continue
        for rater in raters:
            named = sample.columns[rater].filled >= _CONSISTENT * sampled
            if named and _pairs_alike(sample, [item, rater]) <= (1 - _CONSISTENT) * pairs:
                return CrowdShape(item=names[item], rater=names[rater])
    return None


def _names_raters(name: str) -> bool:
    words = set(words_of(name.rpartition(".")[2].rpartition(":")[2])) - vocabulary.ID
    kinds = vocabulary.RATER | {"user", "username", "performer"}
    return bool(words & kinds and words <= kinds | {"name", "email"}) or (
        "by" in words and not words.isdisjoint({"labeled", "labelled", "annotated", "rated"})
    )


def _names_items(name: str) -> bool:
    return not (vocabulary.ITEM | vocabulary.ID).isdisjoint(words_of(name))


def _pairs_alike(sample: SampledCells, columns: list[int]) -> int:
    """The pairs of rows that agree in all of `columns`, of which the first is filled."""
    rows = zip(*(map(content_of, sample.cells[n]) for n in columns), strict=True)
    return sum(n * (n - 1) // 2 for row, n in Counter(rows).items() if row[0])


def _is_spread(sample: SampledCells, column: int, row_count: int) -> bool:
    """Whether texts recur throughout, unlike a few stock phrases among texts that do not."""
    counts = Counter(map(content_of, sample.filled(column)))
    repeated = sum(count for count in counts.values() if count > 1)
    return repeated >= counts.total() ** 2 / row_count / 2 and len(counts) > max(counts.values())


def _wide(sample: SampledCells) -> CrowdShape | None:
    """Columns that are named alike, hold the same labels, and agree more than by chance."""
    columns = sample.columns
    for named_alike, by_raters in _alike_columns(sample):
        group = _sharing_labels(sample, named_alike)
        keys = [_keys(sample, n) for n in group[:_MOST_COMPARED]]
        labels = {key for column in keys for key in column if key}
        # Without a rater's name, 0/1 columns are more likely a class each.
        if not by_raters and (len(group) < 3 or all(bit_of(key) is not None for key in labels)):
            continue
        if len(labels) > 1 and _agreement(sample, group, keys) > _LEAST_AGREEMENT:
            others = (n for n, c in enumerate(columns) if n not in group and has_label_name(c))
            return CrowdShape(
                votes=[columns[n].name for n in group],
                rivals=[columns[n].name for n in others if _is_rival(sample, n, group, labels)],
            )
    return None


def _alike_columns(sample: SampledCells) -> Iterator[tuple[list[int], bool]]:
    """Groups such as `label_1`, `label_2`, or `rater_ann`, `rater_bo`, or else `ann`, `bo`, `cy`.
    Each comes with whether its names speak of raters."""
    numbered: dict[tuple[str, ...], list[int]] = defaultdict(list)
    by_stem: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for n in filter(lambda n: _may_hold_votes(sample.columns[n]), range(len(sample.columns))):
        words = words_of(sample.columns[n].name)
        stem = tuple(word for word in words if word in _ANSWERS)
        pattern = tuple("" if word.isdigit() or len(word) == 1 else word for word in words)
        if stem and "" in pattern:
            numbered[pattern].append(n)
        if len(words) > len(stem):
            by_stem[stem].append(n)
    unnamed = [n for n in by_stem.pop((), []) if not sample.columns[n].numbers]
    # `food_score` and `service_score` measure different things.
    named = {s: g for s, g in by_stem.items() if not (_VOTES | vocabulary.LABEL).isdisjoint(s)}
    for words_shared, group in (numbered | named).items():
        if len(group) > 1:
            yield group, not _VOTES.isdisjoint(words_shared)
    if len(unnamed) > 2 and not any(map(has_label_name, sample.columns)):
        yield unnamed, False


def _may_hold_votes(column: Column) -> bool:
    if not column.filled or column.structured or column.role:
        return False
    recurs = column.numbers is not None or column.distinct <= max(column.filled / 2, 10)
    return recurs and _ABOUT_A_VOTE.isdisjoint(words_of(column.name))


def _sharing_labels(sample: SampledCells, group: list[int]) -> list[int]:
    """Leaves out columns such as `annotator_team`, whose values the others do not use."""
    if all(sample.columns[n].numbers for n in group):
        return group
    values = {n: Counter(filter(None, _keys(sample, n))) for n in group}
    users = Counter(key for counts in values.values() for key in counts)
    shared = {key for key, count in users.items() if count > 1}
    return [n for n, own in values.items() if sum(own[k] for k in shared) > own.total() / 2]


def _keys(sample: SampledCells, column: int) -> list[str]:
    texts = list(map(content_of, sample.cells[column]))
    keys = {text: "" if means_no_value(text) else label_key(text) for text in set(texts)}
    return [keys[text] for text in texts]


def _agreement(sample: SampledCells, group: list[int], keys: Sequence[list[str]]) -> float:
    """Scott's pi over a row's neighbouring votes, or for numbers their correlation if higher."""
    votes = ([key for key in row if key] for row in zip(*keys, strict=True))
    pairs = Counter(pair for row in votes for pair in pairwise(row))
    pairs += Counter({(second, first): count for (first, second), count in pairs.items()})
    shares: Counter[str] = Counter()
    for (first, _), count in pairs.items():
        shares[first] += count
    if len(shares) < 2:
        return 0
    same = sum(count for (first, second), count in pairs.items() if first == second)
    chance = sum((count / pairs.total()) ** 2 for count in shares.values())
    beyond_chance = (same / pairs.total() - chance) / (1 - chance)
    if not all(sample.columns[n].numbers for n in group):
        return beyond_chance
    decimal: Mark = "," if any(sample.columns[n].decimal == "," for n in group) else "."
    numbers = np.array([[number_in(key, decimal) for key in pair] for pair in pairs], np.float64)
    known = (np.abs(numbers) < 1e100).all(axis=1)
    if len(np.unique(numbers[known])) < 2:
        return beyond_chance
    spread = np.cov(numbers[known].T, fweights=np.array(list(pairs.values()))[known])
    return max(beyond_chance, float(spread[0, 1] / spread[0, 0]))


def _is_rival(sample: SampledCells, column: int, group: list[int], labels: set[str]) -> bool:
    """Whether a column may be the label that was made from the votes, or one beside them."""
    other = sample.columns[column]
    if not vocabulary.LABEL.isdisjoint(words_of(other.name)):
        return bool(other.filled)
    if other.numbers and sample.columns[group[0]].numbers:
        return True
    return not labels.isdisjoint(_keys(sample, column))
