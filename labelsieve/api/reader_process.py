"""Does the work on a large file in a process of its own.

Parsing it here would hold the interpreter's lock for seconds on end, and slow every other request.
A child also gives all of its memory back, and a parser that crashes ends only that child.
"""

import asyncio
import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import Popen
from typing import TypeVar, TypeVarTuple

from fastapi.concurrency import run_in_threadpool

from labelsieve.api.turns import Turns
from labelsieve.errors import UnavailableError
from labelsieve.schemas.datasets import Dataset
from labelsieve.services.platform.backend import Scope
from labelsieve.services.platform.children import start_child

log = logging.getLogger(__name__)

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_LARGE_BYTES = 1 << 20
"""A smaller file is read sooner than a process starts."""
_LARGE_ROWS = 10_000
_PACKED = (b"\x1f\x8b", b"PK", b"PAR1")  # gzip, XLSX and Parquet.
_PACKING = 32
_AT_ONCE = 4
"""One more than a workspace has turns for."""


def is_large_file(path: Path) -> bool:
    with path.open("rb") as file:
        packed = file.read(4).startswith(_PACKED)
    return path.stat().st_size * (_PACKING if packed else 1) >= _LARGE_BYTES


def is_large_dataset(dataset: Dataset) -> bool:
    return dataset.bytes >= _LARGE_BYTES or dataset.rows >= _LARGE_ROWS


class ReaderProcesses:
    def __init__(self, turns: Turns) -> None:
        self._turns, self._processes = turns, asyncio.Semaphore(_AT_ONCE)

    async def call(
        self, large: bool, work: Callable[[Scope, *Arguments], T], scope: Scope, *given: *Arguments
    ) -> T:
        """Gives or raises what `work` does."""
        if not large:
            async with self._turns.of(scope.workspace, "write"):
                return await run_in_threadpool(work, scope, *given)
        caller = {name: value for name, value in vars(scope).items() if name != "backend"}
        async with self._turns.of(scope.workspace, "parse"), self._processes:
            # The child's temporary files lie in here, so that they go even if it is killed.
            with scope.backend.scratch() as scratch:
                question = pickle.dumps((work, scope.settings, scratch, caller, given))
                answer = await _ask(question, scope)
        # Only labelsieve's own child writes to that pipe.
        outcome: T | Exception = pickle.loads(answer)
        if isinstance(outcome, ChildProcessError):
            log.error("reader process failed", extra={"trace": str(outcome)})
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


async def _ask(question: bytes, scope: Scope) -> bytes:
    child = start_child(scope.settings, "labelsieve.api.reader_child")
    log.info("reader process started", extra={"child_pid": child.pid})
    try:
        answer = await asyncio.to_thread(_exchange, child, question)
    except asyncio.CancelledError:
        child.kill()
        raise
    if child.returncode:
        raise UnavailableError(
            "reader_crashed",
            "The process that was reading the file died. The server may have too little memory "
            "for it, or the file may be damaged.",
        )
    return answer


def _exchange(child: Popen[bytes], question: bytes) -> bytes:
    """Returns once the child has ended. Its stdin stays open till then, or it would exit."""
    assert child.stdin is not None
    assert child.stdout is not None
    answer = b""
    with suppress(BrokenPipeError), child:  # Then its exit status says that it died.
        child.stdin.write(question)
        child.stdin.flush()
        answer = child.stdout.read()
        child.wait()
    return answer
