"""Takes JSON values one by one from a stream, so that a file is never held whole.

The standard library parses each value, and this only feeds it. ijson would change cells: it gives
`1e3` back as `1E+3` and `-0` as `0`, and its C parser turns half a surrogate pair into `?`. It also
refuses `NaN`, which Python writes, and a raw tab inside a string.
"""

import json
import re
from collections.abc import Iterator
from typing import TextIO

from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, Digits, quoted
from labelsieve.files.limits import longest_row, past_limit, row_too_long
from labelsieve.settings import Limits

_CHUNK = 1 << 18
_SPACE = re.compile("[ \t\r\n\ufeff]*")
_LONGEST_TOKEN = 32


class _RepeatedKeyError(Exception):
    pass


def _fraction(text: str) -> float | Digits:
    number = float(text)
    return number if repr(number) == text else Digits(text)


def _integer(text: str) -> int | Digits:
    return int(text) if len(text) < 100 and text != "-0" else Digits(text)


def _object(pairs: list[tuple[str, Cell]]) -> dict[str, Cell]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise _RepeatedKeyError(key)
            seen.add(key)
    return members


class JsonScanner:
    """Without `limits` the file is taken to have been checked before."""

    def __init__(self, stream: TextIO, limits: Limits | None) -> None:
        self._stream = stream
        self._limits = limits
        self._decode = json.JSONDecoder(
            parse_float=_fraction,
            parse_int=_integer,
            object_pairs_hook=_object if limits else None,
            strict=False,
        ).raw_decode
        self._buffer = ""
        self._at = self._start = self._dropped = self._dropped_lines = 0

    @property
    def offset(self) -> int:
        return self._dropped + self._at

    @property
    def line(self) -> int:
        """Where the last value starts."""
        return self._line_of(self._start)

    @property
    def text(self) -> str:
        """The last value as it was written."""
        return self._buffer[self._start : self._at]

    def skip_to(self, offset: int) -> None:
        while self._dropped + len(self._buffer) < offset:
            self._at = len(self._buffer)
            if not self._read_more():
                break
        self._at = offset - self._dropped

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while True:
            space = _SPACE.match(self._buffer, self._at)
            self._at = space.end() if space else self._at
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def take(self, char: str) -> bool:
        found = self.peek() == char
        self._at += found
        return found

    def expect(self, char: str) -> None:
        if not self.take(char):
            raise self.invalid(f"Expecting '{char}'" if self.peek() else "The file ends too soon")

    def value(self) -> Cell:
        self.peek()
        while True:
            self._start = self._at
            try:
                value, end = self._decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                near_end = error.pos > len(self._buffer) - _LONGEST_TOKEN
                if not (near_end or error.msg.startswith("Unterminated")) or not self._read_more():
                    ahead = error.pos - self._start
                    self._at += ahead
                    raise self.invalid(
                        error.msg.removesuffix(" at").removesuffix(" starting")
                    ) from None
            except RecursionError:
                limits = self._limits or Limits()
                raise past_limit(limits, "max_json_depth", f"Line {self.line}") from None
            except _RepeatedKeyError as error:
                raise self.repeated(error.args[0]) from None
            else:
                # A number at the very end of the buffer may go on in the next chunk.
                if end <= len(self._buffer) - _LONGEST_TOKEN or not self._read_more():
                    self._at = end
                    return value

    def items(self) -> Iterator[Cell]:
        self.expect("[")
        while not self.take("]"):
            yield self.value()
            if self.peek() != "]":
                self.expect(",")

    def members(self) -> Iterator[str]:
        """Gives an object's keys. The caller takes each one's value before the next."""
        self.expect("{")
        while not self.take("}"):
            if self.peek() != '"':
                raise self.invalid("Expecting a name in double quotes")
            key = self.value()
            self.expect(":")
            yield key
            if self.peek() != "}":
                self.expect(",")

    def invalid(self, reason: str) -> InputError:
        line, start = self._line_of(self._at), self.line
        row = f" The row starts at line {start}." if start != line else ""
        return InputError(
            "invalid_json",
            f"Line {line} is not valid JSON: {reason[0].lower()}{reason[1:]}.{row} Mend it, or "
            "set `format` if the file is not JSON.",
        )

    def repeated(self, key: str) -> InputError:
        return InputError(
            "repeated_key",
            f"The object at line {self.line} has the key {quoted(key)} twice, so one of its "
            "values would be lost. Rename or remove one.",
        )

    def _line_of(self, position: int) -> int:
        return self._dropped_lines + self._buffer.count("\n", 0, position) + 1

    def _read_more(self) -> bool:
        pending = len(self._buffer) - self._at
        if self._limits and pending > longest_row(self._limits):
            raise row_too_long(self._limits, self._line_of(self._at))
        more = self._stream.read(max(_CHUNK, pending // 2))
        if more:
            self._dropped += self._at
            self._dropped_lines += self._buffer.count("\n", 0, self._at)
            self._buffer = self._buffer[self._at :] + more
            self._at = self._start = 0
        return bool(more)
