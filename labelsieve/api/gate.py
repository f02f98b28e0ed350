"""Decides who is calling and whether they may, before any of the body is read.

It stands in front of every route, so a new route is closed unless it is listed as public here.
"""

from ipaddress import ip_address
from urllib.parse import quote, urlsplit

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from starlette import types as asgi

from labelsieve.api.rate_limit import RateLimit
from labelsieve.errors import ForbiddenError, LimitError, UnauthorizedError
from labelsieve.services.access import keys
from labelsieve.services.platform.backend import Backend, Scope

SIGN_IN_PAGE = "/sign-in"
SIGN_IN_COOKIE = "labelsieve"

_PUBLIC = ("/healthz", "/readyz", "/docs", "/openapi.json", SIGN_IN_PAGE, "/sign-out")
_PUBLIC_FOLDERS = ("/static/", "/docs/static/")
_READS = ("GET", "HEAD", "OPTIONS")
_BODY_BYTES = 1 << 20


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class Gate:
    def __init__(self, app: asgi.ASGIApp, backend: Backend) -> None:
        self._app, self._backend = app, backend
        self._rate_limit = RateLimit(backend.settings.requests_per_minute)

    async def __call__(self, scope: asgi.Scope, receive: asgi.Receive, send: asgi.Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, path = Request(scope), scope["path"]
        if request.method not in _READS:
            _refuse_other_sites(request)
        if path not in _PUBLIC and not path.startswith(_PUBLIC_FOLDERS):
            caller = await run_in_threadpool(self._identify, request)
            if caller is None:
                return await _ask_for_key(request)(scope, receive, send)
            self._rate_limit.spend((caller.workspace, caller.key_name))
            if caller.read_only and request.method not in _READS:
                raise ForbiddenError("read_only_key", "This key may only read.")
            request.state.caller = caller
        if (request.method, path) != ("POST", "/v1/datasets"):  # An upload has its own limit.
            _check_size(int(request.headers.get("content-length", 0)))
            receive = _limited(receive)
        return await self._app(scope, receive, send)

    def _identify(self, request: Request) -> Scope | None:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return keys.authenticate(self._backend, secret.strip())
        token = request.cookies.get(SIGN_IN_COOKIE)
        if token and (caller := keys.signed_in(self._backend, token)):
            return caller
        if keys.required(self._backend):
            return None
        _refuse_other_hosts(request)
        return Scope(self._backend)


def _ask_for_key(request: Request) -> RedirectResponse:
    path = request.scope["path"]
    if request.method != "GET" or path.startswith(("/v1", "/metrics")):
        raise UnauthorizedError(
            "key_required", "This server needs a key, in the header `Authorization: Bearer KEY`."
        )
    query = request.scope["query_string"].decode("latin-1")
    wanted = f"{path}?{query}" if query else path
    return RedirectResponse(f"{SIGN_IN_PAGE}?next={quote(wanted)}", 303)


def _refuse_other_hosts(request: Request) -> None:
    """With no key, any web page could reach this server by pointing its own name at loopback."""
    origin = request.headers.get("origin")
    hosts = [f"//{request.headers.get('host', '')}", *([origin] if origin else [])]
    if not all(is_loopback(_split(url)[0]) for url in hosts):
        raise ForbiddenError(
            "host_not_allowed",
            "With no key made, this server answers only at localhost. Make a key with "
            "`labelsieve keys create`.",
        )


def _refuse_other_sites(request: Request) -> None:
    """Browsers say where a request comes from, and pages cannot forge it. That stops CSRF."""
    headers = request.headers
    if "sec-fetch-site" in headers:
        own = headers["sec-fetch-site"] in ("same-origin", "none")
    else:
        own = "origin" not in headers or _split(headers["origin"])[1] == headers.get("host")
    if not own:
        raise ForbiddenError(
            "cross_site_request", "A page on another site may not change data here."
        )


def _split(url: str) -> tuple[str, str]:
    """The host name, and the host with its port."""
    try:
        parts = urlsplit(url)
        return parts.hostname or "", parts.netloc
    except ValueError:
        return "", ""


def _check_size(size: int) -> None:
    if size > _BODY_BYTES:
        raise LimitError("body_too_large", "A request other than an upload may hold 1 MiB.")


def _limited(receive: asgi.Receive) -> asgi.Receive:
    seen = 0

    async def counting() -> asgi.Message:
        nonlocal seen
        message = await receive()
        seen += len(message.get("body", b""))
        _check_size(seen)
        return message

    return counting
