"""Answers 404 to a request whose dataset or job was deleted while it was being served."""

from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from labelsieve.errors import LabelsieveError, NotFoundError, UnavailableError
from labelsieve.services.access.records import find_dataset, find_job
from labelsieve.services.datasets.erasure import INCOMPLETE
from labelsieve.services.platform.backend import Scope


async def explain_races(request: Request) -> AsyncIterator[None]:
    """Every route depends on this. Files and rows that vanish midway fail in too many ways to
    catch one by one, so any failure makes it look for what the path names again."""
    try:
        yield
    except (NotFoundError, ClientDisconnect, HTTPException, RequestValidationError):
        raise
    except Exception as error:
        caller = getattr(request.state, "caller", None)
        code = error.code if isinstance(error, LabelsieveError) else None
        if caller is not None and code not in (INCOMPLETE, "database_unavailable"):
            await run_in_threadpool(_find_again, caller, request.path_params)
        raise


def _find_again(caller: Scope, named: dict[str, str]) -> None:
    with suppress(UnavailableError), caller.db.read() as connection:
        for name, find in (("dataset_id", find_dataset), ("job_id", find_job)):
            if name in named:
                find(connection, caller, named[name])
