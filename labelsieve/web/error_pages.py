"""Shows people a page where a program would get a problem document."""

import json
from collections.abc import Sequence
from re import Pattern

from fastapi import Request, Response
from starlette import types as asgi
from starlette.datastructures import Headers

from labelsieve.api.responses import PROBLEM_TYPE
from labelsieve.schemas.problem import Problem
from labelsieve.web.rendering import page

_HEADINGS = {
    401: "Sign in first",
    403: "That is not allowed",
    404: "There is nothing here",
    409: "That is not possible now",
    429: "labelsieve is busy",
    500: "Something went wrong",
    503: "labelsieve cannot do that now",
}


class ErrorPages:
    """It stands outside the gate and `RequestMiddleware`, so their errors become pages too."""

    def __init__(self, app: asgi.ASGIApp, page_paths: Sequence[Pattern[str]]) -> None:
        self._app, self._page_paths = app, page_paths

    async def __call__(self, scope: asgi.Scope, receive: asgi.Receive, send: asgi.Send) -> None:
        if scope["type"] != "http" or not self._wants_page(scope):
            return await self._app(scope, receive, send)
        held: Headers | None = None

        async def replacing(message: asgi.Message) -> None:
            nonlocal held
            if held is not None:
                await _page_for(Request(scope), message["body"], held)(scope, receive, send)
            elif Headers(raw=message.get("headers", [])).get("content-type") == PROBLEM_TYPE:
                held = Headers(raw=message["headers"])
            else:
                await send(message)

        return await self._app(scope, receive, replacing)

    def _wants_page(self, scope: asgi.Scope) -> bool:
        path, accepted = scope["path"], Headers(scope=scope).get("accept", "")
        if path.startswith("/v1") or PROBLEM_TYPE in accepted:
            return False
        return "text/html" in accepted or any(known.match(path) for known in self._page_paths)


def _page_for(request: Request, body: bytes, headers: Headers) -> Response:
    problem = Problem.model_validate(json.loads(body))
    heading = _HEADINGS.get(problem.status, "That request cannot be met")
    response = page(request, "error.html", status=problem.status, heading=heading, problem=problem)
    for name, value in headers.items():
        response.headers.setdefault(name, value)
    return response
