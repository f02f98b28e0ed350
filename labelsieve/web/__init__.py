"""The pages. They show what the services give, and their scripts write through the API."""

from fastapi import FastAPI
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles

from labelsieve.web.error_pages import ErrorPages
from labelsieve.web.rendering import STATIC
from labelsieve.web.routes import (
    checks,
    datasets,
    decisions,
    deleting,
    issues,
    jobs,
    review,
    sign_in,
    verdicts,
)

_ROUTERS = [
    module.router
    for module in (sign_in, datasets, decisions, jobs, review, issues, checks, verdicts, deleting)
]
ROUTES = [route for router in _ROUTERS for route in router.routes if isinstance(route, APIRoute)]


def add_pages(app: FastAPI) -> None:
    for router in _ROUTERS:
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    app.add_middleware(ErrorPages, page_paths=[route.path_regex for route in ROUTES])
