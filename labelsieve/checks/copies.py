"""Gathers rows into sets of copies, by their characters alone.

Exact copies are merged first. MinHash (Broder 1997) then gives each distinct text a fixed number of
candidates, so the cost is linear however alike the texts are, and an edit distance decides.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from rapidfuzz.distance import OSA, Levenshtein

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.checks.characters import Hashes, chunks, grams, plain, split_words
from labelsieve.checks.parameters import PARAMETERS
from labelsieve.schemas.examples import Examples

_HASHES = 32
_GRAM = 4
_CANDIDATES = 4
_MIN_AGREEMENT = 0.4
"""Of two signatures. It only saves time: texts that share less are far from being copies."""
_TEMPLATE_GRAM = 24
_TEMPLATE_SAMPLE = 2000
_TABLE_BITS = 24
_NUMBER = re.compile(r"-?\d+")
_MIN_TYPO_LENGTH = 5
"""In a shorter word, another letter mostly makes another word."""
_WITNESSES = 3
_ALMOST = 0.99


@dataclass(frozen=True)
class Copies:
    """Each array has an entry per example."""

    groups: Ints
    """The first training row of its set, or the first row if none is. A lone row is its own."""
    similarity: Floats
    """To the most similar other row. 1 for an exact copy, and 0 for a lone row."""
    wordings: Ints
    """Exact copies share a number. Case, spacing and punctuation make no difference."""


def find_copies(examples: Examples, held_out: Bools) -> Copies:
    """Rows of several texts are copies if each text is a copy of the one in its column."""
    texts, order = examples.texts, np.argsort(held_out, kind="stable")
    numbers: dict[tuple[str, ...], int] = {}
    wordings = np.empty(len(texts), np.int64)
    wordings[order] = [
        numbers.setdefault(tuple(map(plain, texts[row])), len(numbers)) for row in order.tolist()
    ]
    first_rows = order[np.unique(wordings[order], return_index=True)[1]]
    labels = np.where(held_out, np.nan, examples.labels)
    rows = list(numbers)
    signatures, sizes = zip(*map(_sketch, zip(*rows, strict=True)), strict=True)
    size_of_row, tolerance = np.column_stack(sizes).tolist(), examples.kind.tolerance(labels)
    label_of_row = labels[first_rows].tolist()

    def distance(first: int, second: int) -> float:
        # One other word, and another label: the two may be there to teach just that difference.
        may_reword = not abs(label_of_row[first] - label_of_row[second]) > tolerance
        columns = zip(
            rows[first], rows[second], size_of_row[first], size_of_row[second], strict=True
        )
        return max(
            _edit_cost(text, other, may_reword) / max(2 * size, 2 * other_size, 1)
            for text, other, size, other_size in columns
        )

    links = [(distance(a, b), a, b) for a, b in _candidates(signatures).tolist()]
    near = sorted(link for link in links if link[0] <= PARAMETERS.copy_distance)
    leaders, similarity = _gather(near, distance, held_out[first_rows])
    similarity[np.bincount(wordings) > 1] = 1
    return Copies(first_rows[leaders][wordings], similarity[wordings], wordings)


def _sketch(texts: Sequence[str]) -> tuple[Hashes, Ints]:
    """Each text's MinHash signature and its length, both without the wording of templates."""
    in_template = _template_grams(texts)
    multipliers = np.random.default_rng(0).integers(1 << 32, size=_HASHES, dtype=np.uint32) | 1
    signatures = np.empty((len(texts), _HASHES), np.uint32)
    sizes = np.empty(len(texts), np.int64)
    for part in chunks(texts):
        hashes, starts = grams(texts[part], _GRAM)
        begins = in_template[grams(texts[part], _TEMPLATE_GRAM)[0] >> (32 - _TABLE_BITS)]
        places = np.arange(len(begins))
        own = places >= np.maximum.accumulate(begins * (places + _TEMPLATE_GRAM))
        sizes[part] = np.add.reduceat(own, starts)
        hashes = (hashes ^ (hashes >> 15)) * own
        for column, multiplier in enumerate(multipliers):
            signatures[part, column] = np.maximum.reduceat(hashes * multiplier, starts)
    return signatures, sizes


