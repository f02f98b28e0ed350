"""The order in which queued jobs start: workspaces take turns, and each starts its oldest job."""

from collections import defaultdict
from itertools import zip_longest

from sqlalchemy import Connection, func, select

from labelsieve.db.tables import jobs
from labelsieve.services.access.records import ARM, Record


def in_turn(connection: Connection) -> list[Record]:
    """The id and kind of every queued job. The workspace that last started one goes last."""
    queued = select(jobs.c.id, jobs.c.kind, jobs.c.workspace).where(jobs.c.state == "queued")
    lines: defaultdict[str, list[Record]] = defaultdict(list)
    for job in connection.execute(queued.order_by(jobs.c.id)):
        lines[job.workspace].append(job)

    def last_start(workspace: str) -> float:
        latest = select(func.max(jobs.c.started_at)).where(jobs.c.workspace == workspace)
        return connection.scalar(latest) or 0.0

    rounds = zip_longest(*(lines[workspace] for workspace in sorted(lines, key=last_start)))
    return [job for each in rounds for job in each if job is not None]


def places(connection: Connection) -> dict[str, int]:
    """By id, counted from 1, among the jobs that callers can see."""
    seen = (job.id for job in in_turn(connection) if job.kind != ARM)
    return {job_id: place for place, job_id in enumerate(seen, 1)}
