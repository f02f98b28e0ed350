"""Tells a file's format from its content, and picks the reader for it."""

import re
from pathlib import Path

from labelsieve.errors import InputError
from labelsieve.files.conventions import spans
from labelsieve.files.limits import past_limit
from labelsieve.files.readers.base import CheckedFile, FileLayout, Reader
from labelsieve.files.readers.delimited import DelimitedReader
from labelsieve.files.readers.dialect import check_delimited
from labelsieve.files.readers.fasttext import FastTextReader, check_fasttext, is_fasttext
from labelsieve.files.readers.json_rows import JsonReader, check_json
from labelsieve.files.readers.rasa import RasaReader, check_rasa, is_rasa
from labelsieve.files.readers.text import check_text, first_bytes
from labelsieve.schemas.tables import Format, Reading
from labelsieve.settings import Limits

EXTENSIONS: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".xlsx": "xlsx",
}
_GZIP = b"\x1f\x8b"
_SAVE_AS = "Save it as CSV, TSV, JSON Lines, JSON, Parquet or XLSX."
_UNPACK = "Unpack it first: only gzip is read as it is."
_FOREIGN = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as plain XLSX.",
    rb"%PDF-": f"a PDF. {_SAVE_AS}",
    rb"SQLite format 3\x00": f"a SQLite database. {_SAVE_AS}",
    rb"ARROW1\x00|\xff\xff\xff\xff": "an Arrow file. Save it as Parquet.",
    rb"\x80[\x02-\x05]": f"a Python pickle. {_SAVE_AS}",
    rb"(?i)\s*<(!doctype html|html|\?xml)": f"a web page or XML. {_SAVE_AS}",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the real file with `git lfs pull`.",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": f"an archive. {_UNPACK}",
    rb"\x1f\x8b|(?s:.{257})ustar[\x00 ][0 ]": f"an archive inside an archive. {_UNPACK}",
}
_CLEARLY_JSON = re.compile(r'\s*((\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*\[\s*")')


def is_compressed(path: Path) -> bool:
    """Whether a file starts as gzip, XLSX or Parquet do, and so holds more than its size says."""
    with path.open("rb") as stream:
        return stream.read(4).startswith((_GZIP, b"PK", b"PAR1"))


def check_file(path: Path, name: str, asked: Reading, limits: Limits) -> CheckedFile:
    if path.stat().st_size > limits.max_upload_bytes:
        raise past_limit(limits, "max_upload_bytes")
    with path.open("rb") as stream:
        gzipped = stream.read(2) == _GZIP
    binary = _binary_format(first_bytes(path, gzipped, limits), gzipped, asked)
    if binary == "parquet":
        from labelsieve.files.readers.parquet import check_parquet

        return check_parquet(path, limits)
    if binary == "xlsx":
        from labelsieve.files.readers.xlsx import check_xlsx

        return check_xlsx(path, asked, limits)

    file = check_text(path, gzipped, asked.encoding, limits)
    named = EXTENSIONS.get(Path(name.lower().removesuffix(".gz")).suffix)
    hint = next((format for format in EXTENSIONS.values() if format == asked.format), named)
    guessing = asked.format is None and asked.delimiter is None
    if _is_json(file.head, asked, hint):
        checked = check_json(file, asked, hint, limits)
    elif asked.format == "fasttext" or (guessing and is_fasttext(file.head, hint)):
        checked = check_fasttext(file, limits)
    elif asked.format == "rasa" or (guessing and not named and is_rasa(file.head)):
        checked = check_rasa(file, limits)
    elif guessing and spans.is_conll(file.head):
        raise InputError(
            "span_labels",
            f"The file is in CoNLL format, with a token on each line. {spans.NOT_SUPPORTED} If it "
            "is a table, set `format`.",
        )
    else:
        checked = check_delimited(file, asked, "," if hint == "csv" else "\t", limits)
    checked.warnings[:0] = file.warnings
    return checked


def reader_for(path: Path, reading: Reading, layout: FileLayout) -> Reader:
    if reading.format == "parquet":
        from labelsieve.files.readers.parquet import ParquetReader

        return ParquetReader(path, reading, layout)
    if reading.format == "xlsx":
        from labelsieve.files.readers.xlsx import XlsxReader

        return XlsxReader(path, reading, layout)
    if reading.format in ("json", "jsonl"):
        return JsonReader(path, reading, layout)
    if reading.format == "fasttext":
        return FastTextReader(path, reading, layout)
    if reading.format == "rasa":
        return RasaReader(path, reading, layout)
    return DelimitedReader(path, reading, layout)


def _binary_format(start: bytes, gzipped: bool, asked: Reading) -> Format | None:
    if not start:
        raise InputError("empty_file", "The file is empty. Check that it was saved and sent whole.")
    for signature, what in _FOREIGN.items():
        if re.match(signature, start[:512]):
            raise InputError("unsupported_format", f"The file is {what}")
    found: Format | None = None
    if re.match(rb"PAR1[^ -~]", start):
        found = "parquet"
    elif start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        found = "xlsx"
    if found and gzipped:
        raise InputError("unsupported_format", "Only text files can be gzipped. Unpack this one.")
    if asked.format and asked.format != found and (found or asked.format in ("parquet", "xlsx")):
        raise InputError(
            "invalid_reading",
            f"`format` is {asked.format}, but the file is {found or 'text'}. Leave `format` out.",
        )
    return found


def _is_json(head: str, asked: Reading, hint: Format | None) -> bool:
    if asked.format:
        return asked.format in ("json", "jsonl")
    if hint in ("json", "jsonl"):
        return re.search(r"^\s{0,99}[\[{]", head[:2000], re.MULTILINE) is not None
    return asked.delimiter is None and _CLEARLY_JSON.match(head) is not None
