"""The order in which queued jobs start: workspaces take turns, and each starts its oldest job."""

from collections import defaultdict
from itertools import zip_longest

from sqlalchemy import Connection, func, select

from labelsieve.db.tables import jobs
from labelsieve.services.access.records import PARTS, SHARD, Record


def in_turn(connection: Connection) -> list[Record]:
    """The id and kind of every queued job. The workspace that last started one goes last.

    Shards only speed up a job that runs already. They come after all others, and use up no turn.
    """
    queued = select(jobs.c.id, jobs.c.kind, jobs.c.workspace).where(jobs.c.state == "queued")
    lines: defaultdict[str, list[Record]] = defaultdict(list)
    shards: list[Record] = []
    for job in connection.execute(queued.order_by(jobs.c.id)):
        (shards if job.kind == SHARD else lines[job.workspace]).append(job)

    def last_start(workspace: str) -> float:
        latest = select(func.max(jobs.c.started_at)).where(jobs.c.workspace == workspace)
        return connection.scalar(latest.where(jobs.c.kind != SHARD)) or 0.0

    rounds = zip_longest(*(lines[workspace] for workspace in sorted(lines, key=last_start)))
    return [job for each in rounds for job in each if job is not None] + shards


def places(connection: Connection) -> dict[str, int]:
    """By id, counted from 1, among the jobs that callers can see."""
    seen = (job.id for job in in_turn(connection) if job.kind not in PARTS)
    return {job_id: place for place, job_id in enumerate(seen, 1)}
