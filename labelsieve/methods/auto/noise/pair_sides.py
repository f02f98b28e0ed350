"""What the one label of a file of pairs means, and which class is its opposite."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from labelsieve.labels.classes import is_misspelling, label_key, negated, opposite

_POSITIVE = re.compile(
    r"1|true|yes|y|t|pos(itive)?|same|match(es|ed|ing)?|paraphrase|dup(licate)?|similar|"
    r"equivalent|entail(s|ment)|relevant|related|aligned|parallel|correct"
)
_NEGATIVE = re.compile(
    r"0|-1|false|no|n|f|neg(ative)?|diff(erent)?|distinct|contradict(s|ion)|(not|non|no)[ _-].+"
)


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


def _polarity(name: str) -> int:
    key = label_key(name)
    if _POSITIVE.fullmatch(key):
        return 1
    return -1 if _NEGATIVE.fullmatch(key) or _POSITIVE.fullmatch(negated(key) or "") else 0
