"""Streams a multipart upload to disk, and stops as soon as it is too large."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from labelsieve.errors import InputError
from labelsieve.schemas.problem import validated
from labelsieve.schemas.tables import Reading
from labelsieve.services.datasets.usage import Allowance

_FORM_BYTES = 1 << 16
"""Room for the form's boundaries, headers and other fields."""


async def receive_upload(request: Request, path: Path, allowance: Allowance) -> tuple[str, Reading]:
    """Writes the `file` part to `path`. Returns its name, and the other parts as a reading."""
    kind, options = parse_options_header(request.headers.get("content-type", ""))
    if kind != b"multipart/form-data" or not options.get(b"boundary"):
        raise _no_file()
    allowance.check(max(0, int(request.headers.get("content-length", 0)) - _FORM_BYTES))
    with path.open("wb") as file:
        form, received = _Form(file), 0
        try:
            parser = form.parser(options[b"boundary"])
            async for chunk in request.stream():
                received += len(chunk)
                await run_in_threadpool(parser.write, chunk)
                allowance.check(max(file.tell(), received - _FORM_BYTES))
        except FormParserError as error:
            raise _broken() from error
    if not form.complete:
        raise _broken()
    if form.file_name is None:
        raise _no_file()
    fields = {name: value.decode(errors="replace") for name, value in form.fields.items() if value}
    return form.file_name, validated(Reading, fields)


@dataclass
class _Form:
    file: BinaryIO
    file_name: str | None = None
    fields: dict[str, bytearray] = field(default_factory=dict)
    complete: bool = False
    _head: bytearray = field(default_factory=bytearray)
    _part: str = ""

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": self._head.clear,
                "on_header_field": lambda data, start, end: self._head.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._head.extend(data[start:end]),
                "on_header_end": lambda: self._head.extend(b"\n"),
                "on_headers_finished": self._begin_part,
                "on_part_data": self._add,
                "on_end": self._end,
            },
        )

    def _begin_part(self) -> None:
        lines = [
            line for line in self._head.split(b"\n") if line[:19].lower() == b"content-disposition"
        ]
        _, options = parse_options_header(bytes(lines[0][19:]) if lines else b"")
        self._part = options.get(b"name", b"").decode(errors="replace")
        if self._part != "file":
            if b"filename" in options:
                raise _no_file()
            self.fields[self._part] = bytearray()
        elif self.file_name is None:
            self.file_name = options.get(b"filename", b"dataset").decode(errors="replace")
        else:
            raise InputError("invalid_upload", "Upload one file at a time.")

    def _add(self, data: bytes, start: int, end: int) -> None:
        if self._part == "file":
            self.file.write(data[start:end])
            return
        self.fields[self._part] += data[start:end]
        if sum(map(len, self.fields.values())) > _FORM_BYTES:
            raise _no_file()

    def _end(self) -> None:
        self.complete = True


def _no_file() -> InputError:
    return InputError(
        "invalid_upload",
        "Send the dataset as the part named `file` of a multipart form: curl -F file=@data.csv",
    )


def _broken() -> InputError:
    return InputError("invalid_upload", "The upload is cut short or malformed. Send it again.")
