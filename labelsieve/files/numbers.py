"""Numbers as people write them: with a decimal comma, grouped thousands or a percent sign."""

import math
import re
from collections.abc import Iterable
from typing import Literal

from labelsieve.files.cells import Cell, content_of

Mark = Literal[".", ","]

_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_TWO_WAYS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '’\xa0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?")
_AS_ASCII = str.maketrans("−－＋．，", "--+.,")
_LONGEST = 400


def parse_number(text: str, decimal: Mark = ".") -> float | None:
    """`decimal` settles only what could be read two ways, such as `1,234`."""
    if len(text) > _LONGEST:
        return None
    if text.endswith("%"):
        number = parse_number(text.rstrip("%").rstrip(), decimal)
        return None if number is None else number / 100
    text = text if text.isascii() else text.translate(_AS_ASCII)
    if _PLAIN.fullmatch(text):
        if reads_as_thousands(text, decimal):
            text = text.replace(".", "").replace(",", "")
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    else:
        return None
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None


def number_in(cell: Cell, decimal: Mark) -> float | None:
    """A typed number has no decimal mark to doubt."""
    return parse_number(content_of(cell), decimal if isinstance(cell, str) else ".")


def doubtful_mark(text: str) -> Mark | None:
    """The mark in a number that could be a fraction or grouped thousands, such as `1,234`."""
    if not _TWO_WAYS.fullmatch(text):
        return None
    return "," if "," in text else "."


def reads_as_thousands(text: str, decimal: Mark) -> bool:
    return decimal not in text and doubtful_mark(text) is not None


def decimal_mark(texts: Iterable[str]) -> Mark | None:
    """The mark of those numbers that can be read only one way, if there are any."""
    points = commas = 0
    for text in texts:
        if _TWO_WAYS.fullmatch(text) or parse_number(text) is None:
            continue
        grouped = _GROUPED.fullmatch(text)
        marks = (grouped[2] or "") if grouped else text
        points += "." in marks
        commas += "," in marks
    if not points and not commas:
        return None
    return "," if commas > points else "."
