"""The series that a job reports while it trains."""

from collections.abc import Iterable
from typing import Literal

from sqlalchemy import Connection, delete, insert, select

from labelsieve.db.tables import metrics
from labelsieve.schemas.events import Point
from labelsieve.schemas.jobs import Metrics
from labelsieve.services.access.records import find_job
from labelsieve.services.platform.backend import Scope


def record(connection: Connection, job_id: str, points: Iterable[Point]) -> None:
    """A point replaces all from its position on, because a resumed job goes back over them."""
    for point in points:
        series = {"job_id": job_id, "axis": point.axis}
        connection.execute(
            delete(metrics).filter_by(**series).where(metrics.c.position >= point.position)
        )
        connection.execute(
            insert(metrics).values(position=point.position, measures=point.measures, **series)
        )


def get(scope: Scope, job_id: str) -> Metrics:
    with scope.db.read() as connection:
        find_job(connection, scope, job_id)
        return Metrics(
            steps=_series(connection, job_id, "step"), epochs=_series(connection, job_id, "epoch")
        )


def _series(
    connection: Connection, job_id: str, axis: Literal["step", "epoch"]
) -> list[dict[str, int | float]]:
    query = select(metrics).filter_by(job_id=job_id, axis=axis).order_by(metrics.c.position)
    return [{axis: point.position, **point.measures} for point in connection.execute(query)]
