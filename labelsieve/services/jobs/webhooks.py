"""Tells a job's `webhook_url` that the job has ended, as Standard Webhooks says.

What is owed is in the database, and every server and worker that has the secret sends it. So a
message outlives any restart, and may come twice.
"""

import asyncio
import logging
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from sqlalchemy import ColumnElement, Connection, insert, select, update

from labelsieve import __version__
from labelsieve.addresses import Address
from labelsieve.db.pipeline_tables import webhook_deliveries as deliveries
from labelsieve.db.tables import jobs
from labelsieve.db.types import Now, moment
from labelsieve.errors import ForbiddenError, InputError
from labelsieve.schemas.jobs import EndedJob, WebhookDelivery, WebhookEvent
from labelsieve.services.access.records import Record
from labelsieve.services.platform.backend import Backend
from labelsieve.settings import Settings

if TYPE_CHECKING:
    import httpx

log = logging.getLogger(__name__)

_ATTEMPTS = 18
"""The waits between them double from a second, so the last comes after a day and a half."""
_ANSWER_SECONDS = 10
_LEASE_SECONDS = 2 * _ANSWER_SECONDS
_AT_ONCE = 32
_GONE = 410
_FIGURES = ("rows", "flagged", "likely_wrong", "repairable", "skill", "noise")


@dataclass(frozen=True)
class _Outcome:
    status: int | None = None
    error: str | None = None


def check(settings: Settings, url: str) -> None:
    address = Address.parse(url)
    if not address.is_under(settings.allowed_webhooks):
        raise ForbiddenError(
            "webhook_not_allowed",
            f"The webhook {address} is under no entry of LABELSIEVE_ALLOWED_WEBHOOKS. Have it "
            "added there, or leave `webhook_url` out.",
        )
    if settings.webhook_secret is None:
        raise ForbiddenError(
            "webhook_not_allowed",
            "Webhooks cannot be signed until LABELSIEVE_WEBHOOK_SECRET is set. Have it set, or "
            "leave `webhook_url` out.",
        )


def expect(connection: Connection, job_id: str) -> None:
    connection.execute(insert(deliveries).values(job_id=job_id))


def delivery_of(connection: Connection, job: Record) -> WebhookDelivery | None:
    if not job.spec.get("webhook_url"):
        return None
    found = connection.execute(select(deliveries).filter_by(job_id=job.id)).first()
    if found is None:
        return None
    retrying = found.state == "pending" and found.attempts > 0
    return WebhookDelivery(
        state=found.state,
        attempts=found.attempts,
        status=found.status,
        error=found.error,
        attempted_at=found.attempted_at and moment(found.attempted_at),
        next_attempt_at=moment(found.due_at) if retrying else None,
    )


def deliver_due(backend: Backend) -> None:
    """Makes one attempt at those that are due, side by side. It needs a thread of its own."""
    secret = backend.settings.webhook_secret
    if secret is not None and (due := _claim(backend)):
        asyncio.run(_deliver(backend, secret.get_secret_value(), due))


def _claim(backend: Backend) -> list[Record]:
    is_due = (deliveries.c.state == "pending") & (deliveries.c.due_at <= Now())
    ended = select(jobs, deliveries.c.attempts).join(deliveries)
    ended = ended.where(is_due, jobs.c.finished_at.is_not(None))
    with backend.db.read() as connection:
        # First attempts go first, so that a receiver that is down holds up no other for long.
        due = connection.execute(ended.order_by(deliveries.c.attempts).limit(_AT_ONCE)).all()
    return [job for job in due if _change(backend, job, is_due, due_at=Now() + _LEASE_SECONDS)]


async def _deliver(backend: Backend, secret: str, due: list[Record]) -> None:
    import httpx

    async def attempt(job: Record) -> None:
        outcome = await _send(http, backend.settings, secret, job)
        await asyncio.to_thread(_record, backend, job, outcome)

    headers = {"User-Agent": f"labelsieve/{__version__}", "Content-Type": "application/json"}
    async with httpx.AsyncClient(headers=headers, timeout=None) as http:
        await asyncio.gather(*map(attempt, due))


async def _send(
    http: "httpx.AsyncClient", settings: Settings, secret: str, job: Record
) -> _Outcome:
    from standardwebhooks.webhooks import Webhook

    url, body = job.spec["webhook_url"], _event(job).model_dump_json()
    message_id, now = job.id.replace("job_", "msg_"), datetime.now(UTC)
    headers = {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, now, body),
    }
    try:
        check(settings, url)  # Its entry may have been taken off the list since.
        # Streamed, so that the answer's body is never read.
        request = http.stream("POST", url, content=body, headers=headers)
        async with asyncio.timeout(_ANSWER_SECONDS), request as answer:
            status = answer.status_code
    except InputError as error:
        return _Outcome(error=error.message)
    except TimeoutError:
        return _Outcome(error=f"The receiver gave no answer within {_ANSWER_SECONDS} s.")
    except Exception as error:  # Whatever it is, it must count as an attempt and stop no other.
        cause = str(error)[:200].rstrip(".") or type(error).__name__
        return _Outcome(error=f"The receiver could not be reached: {cause}.")
    if answer.is_success:
        return _Outcome(status)
    hint = " A redirect is not followed: name the URL that it leads to." * answer.is_redirect
    return _Outcome(status, f"The receiver answered {status}.{hint}")


def _event(job: Record) -> WebhookEvent:
    """Class names, warnings and an error's message are left out: they may quote the rows."""
    ended = EndedJob(
        id=job.id,
        dataset_id=job.dataset_id,
        workspace=job.workspace,
        state=job.state,
        error_code=job.error and job.error["code"],
        **{name: (job.summary or {}).get(name) for name in _FIGURES},
    )
    return WebhookEvent(type=f"job.{job.state}", timestamp=moment(job.finished_at), data=ended)


def _record(backend: Backend, job: Record, outcome: _Outcome) -> None:
    attempts = job.attempts + 1
    last = attempts >= _ATTEMPTS or outcome.status == _GONE
    state = "delivered" if outcome.error is None else "failed" if last else "pending"
    times = {"attempted_at": Now(), "due_at": Now() + 2**job.attempts}
    _change(backend, job, state=state, attempts=attempts, **times, **vars(outcome))
    fields = {"job_id": job.id, "attempt": attempts, "status": outcome.status, "state": state}
    log.log(logging.WARNING if outcome.error else logging.INFO, "webhook attempted", extra=fields)


def _change(backend: Backend, job: Record, *only: ColumnElement[bool], **values: object) -> bool:
    """Does nothing if another process has made this attempt, or the job has been deleted."""
    statement = update(deliveries).filter_by(job_id=job.id, attempts=job.attempts).where(*only)
    with backend.db.write() as connection:
        return bool(connection.execute(statement.values(**values)).rowcount)
