"""From bytes to characters: gzip, the encoding and the line ends."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from labelsieve.errors import InputError
from labelsieve.files.cells import quoted
from labelsieve.files.limits import past_limit
from labelsieve.files.readers.base import Layout
from labelsieve.schemas.common import Notice
from labelsieve.settings import Limits

_CHUNK = 1 << 20
_BOMS = {  # UTF-32 comes first, because its mark starts with that of UTF-16.
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_NOT_FOR_FILES = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a]")


@dataclass
class TextFile:
    """A file that is known to decode from its first byte to its last."""

    path: Path
    encoding: str
    layout: Layout
    head: str
    warnings: list[Notice]


def open_text(path: Path, encoding: str | None, layout: Layout) -> TextIO:
    stream = io.TextIOWrapper(_open(path, layout.gzip), encoding, newline="")
    if layout.bom:
        stream.read(1)
    return stream


def first_bytes(path: Path, packed: bool, limits: Limits) -> bytes:
    return next(_chunks(path, packed, limits), b"")


def check_text(path: Path, packed: bool, asked: str | None, limits: Limits) -> TextFile:
    start = first_bytes(path, packed, limits)
    marked = next((name for bom, name in _BOMS.items() if start.startswith(bom)), None)
    encoding = _named(asked, marked) if asked else marked or _unmarked_utf16(start) or "utf-8"
    text = start[: _CHUNK // 4].decode(encoding, "replace")
    if not asked and len(_CONTROL.findall(text)) > max(len(text) / 20, 30):
        raise InputError(
            "unsupported_format",
            "The file is not text, Parquet or XLSX. Save it as CSV, TSV, JSON Lines, JSON, "
            "Parquet or XLSX, or set `encoding` if it is text.",
        )
    warnings = []
    line = _first_bad_line(path, packed, encoding, limits)
    if line and not asked and not marked and not _mostly_utf8(path, packed, limits):
        encoding = "windows-1252"
        message = (
            f"The file is not UTF-8 (see line {line}), so it was read as Windows-1252. "
            "If letters look wrong, set `encoding`."
        )
        warnings.append(Notice(code="encoding_guessed", message=message))
        line = _first_bad_line(path, packed, encoding, limits)
    if line:
        raise InputError(
            "invalid_encoding",
            f"Line {line} has bytes that are not {encoding} text. Mend that line, save the file "
            "as UTF-8, or set `encoding` to the one it uses.",
        )
    newline = re.search("\r\n|\n|\r", text)
    layout = Layout(gzip=packed, bom=marked == encoding, newline=newline[0] if newline else "\n")
    with open_text(path, encoding, layout) as stream:
        return TextFile(path, encoding, layout, stream.read(_CHUNK // 4), warnings)


def _open(path: Path, packed: bool) -> gzip.GzipFile | io.BufferedReader:
    return gzip.GzipFile(path) if packed else path.open("rb")


def _chunks(path: Path, packed: bool, limits: Limits) -> Iterator[bytes]:
    size = 0
    try:
        with _open(path, packed) as stream:
            while chunk := stream.read(_CHUNK):
                size += len(chunk)
                if size > limits.max_unpacked_bytes:
                    raise past_limit(limits, "max_unpacked_bytes")
                yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(
            "damaged_file", "The gzip file is damaged or cut short. Pack or copy it again."
        ) from None


def _named(asked: str, marked: str | None) -> str:
    try:
        name = codecs.lookup(asked).name
        if name in _NOT_FOR_FILES:
            raise LookupError(name)
        "a".encode(name)
    except (LookupError, ValueError):
        raise InputError(
            "invalid_reading",
            f"{quoted(asked)} is not a known `encoding`. Try utf-8, utf-16 or windows-1252.",
        ) from None
    if name in ("utf-16", "utf-32"):
        return marked if marked and marked.startswith(name) else f"{name}-le"
    return {"utf-8-sig": "utf-8", "cp1252": "windows-1252"}.get(name, name)


def _unmarked_utf16(start: bytes) -> str | None:
    even, odd = start[0:2000:2], start[1:2000:2]
    for name, high, low in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        if high.count(0) > max(len(high) / 8, 10 * low.count(0), 4):
            return name
    return None


def _first_bad_line(path: Path, packed: bool, encoding: str, limits: Limits) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for chunk in _chunks(path, packed, limits):
            line += decoder.decode(chunk).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].count(b"\n")
    except UnicodeError:
        return line
    return None


def _mostly_utf8(path: Path, packed: bool, limits: Limits) -> bool:
    """Read as Windows-1252, a UTF-8 file with one stray byte would have every accent garbled."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    wide = broken = 0
    for chunk in _chunks(path, packed, limits):
        text = decoder.decode(chunk)
        wide += len(text) - len(text.encode("ascii", "ignore"))
        broken += text.count("\ufffd")
    return wide > 2 * broken
