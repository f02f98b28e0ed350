"""Probes, Prometheus metrics, what a workspace stores, and the API's own documentation."""

from pathlib import Path
from typing import get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from labelsieve.api.dependencies import Caller
from labelsieve.errors import UnavailableError
from labelsieve.schemas.datasets import Usage
from labelsieve.schemas.jobs import State
from labelsieve.services.datasets import usage
from labelsieve.services.jobs import jobs, workers
from labelsieve.services.platform import readiness

STATIC = Path(__file__).parents[1] / "static"

router = APIRouter(tags=["operations"])


@router.get("/healthz")
async def check_health() -> dict[str, str]:
    """The process is up. It needs no key."""
    return {"status": "ok"}


@router.get("/readyz")
def check_readiness(request: Request) -> dict[str, str]:
    """The database, the storage and the broker answer. It needs no key."""
    parts = readiness.check(request.app.state.backend)
    if faults := [code for code in parts.values() if code != "ok"]:
        raise UnavailableError("not_ready", f"Not ready: {', '.join(faults)}.")
    return parts


@router.get("/metrics", response_class=PlainTextResponse)
def get_prometheus_metrics(caller: Caller, request: Request) -> Response:
    """This process's request times, the workers, and the jobs of the key's workspace."""
    now = CollectorRegistry()
    by_state, counts = (
        Gauge("labelsieve_jobs", "Jobs.", ["state"], registry=now),
        jobs.count_by_state(caller),
    )
    for state in get_args(State):
        by_state.labels(state).set(counts.get(state, 0))
    by_device = Gauge("labelsieve_workers", "Workers taking jobs.", ["device"], registry=now)
    devices = [worker.device for worker in workers.alive(caller.backend)]
    for device in ("cpu", "cuda"):
        by_device.labels(device).set(devices.count(device))
    body = generate_latest(request.app.state.registry) + generate_latest(now)
    return PlainTextResponse(body, media_type="text/plain; version=0.0.4")


@router.get("/v1/usage")
def get_usage(caller: Caller) -> Usage:
    """What the key's workspace stores, with its quota and how long datasets are kept."""
    return usage.get(caller)


@router.get("/docs", include_in_schema=False)
def show_docs() -> Response:
    # Swagger UI styles its elements inline.
    policy = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:"
    return FileResponse(STATIC / "docs.html", headers={"Content-Security-Policy": policy})
