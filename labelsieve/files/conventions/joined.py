"""Several classes in one text cell, such as `a|b` or `['a', 'b']`, taken apart and put together."""

import ast
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from labelsieve.labels.classes import label_key

_JOINERS = "|;,\n#"
_WEAK_JOINERS = "+/& "
"""These stand inside the names of classes too, so their parts must also occur alone."""
_SAMPLED = 1000
_BRACKETS = ("[]", "{}", "()")
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""


@dataclass(frozen=True)
class JoinedText:
    items: tuple[str, ...]
    """As they are written, quotes and all."""
    joiner: str | None = None
    """What stands between the first two, spaces and all."""
    opening: str = ""
    closing: str = ""

    @classmethod
    def of(cls, text: str, joiners: str) -> Self:
        """`joiners` has the characters that may part the classes."""
        bare = text.strip()
        if bare[:1] + bare[-1:] in _BRACKETS and _is_list(bare):
            inner = bare[1:-1]
            # NumPy prints its arrays without commas.
            joiners = "," if "," in re.sub(_QUOTED, "", inner) else joiners
            joiners += " \n" * bool(re.fullmatch(rf"(\s*({_QUOTED}|[\d.]+))+\s*", inner))
            return replace(cls._split(inner, joiners), opening=bare[0], closing=bare[-1])
        return cls._split(bare, joiners)

    @classmethod
    def _split(cls, text: str, joiners: str) -> Self:
        stops = re.escape(joiners) or r"\0"
        item = rf"(?:{_QUOTED})(?=\s*(?:[{stops}]|$))|[^{stops}\s](?:[^{stops}]*[^{stops}\s])?"
        found = list(re.finditer(item, text))
        joiner = text[found[0].end() : found[1].start()] if found[1:] else None
        return cls(tuple(each[0] for each in found), joiner)

    @property
    def names(self) -> list[str]:
        return list(map(_unquoted, self.items))

    def written(self, name: str) -> str:
        """A class that is new to the file, quoted as these are."""
        quote = self.items[0][0] if self.items and re.fullmatch(_QUOTED, self.items[0]) else ""
        return {"'": repr(name), '"': json.dumps(name, ensure_ascii=False)}.get(quote, name)

    def text(self, items: Sequence[str], usual_joiner: str) -> str:
        # In Python, a tuple of one needs its comma.
        comma = "," * (self.opening == "(" and len(items) == 1)
        return f"{self.opening}{(self.joiner or usual_joiner).join(items)}{comma}{self.closing}"


def find_joiners(texts: Collection[str], known: Set[str] = frozenset()) -> str:
    """The character that parts a column's cells into the fewest classes, and any other that only
    ever parts what else occurs alone or is `known`, as where people typed both `;` and `,`."""

    whole = _keys(texts, "")
    plain, alone = whole - known, whole | known
    sample = sorted(plain)[:: len(plain) // _SAMPLED + 1]
    likely = [each for each in _JOINERS if any(each in key.strip(each) for key in plain)]
    likely += [each for each in _WEAK_JOINERS if any(_parted(plain, each, alone))]
    if not likely:
        return ""
    main = min(likely, key=lambda joiner: len(_keys(sample, joiner) - known))
    left = _keys(plain, main)
    others = (each for each in _JOINERS if {*_parted(left - known, each, left | alone)} == {True})
    return main + "".join(others)


def _keys(texts: Iterable[str], joiners: str) -> set[str]:
    names = {name for text in texts for name in JoinedText.of(text, joiners).names}
    return set(map(label_key, names))


def _parted(keys: Set[str], joiner: str, classes: Set[str]) -> Iterator[bool]:
    """For each key that has the joiner, whether its parts are all among `classes`."""
    joined = (key for key in keys if joiner in key.strip(joiner))
    return (all(part.strip() in classes for part in key.split(joiner)) for key in joined)


def _is_list(text: str) -> bool:
    """Unlike `[a]|[b]`, and unlike a class such as `(none)`."""
    inner = re.sub(_QUOTED, "'", text[1:-1])
    return text[0] not in inner and (text[0] != "(" or not inner or "," in inner)


def _unquoted(item: str) -> str:
    if re.fullmatch(_QUOTED, item):
        with suppress(ValueError, SyntaxError):
            if "\\" in item:
                return str(json.loads(item) if item[0] == '"' else ast.literal_eval(item))
        return item[1:-1]
    return item
