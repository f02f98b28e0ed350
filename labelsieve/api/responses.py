"""JSON, downloads and problem documents."""

import json
from contextlib import suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, StreamingResponse
from starlette import types as asgi
from starlette.requests import ClientDisconnect

from labelsieve.api.turns import turn
from labelsieve.errors import BusyError, LabelsieveError, UnavailableError
from labelsieve.schemas.jobs import Job
from labelsieve.schemas.problem import Problem
from labelsieve.services.platform.storage import Download

PROBLEM_TYPE = "application/problem+json"

FILE_RESPONSE: dict[str, Any] = {
    "response_class": StreamingResponse,
    "responses": {200: {"description": "The file", "content": {"*/*": {}}}},
}


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        # Half an emoji has no UTF-8 form, but it has a JSON escape, which this writes.
        text = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        return text.encode("utf-8", "backslashreplace")


def problem(status: int, code: str, detail: str, headers: dict[str, str] | None = None) -> Response:
    body = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)
    return Json(body.model_dump(), status, headers, PROBLEM_TYPE)


def problem_for(error: LabelsieveError) -> Response:
    headers = {}
    if error.status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    if isinstance(error, BusyError | UnavailableError):
        headers["Retry-After"] = str(BusyError.retry_after)
    return problem(error.status, error.code, error.message, headers)


def attachment(download: Download) -> StreamingResponse:
    """The name has been through `safe_name`, so it holds no quotes or control characters."""
    plain = download.name.encode("ascii", "replace").decode().replace("?", "_")
    disposition = f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(download.name)}"
    headers = {"Content-Type": download.media_type, "Content-Disposition": disposition}
    return _Attachment(download, headers)


class _Attachment(StreamingResponse):
    """Makes each chunk in a turn of the caller's, and closes the download however it ends."""

    def __init__(self, download: Download, headers: dict[str, str]) -> None:
        super().__init__((), headers=headers)
        self._download = download

    async def __call__(self, scope: asgi.Scope, receive: asgi.Receive, send: asgi.Send) -> None:
        request = Request(scope, receive)
        try:
            # Made before the answer begins, so that a file that cannot be read gets a problem.
            chunk = await self._next_chunk(request)
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            while chunk is not None:
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
                chunk = await self._next_chunk(request)
            await send({"type": "http.response.body", "body": b""})
        finally:
            with suppress(ValueError):  # At shutdown, a thread may still be making a chunk.
                await run_in_threadpool(self._download.close)

    async def _next_chunk(self, request: Request) -> bytes | None:
        async with turn(request, "download"):
            if await request.is_disconnected():
                raise ClientDisconnect
            return await run_in_threadpool(next, self._download.chunks, None)


def accepted(response: Response, job: Job) -> Job:
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job
