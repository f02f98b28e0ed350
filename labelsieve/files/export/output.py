"""Which format a file is written in, and what it is called."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from labelsieve.errors import InputError
from labelsieve.files.cells import quoted
from labelsieve.files.readers.formats import EXTENSIONS
from labelsieve.files.table import Table
from labelsieve.schemas.tables import Format

_MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "jsonl": "application/x-ndjson",
    "json": "application/json",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_OWN_SUFFIXES = (".txt", ".yml", ".yaml")
"""These ask for the upload's own format."""
_BINARY = ("parquet", "xlsx")
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_LONGEST_NAME_BYTES = 200


@dataclass(frozen=True)
class Output:
    format: Format | None = None
    """None keeps the upload's format and dialect. A format given by name is the standard one."""
    gzip: bool | None = None
    """None packs the file if the upload was packed and its format is kept."""
    escape_formulas: bool = False
    """In CSV and TSV, puts an apostrophe before text that a spreadsheet would run."""

    def format_for(self, table: Table) -> Format:
        """The format of a table that is made from `table`."""
        own = table.reading.format
        return self.format or next((format for format in _MEDIA_TYPES if format == own), "csv")

    def keeps_lines(self, table: Table) -> bool:
        """Whether the cleaned file is in a tool's own format that is no table."""
        return self.format is None and table.reading.format in ("fasttext", "rasa")

    def packs(self, table: Table) -> bool:
        if self.gzip and self.format_for(table) in _BINARY:
            raise InputError(
                "invalid_output", "Parquet and XLSX are packed already, so leave gzip out."
            )
        return self.format is None and table.reader.layout.gzip if self.gzip is None else self.gzip


def output_for(path: Path) -> Output:
    """The output that a file name asks for. `.txt` and `.yml` keep the upload's format."""
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    packed = name.endswith(".gz")
    if suffix not in (*EXTENSIONS, *_OWN_SUFFIXES, "") or (
        packed and EXTENSIONS.get(suffix) in _BINARY
    ):
        raise InputError(
            "invalid_output",
            f"{quoted(path.name)} names no format that can be written. End it in .parquet or "
            ".xlsx, or in .csv, .tsv, .jsonl or .json, with or without .gz.",
        )
    return Output(EXTENSIONS.get(suffix), gzip=packed)


def cleaned_name(name: str, table: Table, output: Output) -> str:
    """`tickets.csv` becomes `tickets.cleaned.csv`."""
    path = PurePosixPath(re.sub(r"(?i)\.gz$", "", safe_name(name)))
    suffix, format = path.suffix.lower(), output.format_for(table)
    stem = path.stem if suffix in (*EXTENSIONS, *_OWN_SUFFIXES) else path.name
    delimited = format in ("csv", "tsv") and suffix in (".csv", ".txt")
    if output.keeps_lines(table):
        usual = ".yml" if table.reading.format == "rasa" else ".txt"
        suffix = suffix if suffix in _OWN_SUFFIXES else usual
    elif output.format or not (delimited or EXTENSIONS.get(suffix) == format):
        suffix = f".{format}"
    return f"{stem}.cleaned{suffix}{'.gz' if output.packs(table) else ''}"


def media_type(table: Table, output: Output) -> str:
    if output.packs(table):
        return "application/gzip"
    format = output.format_for(table)
    if format not in ("csv", "tsv"):
        return _MEDIA_TYPES[format]
    encoding = "utf-8" if output.format else table.reading.encoding or "utf-8"
    if encoding.startswith(("utf-16", "utf-32")):
        encoding = encoding[:6] if table.reader.layout.bom else encoding[:6] + encoding[-2:]
    kind = "text/plain" if output.keeps_lines(table) else _MEDIA_TYPES[format]
    return f"{kind}; charset={encoding}"


def safe_name(name: str) -> str:
    """One path component with no quotes, control characters or shell syntax. Letters of any
    script stay, so a header needs the `filename*` form."""
    last = re.split(r"[/\\]", unicodedata.normalize("NFC", name))[-1]
    kept = "".join(
        char if unicodedata.category(char)[0] in "LMN" or char in " .-_+" else "_" for char in last
    )
    ending = re.search(r"(\.[A-Za-z0-9]{1,8}){0,2}$", kept)
    suffix = ending[0] if ending else ""
    stem = kept.removesuffix(suffix).encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
    safe = ((stem.strip(" .-") or "dataset") + suffix).rstrip(" .")
    return f"_{safe}" if _DEVICES.match(safe) else safe