def _template_grams(texts: Sequence[str]) -> Bools:
    """A table of the runs of characters that many different texts have."""
    sample = list(dict.fromkeys(texts))
    sample = sample[:: len(sample) // _TEMPLATE_SAMPLE + 1]
    found = []
    for part in chunks(sample):
        hashes, starts = grams(sample[part], _TEMPLATE_GRAM)
        found += [np.unique(each[:-_TEMPLATE_GRAM]) for each in np.split(hashes, starts[1:])]
    hashes, counts = np.unique(np.concatenate(found), return_counts=True)
    least = max(PARAMETERS.template_texts, PARAMETERS.template_share * len(sample))
    table = np.zeros(1 << _TABLE_BITS, bool)
    table[hashes[counts >= least] >> (32 - _TABLE_BITS)] = True
    return table


def _candidates(columns: Sequence[Hashes]) -> Ints:
    """For each row, the likeliest of the rows beside it when all are sorted by a band of hashes."""
    count = len(columns[0])
    beside, agreement = np.zeros((2, count, 2 * _HASHES), np.int32)
    for band in range(_HASHES):
        keys = np.zeros(count, np.uint64)
        for place in range(4):
            hashes = columns[(band + place) % len(columns)][:, (band + place**2) % _HASHES]
            keys <<= 16
            keys |= (hashes >> 8) & 0xFFFF
        order = np.argsort(keys, kind="stable")
        first, second = order[:-1], order[1:]
        alike = np.min([(each[first] == each[second]).sum(axis=1) for each in columns], axis=0)
        beside[first, band], beside[second, _HASHES + band] = second, first
        agreement[first, band] = agreement[second, _HASHES + band] = alike

    pairs = []
    for _ in range(_CANDIDATES):
        rows = np.flatnonzero(agreement.max(axis=1) >= _MIN_AGREEMENT * _HASHES)
        best = beside[rows, agreement[rows].argmax(axis=1)]
        agreement[rows] *= beside[rows] != best[:, None]
        pairs.append(np.minimum(rows, best) * count + np.maximum(rows, best))
    return np.column_stack(np.divmod(np.unique(np.concatenate(pairs)), count))


def _edit_cost(first: str, second: str, may_reword: bool) -> float:
    """About the number of characters that differ, but weighted by how they change the meaning."""
    if first == second or _is_typo(first, second):
        return first != second
    words, others = split_words(first), split_words(second)
    cost = 0.0
    for tag, start, end, other_start, other_end in Levenshtein.opcodes(words, others).as_list():
        if tag == "equal":
            continue
        old, new = words[start:end], others[other_start:other_end]
        outside = start == other_start == 0 or (end, other_end) == (len(words), len(others))
        if outside and not (old and new):
            cost += PARAMETERS.outer_word_cost * len(old + new)
        elif _is_typo(" ".join(old), " ".join(new)):
            cost += 1
        elif may_reword:
            cost += PARAMETERS.inner_word_cost * len(old + new)
        else:
            return np.inf
    return cost


def _is_typo(old: str, new: str) -> bool:
    """A character is missing, or two are swapped, or a long word has one wrong letter."""
    if OSA.distance(old, new, score_cutoff=1) > 1 or _NUMBER.findall(old) != _NUMBER.findall(new):
        return False
    if len(old) != len(new) or sorted(old) == sorted(new):
        return True
    return len(old) >= _MIN_TYPO_LENGTH and (old + new).isalpha()


def _gather(
    links: Sequence[tuple[float, int, int]], distance: Callable[[int, int], float], held_out: Bools
) -> tuple[Ints, Floats]:
    """Joins sets along the links, nearest first. Gives each row's leader and its similarity.

    An export may keep one training row of a set, so two sets join only if their first training rows
    are near each other too. Small edits then cannot chain unlike texts.
    """
    sets: dict[int, list[int]] = {}
    similarity = np.zeros(len(held_out))
    for gap, *ends in links:
        small, large = sorted((sets.setdefault(end, [end]) for end in ends), key=len)
        witnesses = (
            [row for row in each[:_WITNESSES] if not held_out[row]] for each in (small, large)
        )
        if small is large or any(
            distance(*pair) > 2 * PARAMETERS.copy_distance for pair in product(*witnesses)
        ):
            continue
        large += small
        sets.update(dict.fromkeys(small, large))
        similarity[ends] = similarity[ends].clip(min(1 - gap, _ALMOST))
    leaders = np.arange(len(held_out))
    for row, members in sets.items():
        if row == members[0]:
            leaders[members] = min(members)
    return leaders, similarity
