"""A job's life. Every change of state is one UPDATE, so two processes can never both make it.

    queued --claim--> running --end--> succeeded | failed | cancelled
    queued <--release, lose, expire-- running

A claim raises `attempt`, and all that a worker writes afterwards is conditional on that number.
A worker that was paused while its job went to another can therefore write nothing.
"""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, func, literal, select, update

from labelsieve.db.tables import jobs
from labelsieve.db.types import JsonText, Now
from labelsieve.schemas.jobs import Failure, Progress, State
from labelsieve.services.access.records import Record
from labelsieve.settings import Settings


class TakenAwayError(Exception):
    """The job is no longer this attempt's: it went to another worker, or was deleted."""


@dataclass(frozen=True)
class Attempt:
    job_id: str
    number: int

    @property
    def is_current(self) -> ColumnElement[bool]:
        same = (jobs.c.id == self.job_id) & (jobs.c.attempt == self.number)
        return same & (jobs.c.state == "running")


def exists(connection: Connection, job_id: str) -> bool:
    return connection.scalar(select(jobs.c.id).where(jobs.c.id == job_id)) is not None


def claim(connection: Connection, job_id: str, settings: Settings) -> Record | None:
    """None when the job is not queued, as when its message is delivered twice."""
    statement = update(jobs).where(jobs.c.id == job_id, jobs.c.state == "queued")
    statement = statement.values(
        state="running",
        attempt=jobs.c.attempt + 1,
        lease_until=Now() + settings.lease_seconds,
        started_at=func.coalesce(jobs.c.started_at, Now()),
        progress=Progress(stage="starting"),
    )
    return connection.execute(statement.returning(jobs)).first()


def renew(connection: Connection, attempt: Attempt, settings: Settings, **values: Any) -> bool:
    """Extends the lease and stores `values`. Returns whether the job should be cancelled."""
    return _write(connection, attempt, lease_until=Now() + settings.lease_seconds, **values)


def end(connection: Connection, attempt: Attempt, state: State, **values: Any) -> None:
    _write(connection, attempt, state=state, finished_at=Now(), checkpoint=None, **values)


def cancel(connection: Connection, job_id: str) -> None:
    waiting = jobs.c.state == "queued"
    statement = update(jobs).where(jobs.c.id == job_id, waiting | (jobs.c.state == "running"))
    connection.execute(
        statement.values(
            cancel_requested=True,
            state=case((waiting, "cancelled"), else_="running"),
            finished_at=case((waiting, Now())),
        )
    )


def release(connection: Connection, attempt: Attempt) -> None:
    """Hands the job back because its worker is shutting down. That is not held against it."""
    cancelled = jobs.c.cancel_requested
    state = case((cancelled, "cancelled"), else_="queued")
    _write(
        connection, attempt, state=state, finished_at=case((cancelled, Now())), published_at=None
    )


def lose(connection: Connection, attempt: Attempt, settings: Settings, cause: Failure) -> None:
    """Queues the job again after a crash or a stall, or fails it if it has had its attempts."""
    _lose(connection, attempt.is_current, settings, cause)


def expire(connection: Connection, settings: Settings) -> list[str]:
    """Does as `lose` does to every job whose worker has gone silent, and returns their ids."""
    cause = Failure(
        code="worker_lost",
        message="The job's worker stopped answering on each attempt. It may be running out of "
        "memory: see its log.",
    )
    silent = (jobs.c.state == "running") & (jobs.c.lease_until < Now())
    # A worker that froze while writing still holds its row, and must not hold up the other jobs.
    unlocked = select(jobs.c.id).where(silent).with_for_update(skip_locked=True).correlate(None)
    return _lose(connection, silent & jobs.c.id.in_(unlocked), settings, cause)


def _write(connection: Connection, attempt: Attempt, **values: Any) -> bool:
    statement = update(jobs).where(attempt.is_current).values(**values)
    cancel_requested = connection.scalar(statement.returning(jobs.c.cancel_requested))
    if cancel_requested is None:
        raise TakenAwayError
    return bool(cancel_requested)


def _lose(
    connection: Connection, which: ColumnElement[bool], settings: Settings, cause: Failure
) -> list[str]:
    cancelled = jobs.c.cancel_requested
    spent = ~cancelled & (jobs.c.lost_attempts + 1 >= settings.max_attempts)
    statement = update(jobs).where(which)
    statement = statement.values(
        state=case((cancelled, "cancelled"), (spent, "failed"), else_="queued"),
        error=case((spent, literal(cause, JsonText))),
        finished_at=case((cancelled | spent, Now())),
        lost_attempts=jobs.c.lost_attempts + 1,
        published_at=None,
    )
    return list(connection.scalars(statement.returning(jobs.c.id)))
