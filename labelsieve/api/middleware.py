"""What surrounds every request: its id, safety headers, its log line, and errors as problems."""

import logging
import time

from prometheus_client import CollectorRegistry, Histogram
from starlette import types as asgi
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect

from labelsieve import logs
from labelsieve.api.responses import problem, problem_for
from labelsieve.db.types import new_id
from labelsieve.errors import LabelsieveError

log = logging.getLogger(__name__)

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE")


class RequestMiddleware:
    def __init__(self, app: asgi.ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "labelsieve_request_seconds",
            "Time to answer a request.",
            ["method", "route", "status"],
            registry=registry,
        )

    async def __call__(self, scope: asgi.Scope, receive: asgi.Receive, send: asgi.Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request_id, started, status = new_id("req"), time.monotonic(), 0
        logs.request_id.set(request_id)

        async def stamped(message: asgi.Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                # Back shows a page from the browser's cache, even after signing out, unless the
                # page was never stored. Only static files have an ETag, and they hold no data.
                caching = "no-cache" if "etag" in headers or status == 304 else "no-store"
                own = {"Cache-Control": f"{caching}, private", "X-Request-Id": request_id}
                for name, value in (_HEADERS | own).items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await self._app(scope, receive, stamped)
        except ClientDisconnect:
            status = 499
        except Exception as error:
            if status:  # The answer has begun. Breaking the connection shows that it is not whole.
                raise
            await _answer_to(error, request_id)(scope, receive, stamped)
        finally:
            self._record(scope, status, time.monotonic() - started)
        return None

    def _record(self, scope: asgi.Scope, status: int, seconds: float) -> None:
        # The route's pattern stands for the URL, whose query may hold a user's text.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self._seconds.labels(method, route, status).observe(seconds)
        fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
        # Pages poll and probes knock all day, so reads that succeed are only debug lines.
        quiet = method == "GET" and status < 400
        log.log(logging.DEBUG if quiet else logging.INFO, "request", extra=fields)


def _answer_to(error: Exception, request_id: str) -> asgi.ASGIApp:
    if isinstance(error, LabelsieveError):
        return problem_for(error)
    log.error("request failed", exc_info=error)
    detail = f"This is a fault in labelsieve. The server's log has it under {request_id}."
    return problem(500, "internal_error", detail)
