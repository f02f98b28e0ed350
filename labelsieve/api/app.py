"""Puts the API together."""

from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from prometheus_client import CollectorRegistry, ProcessCollector
from starlette.exceptions import HTTPException

from labelsieve import __version__
from labelsieve.api.gate import Gate
from labelsieve.api.middleware import RequestMiddleware
from labelsieve.api.races import explain_races
from labelsieve.api.reader_process import ReaderProcesses
from labelsieve.api.responses import PROBLEM_TYPE, Json, problem, problem_for
from labelsieve.api.routes import (
    audits,
    datasets,
    decisions,
    jobs,
    judge,
    operations,
    results,
    verdicts,
)
from labelsieve.api.turns import Turns, enough_threads, take_turn
from labelsieve.errors import LabelsieveError
from labelsieve.schemas.problem import Problem, invalid
from labelsieve.services.platform.backend import Backend

_DESCRIPTION = """
Upload a dataset, submit a job with its `dataset_id`, wait for the job, and download the export.
Errors are RFC 9457 problem documents with a stable `code`. Once a key has been made, every
request needs one.
"""
_ERRORS = {"4XX": "The request cannot be met as it is", "5XX": "The server cannot meet it now"}
_HTTP_CODES = {404: "not_found", 405: "method_not_allowed"}


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        _amend(document)
        return document


def create_app(backend: Backend) -> FastAPI:
    app = _Api(
        title="labelsieve",
        version=__version__,
        description=_DESCRIPTION.strip(),
        docs_url=None,
        redoc_url=None,
        default_response_class=Json,
        lifespan=enough_threads,
        # A turn ends with the route's function, so a client that reads slowly holds none.
        dependencies=[Depends(explain_races), Depends(take_turn, scope="function")],
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={RequestValidationError: _on_invalid, HTTPException: _on_http_error},
    )
    app.state.backend, app.state.registry = backend, CollectorRegistry()
    app.state.turns = Turns()
    app.state.readers = ReaderProcesses(app.state.turns)
    ProcessCollector(registry=app.state.registry)
    for module in (datasets, jobs, results, decisions, audits, verdicts, judge, operations):
        app.include_router(module.router)
    app.mount("/docs/static", StaticFiles(directory=operations.STATIC))
    app.add_middleware(Gate, backend=backend)
    app.add_middleware(RequestMiddleware, registry=app.state.registry)
    return app


async def _on_invalid(_: Request, error: RequestValidationError) -> Response:
    return problem_for(invalid(error.errors()))


async def _on_http_error(_: Request, error: HTTPException) -> Response:
    if isinstance(error.__cause__, LabelsieveError):  # FastAPI wraps errors from reading a body.
        return problem_for(error.__cause__)
    code = _HTTP_CODES.get(error.status_code, "invalid_request")
    return problem(error.status_code, code, f"{error.detail}.", dict(error.headers or {}))


def _amend(document: dict[str, Any]) -> None:
    """Corrects FastAPI's document: errors are problem documents, and routes take a key."""
    content = {PROBLEM_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for path in document["paths"].values():
        for operation in path.values():
            operation["responses"].pop("422", None)
            for statuses, description in _ERRORS.items():
                operation["responses"][statuses] = {"description": description, "content": content}
    components = document["components"]
    for unused in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(unused, None)
    components["schemas"]["Problem"] = Problem.model_json_schema()
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"key": []}, {}]
