"""Does the work on a large file in a process of its own.

Parsing it here would hold the interpreter's lock for seconds on end, and slow every other request.
ReaderProcesses, it also gives all of its memory back, and a parser that crashes ends only itself.
"""

import asyncio
import logging
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import TypeVar, TypeVarTuple

from fastapi.concurrency import run_in_threadpool

from labelsieve.errors import UnavailableError
from labelsieve.schemas.datasets import Dataset
from labelsieve.services.platform.backend import Scope

log = logging.getLogger(__name__)

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_LARGE_BYTES = 1 << 20
"""A smaller file is read sooner than a process starts."""
_LARGE_ROWS = 10_000
_PACKED = (b"\x1f\x8b", b"PK", b"PAR1")  # gzip, XLSX and Parquet.
_PACKING = 32
_AT_ONCE = 4


def is_large_file(path: Path) -> bool:
    with path.open("rb") as file:
        packed = file.read(4).startswith(_PACKED)
    return path.stat().st_size * (_PACKING if packed else 1) >= _LARGE_BYTES


def is_large_dataset(dataset: Dataset) -> bool:
    return dataset.bytes >= _LARGE_BYTES or dataset.rows >= _LARGE_ROWS


class ReaderProcesses:
    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def call(
        self, large: bool, work: Callable[[Scope, *Arguments], T], scope: Scope, *given: *Arguments
    ) -> T:
        """Gives or raises what `work` does."""
        if not large:
            return await run_in_threadpool(work, scope, *given)
        caller = {name: value for name, value in vars(scope).items() if name != "backend"}
        async with self._turns:
            # The child's temporary files lie in here, so that they go even if it is killed.
            with scope.backend.scratch() as scratch:
                question = pickle.dumps((work, scope.settings, scratch, caller, given))
                answer = await _ask(question, scope)
        # Only labelsieve's own child writes to that pipe.
        outcome: T | Exception = pickle.loads(answer)
        if isinstance(outcome, ChildProcessError):
            log.error("work aside failed", extra={"trace": str(outcome)})
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


async def _ask(question: bytes, scope: Scope) -> bytes:
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "labelsieve.api.reader_child"),
        stdin=PIPE,
        stdout=PIPE,
        # Libraries print warnings that may quote users' text.
        stderr=None if scope.settings.log_level == "debug" else DEVNULL,
        # Ctrl-C is for the server, which gives its requests time to end.
        start_new_session=True,
    )
    assert child.stdin is not None
    assert child.stdout is not None
    log.info("working aside", extra={"child_pid": child.pid})
    try:
        child.stdin.write(question)
        answer = await child.stdout.read()
        crashed = await child.wait()
    finally:
        child.stdin.close()
    if crashed:
        raise UnavailableError(
            "reader_crashed",
            "The process that was reading the file died. The server may have too little memory "
            "for it, or the file may be damaged.",
        )
    return answer
