"""What a cell can hold, and how it reads as text or as JSON."""

import base64
import datetime
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue

Cell = Any
"""Text, a number, `Digits`, a truth value, None, a date or time, bytes, a list or a dict."""

_UNPRINTABLE = re.compile("[\x00\ud800-\udfff]")
_ENCODER = json.JSONEncoder(ensure_ascii=False)


@dataclass(frozen=True, slots=True)
class Digits:
    """A number that a float would not give back as it was written, such as `1.50`."""

    text: str


class Percentage(float):
    """A number that a spreadsheet should show in hundredths."""


def text_of(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, int) or (isinstance(cell, float) and math.isfinite(cell)):
        return str(cell)
    if isinstance(cell, Digits):
        return cell.text
    if isinstance(cell, float | list | tuple | dict):
        return json_text(cell)
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    if isinstance(cell, bytes):
        try:
            return cell.decode()
        except UnicodeDecodeError:
            return base64.b64encode(cell).decode()
    return str(cell)


def content_of(cell: Cell) -> str:
    """What a cell says, without outer spaces. NaN says nothing, and a list of one is its item."""
    if isinstance(cell, str):
        return cell.strip() if cell.isascii() else cell.strip().strip("\u200b\ufeff").strip()
    if isinstance(cell, list) and len(cell) <= 1:
        return content_of(cell[0]) if cell else ""
    return "" if isinstance(cell, float) and math.isnan(cell) else text_of(cell).strip()


def is_nested(cell: Cell) -> bool:
    """Whether a cell holds more than one plain value."""
    if isinstance(cell, list):
        return len(cell) > 1 or any(map(is_nested, cell))
    return isinstance(cell, dict | tuple)


def json_text(cell: Cell) -> str:
    try:
        return _ENCODER.encode(cell)
    except TypeError:
        pass
    if isinstance(cell, dict):
        members = (f"{json_text(key)}: {json_text(value)}" for key, value in cell.items())
        return "{" + ", ".join(members) + "}"
    if isinstance(cell, list | tuple):
        return "[" + ", ".join(map(json_text, cell)) + "]"
    return cell.text if isinstance(cell, Digits) else json_text(text_of(cell))


def json_value(cell: Cell) -> JsonValue:
    """The nearest value that strict JSON can hold."""
    if cell is None or isinstance(cell, str | int):
        return cell
    if isinstance(cell, float | Digits):
        number = float(text_of(cell)) if isinstance(cell, Digits) else cell
        if math.isinf(number):
            return text_of(cell)
        return None if math.isnan(number) else number
    if isinstance(cell, dict):
        return {key: json_value(value) for key, value in cell.items()}
    if isinstance(cell, list | tuple):
        return [item if type(item) is int else json_value(item) for item in cell]
    return text_of(cell)


def printable(text: str) -> str:
    """Replaces NUL and lone surrogates, which databases and tokenizers refuse."""
    if text.isascii() and "\x00" not in text:
        return text
    return _UNPRINTABLE.sub("\ufffd", text)


def quoted(text: str) -> str:
    """A user's text, made fit to stand in a message."""
    line = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[:60])
    return f'"{line}…"' if len(text) > 60 else f'"{line}"'


def listed(texts: Sequence[str], most: int = 10) -> str:
    shown = ", ".join(map(quoted, texts[:most]))
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def rows_have(count: int) -> str:
    return "1 row has" if count == 1 else f"{count:,} rows have"
