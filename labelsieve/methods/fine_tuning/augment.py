"""Rows made for training alone: reworded copies, and negatives for mined pairs."""

import re

import numpy as np

from labelsieve.arrays import Ints
from labelsieve.models.runtime import Runtime
from labelsieve.models.training.translation import back_translate
from labelsieve.schemas.examples import Texts
from labelsieve.schemas.methods import TrainingOptions

# A comma with no space after it may be part of a number. Chinese and Japanese ones take none.
_SEPARATOR = re.compile(r"([,;،؛]\s+|[，；、]\s*)")
_FINAL_MARKS = ".!?。！？ "
_SHUFFLES = 20


def reorder_segments(text: str, random: np.random.Generator) -> str:
    """Puts the parts between commas and semicolons in another order. The marks stay in place."""
    body = text.rstrip(_FINAL_MARKS)
    parts = _SEPARATOR.split(body)
    segments = parts[::2]
    while len(set(segments)) > 1 and parts[::2] == segments:
        parts[::2] = [segments[index] for index in random.permutation(len(segments))]
    return "".join(parts) + text[len(body) :]


def reworded_copies(
    texts: Texts, options: TrainingOptions, runtime: Runtime, random: np.random.Generator
) -> tuple[Texts, Ints]:
    """The copies that differ from their source, and the number of each one's source."""
    versions: list[Texts] = []
    if options.segment_reordering:
        versions.append([tuple(reorder_segments(text, random) for text in row) for row in texts])
    if options.back_translation:
        distinct = list(dict.fromkeys(text for row in texts for text in row))
        translated = back_translate(distinct, options.back_translation, runtime)
        reworded = dict(zip(distinct, translated, strict=True))
        versions.append([tuple(reworded[text].strip() or text for text in row) for row in texts])
    copies = [(copy, at) for each in versions for at, copy in enumerate(each) if copy != texts[at]]
    return [copy for copy, _ in copies], np.array([at for _, at in copies], dtype=np.int64)


def shuffled_negatives(pairs: Texts, family: Ints, random: np.random.Generator) -> Texts:
    """Gives each first text the second text of an unrelated pair, wherever one can be found."""
    known = {frozenset(pair) for pair in pairs}
    negatives: dict[int, tuple[str, ...]] = {}
    for _ in range(_SHUFFLES):
        for row, other in enumerate(random.permutation(len(pairs)).tolist()):
            if row in negatives or family[row] == family[other]:
                continue
            pair = (pairs[row][0], pairs[other][1])
            if pair[0] != pair[1] and frozenset(pair) not in known:
                negatives[row] = pair
        if len(negatives) == len(pairs):
            break
    return [negatives[row] for row in sorted(negatives)]
