"""Signing in with a key, and out again."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from labelsieve.api.gate import SIGN_IN_COOKIE, SIGN_IN_PAGE
from labelsieve.errors import UnauthorizedError
from labelsieve.services.access import keys
from labelsieve.web.rendering import page

router = APIRouter()

# Browsers take //host and /\host for another site, and drop tabs and line breaks before they look.
_ON_THIS_SITE = re.compile(r"/(?![/\\])[!-~]*")


@router.get(SIGN_IN_PAGE)
def show_sign_in(request: Request, next: str = "/") -> Response:
    if not keys.required(request.app.state.backend):
        return RedirectResponse(_on_this_site(next), 303)
    return page(request, "sign_in.html", next=_on_this_site(next), error=None)


@router.post(SIGN_IN_PAGE)
def sign_in(
    request: Request, key: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
) -> Response:
    next, earlier = _on_this_site(next), request.cookies.get(SIGN_IN_COOKIE, "")
    try:
        token = keys.sign_in(request.app.state.backend, key.strip(), earlier)
    except UnauthorizedError as error:
        return page(request, "sign_in.html", status=401, next=next, error=error.message)
    # Behind a proxy that ends TLS, only the browser's Origin says that the site is on https.
    origin = request.headers.get("origin", "")
    response = RedirectResponse(next, 303)
    response.set_cookie(
        SIGN_IN_COOKIE,
        token,
        max_age=keys.SIGN_IN_SECONDS,
        secure=request.url.scheme == "https" or origin.startswith("https://"),
        httponly=True,
        samesite="lax",
    )
    return response


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    if token := request.cookies.get(SIGN_IN_COOKIE):
        keys.sign_out(request.app.state.backend, token)
    response = RedirectResponse(SIGN_IN_PAGE, 303)
    response.delete_cookie(SIGN_IN_COOKIE)
    return response


def _on_this_site(target: str) -> str:
    return target if _ON_THIS_SITE.fullmatch(target) else "/"
