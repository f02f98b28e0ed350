"""What the one label of a file of pairs means, and which class is its opposite."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Self

from labelsieve.labels.classes import label_key, opposite

_NEGATION = re.compile(r"(?:not|non|no|un|in|ir|dis|mis)[ _-]?(.+)")
_POSITIVE = re.compile(
    r"1|true|yes|y|t|pos(itive)?|same|match(es|ed|ing)?|paraphrase|dup(licate)?|similar|"
    r"equivalent|entail(s|ment)|relevant|related|aligned|parallel|correct"
)
_NEGATIVE = re.compile(
    r"0|-1|false|no|n|f|neg(ative)?|diff(erent)?|distinct|contradict(s|ion)|(not|non|no)[ _-].+"
)
_TYPO_LIKENESS = 0.75


@dataclass(frozen=True)
class Sides:
    given: int
    other: int
    """The class to suggest for a doubtful pair. It is `given` where the file offers none."""
    matching: bool
    """Whether `given` says that the texts match."""
    certain: bool
    """Whether the names leave no doubt of that, and `other` is a word that the user would use."""

    @classmethod
    def of(cls, names: Sequence[str], given: int) -> Self:
        own = _polarity(names[given])
        others = [at for at, name in enumerate(names) if not is_misspelling(name, names[given])]
        if not others:
            return cls(given, given, own >= 0, certain=False)
        other = min(others, key=lambda at: _polarity(names[at]) * (own or 1))
        theirs = _polarity(names[other])
        matching = own > 0 or (own == 0 and theirs <= 0)
        # `opposite` makes up "not …" for a label that has no usual opposite.
        invented = names[other] == opposite(names[given]) == f"not {names[given]}"
        return cls(given, other, matching, certain=matching and theirs < 0 and not invented)


def is_misspelling(name: str, usual: str) -> bool:
    """True of `usual` itself, and false of its negation."""
    key, usual_key = label_key(name), label_key(usual)
    if _negated(key) == usual_key or _negated(usual_key) == key:
        return False
    return SequenceMatcher(None, key, usual_key).ratio() >= _TYPO_LIKENESS


def _negated(key: str) -> str | None:
    found = _NEGATION.fullmatch(key)
    return found[1] if found else None


def _polarity(name: str) -> int:
    key = label_key(name)
    if _POSITIVE.fullmatch(key):
        return 1
    return -1 if _NEGATIVE.fullmatch(key) or _POSITIVE.fullmatch(_negated(key) or "") else 0
