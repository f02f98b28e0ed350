"""Recognises labels on tokens or spans, and preferences, which cannot be checked."""

import re
from collections.abc import Sequence

from labelsieve.files.cells import Cell, text_of
from labelsieve.files.conventions.base import SampledCells

NOT_SUPPORTED = "Token and span labels are not supported yet: each row needs one class or score."

NO_PREFERENCES = "Preference pairs are not supported yet: each row needs one class or score."

_TAG = re.compile(r"O|[BIESLU]-[^\s,'\"]+")
_TRIPLE = re.compile(r"""\[\s*[\[(]\s*\d+\s*,\s*\d+\s*,\s*["']""")
_OFFSET = re.compile(r"""["'](start|start_offset|startOffset|begin|token_start)["']\s*:\s*\d""")
_TYPED = re.compile(r"""["'](labels?|entity|entity_group|type|tag)["']\s*:""")
_PREFERENCE = re.compile(r""""type": "(pairwise|ranker)"|^\[\{[^{}]*"rank": \d""")
_CONLL_U = re.compile(r"\d+([-.]\d+)?(\t[^\t]+){9}")
_LOOKED_AT = 200


def holds_spans(sample: SampledCells, column: int) -> bool:
    if sample.columns[column].name.endswith("answer_start"):  # As in SQuAD.
        return True
    cells = sample.filled(column)[:_LOOKED_AT]
    texts = [text for cell in cells if (text := text_of(cell)[:2000]) != "[]"]
    spans = sum(
        bool(_TRIPLE.match(text) or (_OFFSET.search(text) and _TYPED.search(text)))
        for text in texts
        if text.startswith("[")
    )
    if spans > len(texts) / 2:
        return True
    tags = [tag for text in texts for tag in re.findall(r"[^\s,'\"\[\]]+", text)]
    return _are_tags(tags) or _follows_tokens(sample, column)


def holds_preferences(sample: SampledCells, column: int) -> bool:
    """Label Studio's `pairwise` and `ranker` results, or Argilla's rankings."""
    cells = [cell for cell in sample.filled(column)[:_LOOKED_AT] if isinstance(cell, list)]
    return sum(bool(_PREFERENCE.search(text_of(cell))) for cell in cells) > len(cells) / 2


def is_conll(head: str) -> bool:
    """One token to a line with its tags, and an empty line after each sentence."""
    lines = [line.strip() for line in head.splitlines()[:2000]]
    tokens = [line for line in lines if line and not line.startswith(("#", "-DOCSTART-"))]
    sentences = [block for block in re.split(r"\n\n+", "\n".join(lines)) if block]
    # A table that was saved with doubled line ends has an empty line after every row.
    if len(sentences) < 2 or len(tokens) < 2 * len(sentences):
        return False
    if sum(bool(_CONLL_U.fullmatch(line)) for line in tokens) > 0.9 * len(tokens):
        return sum(line.startswith("1\t") for line in tokens) >= len(sentences) - 1 > 0
    rows = [line.split() for line in tokens]
    if any(_are_tags([row[at] for row in rows if len(row) > 1]) for at in (-1, 0, 1)):
        return True
    # Tags of any other kind, such as parts of speech: sentences end in their full stop.
    stops = sum(block.rpartition("\n")[2].split()[0] in ".?!" for block in sentences)
    return stops > len(sentences) / 2 and {len(row) for row in rows} in ({2}, {3}, {4})


def _are_tags(tags: Sequence[str]) -> bool:
    """Whether these are in the BIO scheme or one of its kin."""
    found = [tag for tag in tags if _TAG.fullmatch(tag)]
    starts = any(tag.startswith(("B-", "I-")) for tag in found)
    return starts and "O" in found and len(found) > 0.95 * len(tags)


def _follows_tokens(sample: SampledCells, column: int) -> bool:
    """Whether each cell is a list with one item for each token of a more varied list, or for each
    word of a text."""
    own = sample.cells[column][:_LOOKED_AT]
    lengths = _lengths(own)
    if len(set(lengths) - {0, 1}) < 2:
        return False
    return any(
        (_lengths(other) == lengths and _variety(other) > _variety(own))
        or (_word_counts(other) == lengths and _has_repeats(own))
        for other in (cells[:_LOOKED_AT] for cells in sample.cells)
    )


def _word_counts(cells: Sequence[Cell]) -> list[int]:
    return [len(cell.split()) if isinstance(cell, str) else 0 for cell in cells]


def _has_repeats(cells: Sequence[Cell]) -> bool:
    """A row's set of classes has none."""
    return any(isinstance(cell, list) and _variety([cell]) < len(cell) for cell in cells)


def _lengths(cells: Sequence[Cell]) -> list[int]:
    return [len(cell) if isinstance(cell, list) else 0 for cell in cells]


def _variety(cells: Sequence[Cell]) -> int:
    return len({text_of(item) for cell in cells if isinstance(cell, list) for item in cell})
