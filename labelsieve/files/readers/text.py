"""From bytes to characters: gzip, the encoding and the line ends.

The standard library decodes. Only the choice between UTF-8, UTF-16 and Windows-1252 is made here,
because charset-normalizer gets it wrong even when held to those: it reads a short UTF-8 file with
a euro sign as Windows-1252, refuses Yoruba in UTF-16, and garbles UTF-8 that has one stray byte.
"""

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
from labelsieve.files.limits import check_cells, longest_row, past_limit, row_too_long
from labelsieve.files.readers.base import FileLayout, Reader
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
    layout: FileLayout
    head: str
    warnings: list[Notice]


def open_text(path: Path, encoding: str | None, layout: FileLayout) -> TextIO:
    stream = io.TextIOWrapper(_open(path, layout.gzip), encoding, newline="")
    if layout.bom:
        stream.read(1)
    return stream


def read_lines(reader: Reader, limits: Limits | None) -> Iterator[tuple[int, str]]:
    """Each line without its end, and its number. Without `limits` the file was checked before."""
    size = longest_row(limits) + 1 if limits else -1
    with open_text(reader.path, reader.reading.encoding, reader.layout) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(size), ""), 1):
            if limits and len(line) == size:
                raise row_too_long(limits, number)
            if limits and number > 2 * limits.max_rows + 1_000:
                raise past_limit(limits, "max_rows")
            if limits and len(line) > limits.max_cell_bytes // 4:
                check_cells([line], limits, f"Line {number}")
            yield number, line.rstrip("\r\n")


def first_bytes(path: Path, gzipped: bool, limits: Limits) -> bytes:
    return next(_chunks(path, gzipped, limits), b"")


def check_text(path: Path, gzipped: bool, asked: str | None, limits: Limits) -> TextFile:
    start = first_bytes(path, gzipped, limits)
    from_bom = next((name for bom, name in _BOMS.items() if start.startswith(bom)), None)
    encoding = (
        _named_encoding(asked, from_bom)
        if asked
        else from_bom or _utf16_without_bom(start) or "utf-8"
    )
    text = start[: _CHUNK // 4].decode(encoding, "replace")
    if not asked and len(_CONTROL.findall(text)) > max(len(text) / 20, 30):
        raise InputError(
            "unsupported_format",
            "The file is not text, Parquet or XLSX. Save it as CSV, TSV, JSON Lines, JSON, "
            "Parquet or XLSX, or set `encoding` if it is text.",
        )
    warnings = []
    line = _first_bad_line(path, gzipped, encoding, limits)
    if line and not asked and not from_bom and not _mostly_utf8(path, gzipped, limits):
        encoding = "windows-1252"
        message = (
            f"The file is not UTF-8 (see line {line}), so it was read as Windows-1252. "
            "If letters look wrong, set `encoding`."
        )
        warnings.append(Notice(code="encoding_guessed", message=message))
        line = _first_bad_line(path, gzipped, encoding, limits)
    if line:
        raise InputError(
            "invalid_encoding",
            f"Line {line} has bytes that are not {encoding} text. Mend that line, save the file "
            "as UTF-8, or set `encoding` to the one it uses.",
        )
    newline = re.search("\r\n|\n|\r", text)
    layout = FileLayout(
        gzip=gzipped, bom=from_bom == encoding, newline=newline[0] if newline else "\n"
    )
    with open_text(path, encoding, layout) as stream:
        return TextFile(path, encoding, layout, stream.read(_CHUNK // 4), warnings)


def _open(path: Path, gzipped: bool) -> gzip.GzipFile | io.BufferedReader:
    return gzip.GzipFile(path) if gzipped else path.open("rb")


def _chunks(path: Path, gzipped: bool, limits: Limits) -> Iterator[bytes]:
    size = 0
    try:
        with _open(path, gzipped) as stream:
            while chunk := stream.read(_CHUNK):
                size += len(chunk)
                if size > limits.max_unpacked_bytes:
                    raise past_limit(limits, "max_unpacked_bytes")
                yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(
            "damaged_file", "The gzip file is damaged or cut short. Pack or copy it again."
        ) from None


def _named_encoding(asked: str, from_bom: str | None) -> str:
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
        return from_bom if from_bom and from_bom.startswith(name) else f"{name}-le"
    return {"utf-8-sig": "utf-8", "cp1252": "windows-1252"}.get(name, name)


def _utf16_without_bom(start: bytes) -> str | None:
    even, odd = start[0:2000:2], start[1:2000:2]
    for name, high, low in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        if high.count(0) > max(len(high) / 8, 10 * low.count(0), 4):
            return name
    return None


def _first_bad_line(path: Path, gzipped: bool, encoding: str, limits: Limits) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for chunk in _chunks(path, gzipped, limits):
            line += decoder.decode(chunk).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].count(b"\n")
    except UnicodeError:
        return line
    return None


def _mostly_utf8(path: Path, gzipped: bool, limits: Limits) -> bool:
    """Read as Windows-1252, a UTF-8 file with one stray byte would have every accent garbled."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    wide = broken = 0
    for chunk in _chunks(path, gzipped, limits):
        text = decoder.decode(chunk)
        wide += len(text) - len(text.encode("ascii", "ignore"))
        broken += text.count("\ufffd")
    return wide > 2 * broken
