"""Several classes in one text cell, such as `a|b` or `['a', 'b']`, taken apart and put together."""

import ast
import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from labelsieve.labels.classes import label_key

_JOINERS = "|;,\n#"
_WEAK_JOINERS = "+/& "
"""These stand inside the names of classes too, so their parts must also occur alone."""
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


def find_joiners(texts: Collection[str], known: Collection[str] = ()) -> str:
    """The character that parts a column's cells into the fewest classes, and any other that only
    ever parts what else occurs alone or is `known`, as where people typed both `;` and `,`."""

    def keys(joiners: str, among: Collection[str]) -> set[str]:
        return {label_key(name) for text in among for name in JoinedText.of(text, joiners).names}

    def parts_classes(joiner: str, classes: set[str]) -> bool:
        joined = [key for key in classes if joiner in key and key not in known]
        return any(keys(joiner, [key]) <= classes | set(known) for key in joined)

    whole = keys("", texts)
    plain = [key for key in whole if key not in known]
    likely = [each for each in _JOINERS if any(each in key.strip(each) for key in plain)]
    likely += [each for each in _WEAK_JOINERS if parts_classes(each, whole)]
    if not likely:
        return ""
    main = min(likely, key=lambda joiner: len(keys(joiner, texts).difference(known)))
    left = keys(main, texts)
    others = (
        each
        for each in _JOINERS
        if parts_classes(each, left) and keys(each, left) <= left | set(known)
    )
    return main + "".join(others)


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
