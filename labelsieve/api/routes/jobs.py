"""Jobs: submit, watch, cancel and erase."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from labelsieve.api.dependencies import Caller, IdempotencyKey
from labelsieve.api.responses import Json, accepted
from labelsieve.api.turns import turn
from labelsieve.errors import NotFoundError
from labelsieve.schemas.common import Page
from labelsieve.schemas.jobs import Job, JobQuery, Metrics, Worker
from labelsieve.schemas.spec import JobSpec
from labelsieve.services.jobs import jobs, metrics, workers
from labelsieve.services.platform.backend import Scope

router = APIRouter(prefix="/v1", tags=["jobs"])

_POLL_SECONDS = 0.2
_LONGEST_WAIT = 300
_KEEP_ALIVE_SECONDS = 15

Prefer = Annotated[
    str | None,
    Header(
        description=f"`wait=N` holds the answer until the job ends, for up to {_LONGEST_WAIT} s."
    ),
]


@router.post("/jobs", status_code=202)
def submit_job(
    caller: Caller, spec: JobSpec, response: Response, idempotency_key: IdempotencyKey = None
) -> Job:
    return accepted(response, jobs.submit(caller, spec, idempotency_key))


@router.get("/jobs")
def list_jobs(caller: Caller, asked: Annotated[JobQuery, Query()]) -> Page[Job]:
    """Newest first."""
    return jobs.page(caller, asked)


@router.get("/jobs/{job_id}")
async def get_job(
    caller: Caller, job_id: str, request: Request, response: Response, prefer: Prefer = None
) -> Job:
    deadline = time.monotonic()
    if wait := re.search(r'\bwait\s*=\s*"?([0-9]{1,9})', prefer or "", re.IGNORECASE):
        seconds = min(int(wait[1]), _LONGEST_WAIT)
        response.headers["Preference-Applied"] = f"wait={seconds}"
        deadline += seconds
    while True:
        async with turn(request, "read"):
            job = await run_in_threadpool(jobs.get, caller, job_id)
        if job.ended or time.monotonic() >= deadline:
            return job
        await asyncio.sleep(_POLL_SECONDS)
        if await request.is_disconnected():
            raise ClientDisconnect


@router.delete("/jobs/{job_id}", status_code=204)
def delete_job(caller: Caller, job_id: str) -> None:
    """Stops the job if it is running, and erases its findings and model. Decisions stay."""
    jobs.erase(caller, job_id)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(caller: Caller, job_id: str) -> Job:
    """A queued job is cancelled at once, and a running one within seconds."""
    return jobs.cancel(caller, job_id)


@router.get("/jobs/{job_id}/metrics")
def get_metrics(caller: Caller, job_id: str) -> Metrics:
    return metrics.get(caller, job_id)


@router.get(
    "/jobs/{job_id}/events",
    response_class=StreamingResponse,
    responses={200: {"description": "Server-sent events", "content": {"text/event-stream": {}}}},
)
def stream_events(caller: Caller, job_id: str, request: Request) -> Response:
    """Sends `metrics` and `job`, each whole, whenever they change. It closes when the job ends."""
    jobs.get(caller, job_id)
    headers = {"X-Accel-Buffering": "no"}
    events = _events(caller, job_id, turn(request, "read"))
    return StreamingResponse(events, 200, headers, "text/event-stream")


@router.get("/workers")
def list_workers(caller: Caller) -> Page[Worker]:
    """The workers that are taking jobs. With none, jobs stay queued."""
    return Page(data=workers.alive(caller.backend), has_more=False, next=None)


async def _events(caller: Scope, job_id: str, turns: asyncio.Semaphore) -> AsyncIterator[bytes]:
    sent: dict[str, BaseModel] = {}
    sent_at = time.monotonic()
    while True:
        try:
            # The job is read first, so that the metrics of one that has ended are complete.
            async with turns:
                job = await run_in_threadpool(jobs.get, caller, job_id)
                news = {"metrics": await run_in_threadpool(metrics.get, caller, job_id), "job": job}
        except NotFoundError:
            return
        for name, value in news.items():
            if sent.get(name) != value:
                sent[name], sent_at = value, time.monotonic()
                data = bytes(Json(value.model_dump(mode="json")).body)
                yield b"event: %s\ndata: %s\n\n" % (name.encode(), data)
        if job.ended:
            return
        if time.monotonic() - sent_at > _KEEP_ALIVE_SECONDS:
            sent_at = time.monotonic()
            yield b": waiting\n\n"
        await asyncio.sleep(2 * _POLL_SECONDS)
