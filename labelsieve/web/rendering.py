"""Turns templates into HTML, and query strings into typed requests."""

import re
from pathlib import Path
from typing import get_origin
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from labelsieve import __version__
from labelsieve.labels import kind_of
from labelsieve.schemas.problem import Model, validated
from labelsieve.sentences import crowds, health, opinions, reference, results
from labelsieve.web import differences, field_titles, wording

STATIC = Path(__file__).parent / "static"

# A user's text may hold half an emoji or a NUL. HTML can hold neither.
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


def link(path: str, **query: object) -> str:
    """Leaves out the parameters that are None."""
    given = {
        name: str(value).lower() if isinstance(value, bool) else value
        for name, value in query.items()
        if value is not None
    }
    return f"{path}?{urlencode(given, doseq=True, errors='replace')}" if given else path


templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters |= wording.FILTERS | {"marked": differences.marked}
templates.tests["runner_up"] = wording.is_runner_up
templates.globals |= {
    "link": link,
    "version": __version__,
    "kind_of": kind_of,
    "field_titles": field_titles,
    "say": results,
    "crowds": crowds,
    "health": health,
    "reference": reference,
    "opinions": opinions,
}


def render(template: str, **context: object) -> str:
    html = _UNWRITABLE.sub("\ufffd", templates.get_template(template).render(context))
    # Unescaped, a carriage return is parsed as a line feed, and a name with one would not match.
    return html.replace("\r", "&#13;")


def page(request: Request, template: str, *, status: int = 200, **context: object) -> HTMLResponse:
    # In a Jinja macro, `caller` means something else.
    viewer = getattr(request.state, "caller", None)
    # Else Back shows a page from the cache: rows after signing out, and datasets that are gone.
    headers = {"Cache-Control": "no-store"}
    return HTMLResponse(render(template, viewer=viewer, **context), status, headers)


def asked(request: Request, shape: type[Model], **fixed: object) -> Model:
    """A form sends its empty fields too, and an address may gather parameters on its travels."""
    query = request.query_params
    filled = {
        name: query.getlist(name) if get_origin(field.annotation) is list else query[name]
        for name, field in shape.model_fields.items()
        if query.get(name)
    }
    return validated(shape, filled | fixed)
