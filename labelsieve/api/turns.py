"""Shares the server's threads and connections out among workspaces.

A workspace has a few turns for each kind of work. Its other requests wait for one, and hold no
thread and no connection meanwhile. So a pile of its writes or downloads holds up only more of the
same, and never another workspace, a probe, or its own reads.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from inspect import iscoroutinefunction
from typing import Literal

from anyio import to_thread
from fastapi import FastAPI, Request
from starlette.requests import ClientDisconnect

Work = Literal["read", "write", "download", "parse", "import"]

_TURNS: dict[Work, int] = {"read": 8, "write": 4, "download": 3, "parse": 3, "import": 3}
_DOWNLOADS = ("/export", "/file", "/model", "/report")
_THREADS = 400
"""Only an upper bound. The turns decide how many threads there are."""


class Turns:
    def __init__(self) -> None:
        self._by_workspace: defaultdict[str | None, dict[Work, asyncio.Semaphore]] = defaultdict(
            lambda: {work: asyncio.Semaphore(turns) for work, turns in _TURNS.items()}
        )

    def of(self, workspace: str | None, work: Work) -> asyncio.Semaphore:
        """Requests that need no key have no workspace, and share the turns of None."""
        return self._by_workspace[workspace][work]


def turn(request: Request, work: Work) -> asyncio.Semaphore:
    caller = getattr(request.state, "caller", None)
    turns: Turns = request.app.state.turns
    return turns.of(caller and caller.workspace, work)


async def take_turn(request: Request) -> AsyncIterator[None]:
    """Every route depends on this. An async one holds no thread, and takes turns for its steps."""
    route = request.scope["route"]
    if iscoroutinefunction(route.endpoint):
        yield
        return
    reads = request.method in ("GET", "HEAD")
    work: Work = "write" if not reads else "download" if route.path.endswith(_DOWNLOADS) else "read"
    async with turn(request, work):
        # A write is made all the same, since its sender may count on it.
        if reads and await request.is_disconnected():
            raise ClientDisconnect
        yield


@asynccontextmanager
async def enough_threads(_: FastAPI) -> AsyncIterator[None]:
    to_thread.current_default_thread_limiter().total_tokens = _THREADS
    yield
