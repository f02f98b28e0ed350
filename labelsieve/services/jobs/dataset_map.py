"""The map of a dataset, on which rows with similar texts lie close together."""

import math

from sqlalchemy import func, select, true

from labelsieve.db.tables import findings as table
from labelsieve.schemas.findings import DatasetMap, MapPoint, MapQuery
from labelsieve.schemas.summary import Summary
from labelsieve.services.access.records import find_cleaning_job
from labelsieve.services.jobs.finding_records import label_of
from labelsieve.services.jobs.findings import in_region
from labelsieve.services.jobs.issue_records import kinds_in
from labelsieve.services.platform.backend import Scope


def points(scope: Scope, job_id: str, asked: MapQuery) -> DatasetMap:
    """Above the limit, the most suspect flagged rows take up to half of it, and an even sample
    of all rows takes the rest."""
    shown = select(*(table.c[name] for name in MapPoint.model_fields))
    with scope.db.read() as connection:
        job = find_cleaning_job(connection, scope, job_id)
        inside = (table.c.job_id == job.id) & in_region(asked.region or "0,0,1,1")
        rows = connection.execute(select(func.count()).where(inside)).scalar_one()
        shown = shown.where(inside).order_by(table.c.rank)
        flags = shown.where(table.c.flagged == true()).limit(asked.limit // 2)
        records = list(connection.execute(flags)) if rows > asked.limit else []
        room = asked.limit - len(records)
        step = max(math.ceil(rows / room), 1)
        records += connection.execute(shown.where(table.c.rank % step == 0).limit(room))
    kind = Summary.model_validate(job.summary).kind
    listed = [
        MapPoint(
            row=each.row,
            x=each.x,
            y=each.y,
            given=label_of(kind, each.given),
            flagged=each.flagged,
            held_out=bool(each.held_out),
            issues=kinds_in(each.issues),
        )
        for each in dict.fromkeys(records)
    ]
    return DatasetMap(rows=rows, points=listed)
