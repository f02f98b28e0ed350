"""What routes are handed besides their own parameters."""

from typing import Annotated

from fastapi import Depends, Header, Path, Request

from labelsieve.api.reader_process import ReaderProcesses
from labelsieve.services.platform.backend import Scope


async def _caller(request: Request) -> Scope:
    """Set by the gate. A route that the gate lets anyone reach has no caller, and fails here."""
    caller: Scope = request.state.caller
    return caller


async def _readers(request: Request) -> ReaderProcesses:
    readers: ReaderProcesses = request.app.state.readers
    return readers


Caller = Annotated[Scope, Depends(_caller)]
ForLargeFiles = Annotated[ReaderProcesses, Depends(_readers)]
RowNumber = Annotated[int, Path(ge=0, lt=2**31, description="The 0-based index of a data row.")]
IdempotencyKey = Annotated[
    str | None,
    Header(
        max_length=255,
        pattern=r"^[ -~]*$",
        description="Repeating a request with the same key returns the job that it first made.",
    ),
]
