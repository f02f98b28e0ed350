"""Gathers rows into sets of copies, by their characters alone.

Exact copies are merged first. MinHash (Broder 1997) then gives each distinct text a fixed number of
candidates, so the cost is linear however alike the texts are, and an edit distance decides.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import OSA, Indel, Levenshtein

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.checks.characters import Hashes, chunks, grams, plain
from labelsieve.checks.parameters import PARAMETERS
from labelsieve.schemas.examples import Texts

_HASHES = 32
_GRAM = 4
_MIN_AGREEMENT = 0.4
"""Of two signatures. It only saves time: texts that share less are far from being copies."""
_TEMPLATE_GRAM = 16
_TEMPLATE_SAMPLE = 2000
_TABLE_BITS = 24
_MIN_TYPO_LENGTH = 4
"""In a shorter word, another letter mostly makes another word."""
_ALMOST = 0.99

Links = dict[int, dict[int, float]]


@dataclass(frozen=True)
class Copies:
    """Each array has an entry per example."""

    groups: Ints
    """The first training row of its set, or the first row if none is. A lone row is its own."""
    similarity: Floats
    """To the most similar other row. 1 for an exact copy, and 0 for a lone row."""
    wordings: Ints
    """Exact copies share a number. Case, spacing and punctuation make no difference."""


def find_copies(texts: Texts, held_out: Bools) -> Copies:
    """Rows of several texts are copies if each text is a copy of the one in its column."""
    order = np.argsort(held_out, kind="stable")
    numbers: dict[tuple[str, ...], int] = {}
    wordings = np.empty(len(texts), np.int64)
    wordings[order] = [
        numbers.setdefault(tuple(map(plain, texts[row])), len(numbers)) for row in order.tolist()
    ]
    links = _link(list(numbers))
    similarity = (np.bincount(wordings) > 1).astype(float)
    for wording, others in links.items():
        similarity[wording] = max(similarity[wording], *others.values())
    first_rows = order[np.unique(wordings[order], return_index=True)[1]]
    return Copies(
        first_rows[_leaders(links, len(numbers))][wordings], similarity[wordings], wordings
    )


def _link(rows: Texts) -> Links:
    """Each row's near copies, and how similar they are."""
    columns = [_sketch(column) for column in zip(*rows, strict=True)]
    sizes = np.column_stack([size for _, size in columns]).tolist()
    links: Links = defaultdict(dict)
    for first, second in _candidates([signatures for signatures, _ in columns]).tolist():
        similarity = min(
            map(_similarity, rows[first], rows[second], map(max, sizes[first], sizes[second]))
        )
        if similarity >= PARAMETERS.copy_similarity:
            links[first][second] = links[second][first] = min(similarity, _ALMOST)
    return links


def _sketch(texts: Sequence[str]) -> tuple[Hashes, Ints]:
    """Each text's MinHash signature and its length, both without the wording of templates."""
    in_template = _template_grams(texts)
    multipliers = np.random.default_rng(0).integers(1 << 32, size=_HASHES, dtype=np.uint32) | 1
    signatures = np.empty((len(texts), _HASHES), np.uint32)
    sizes = np.empty(len(texts), np.int64)
    for part in chunks(texts):
        hashes, starts = grams(texts[part], _GRAM)
        own = ~in_template[grams(texts[part], _TEMPLATE_GRAM)[0] >> (32 - _TABLE_BITS)]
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
        found += map(np.unique_values, np.split(hashes, starts[1:]))
    hashes, counts = np.unique(np.concatenate(found), return_counts=True)
    least = max(PARAMETERS.template_texts, PARAMETERS.template_share * len(sample))
    table = np.zeros(1 << _TABLE_BITS, bool)
    table[hashes[counts >= least] >> (32 - _TABLE_BITS)] = True
    return table


def _candidates(columns: list[Hashes]) -> Ints:
    """Pairs of rows that stand side by side when sorted by some band of their signatures."""
    count, pairs = len(columns[0]), []
    for band in range(_HASHES):
        keys = np.zeros(count, np.uint64)
        for place in range(4):
            hashes = columns[(band + place) % len(columns)][:, (band + place**2) % _HASHES]
            keys = keys << 16 | (hashes >> 8) & 0xFFFF
        order = np.argsort(keys, kind="stable")
        first, second = order[:-1], order[1:]
        for signatures in columns:
            alike = (signatures[first] == signatures[second]).sum(axis=1)
            first, second = (each[alike >= _MIN_AGREEMENT * _HASHES] for each in (first, second))
        pairs.append(np.minimum(first, second) * count + np.maximum(first, second))
    return np.column_stack(np.divmod(np.unique(np.concatenate(pairs)), count))


def _similarity(first: str, second: str, size: int) -> float:
    """1, less the cost of the edits as a share of the two texts' characters."""
    if first == second:
        return 1
    words, others = first.split(), second.split()
    cost = 0.0
    for edit in Levenshtein.opcodes(words, others):
        if edit.tag == "equal":
            continue
        at_end = edit.src_start == edit.dest_start == 0 or (
            (edit.src_end, edit.dest_end) == (len(words), len(others))
        )
        old = "".join(words[edit.src_start : edit.src_end])
        new = "".join(others[edit.dest_start : edit.dest_end])
        if at_end and not (old and new):
            cost += PARAMETERS.end_cost * (len(old + new) + 1)
        elif _is_typo(old, new):
            cost += 1
        else:
            cost += max(Indel.distance(old, new), PARAMETERS.word_cost)
    if _is_typo("".join(words), "".join(others)):
        cost = min(cost, 1)
    return 1 - cost / max(2 * size, 1)


def _is_typo(old: str, new: str) -> bool:
    return (
        OSA.distance(old, new, score_cutoff=1) <= 1
        and max(len(old), len(new)) >= _MIN_TYPO_LENGTH
        and list(filter(str.isdigit, old)) == list(filter(str.isdigit, new))
    )


def _leaders(links: Links, count: int) -> Ints:
    """A set reaches two links from its first row, so small edits cannot chain unlike texts."""
    leaders = np.full(count, -1)
    for row in sorted(links):
        if leaders[row] >= 0:
            continue
        near = [other for other in links[row] if leaders[other] < 0]
        if not near:
            leaders[row] = leaders[max(links[row], key=links[row].__getitem__)]
        for other in (each for step in near for each in (step, *links[step])):
            if leaders[other] < 0:
                leaders[other] = row
    return np.where(leaders < 0, np.arange(count), leaders)
