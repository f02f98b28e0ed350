"""The work that hangs on a dataset, which nothing may erase unannounced."""

from sqlalchemy import ColumnElement, Connection, Text, and_, cast, exists, func, select, true

from labelsieve.db.tables import audits, class_merges, decisions, jobs
from labelsieve.db.types import Now
from labelsieve.schemas.datasets import Work
from labelsieve.services.access.records import ERASURE, PARTS, Record, find_dataset
from labelsieve.services.datasets import erasure
from labelsieve.services.platform.backend import Scope


def on(connection: Connection, dataset: Record) -> Work:
    own = jobs.c.dataset_id == dataset.id
    standing = (decisions.c.dataset_id == dataset.id) & (decisions.c.stands == true())
    merges = select(func.count()).select_from(class_merges)
    merges = merges.filter_by(dataset_id=dataset.id, undone_at=None)
    counts = {
        # A merge is a person's decision too, about a class.
        "decisions": select(func.count() + merges.scalar_subquery()).where(standing),
        "jobs": select(func.count()).where(own, jobs.c.kind.not_in(("verdict", *PARTS, ERASURE))),
        "audits": select(func.count()).select_from(audits.join(jobs)).where(own),
        "verdicts": select(func.count()).where(own, jobs.c.kind == "verdict"),
    }
    query = select(*(count.scalar_subquery().label(name) for name, count in counts.items()))
    unfinished = select(jobs.c.id).where(jobs.c.state.in_(("queued", "running")), ~own)
    needed_by = connection.scalars(unfinished.where(_names(dataset), jobs.c.kind.not_in(PARTS)))
    return Work(needed_by=sorted(needed_by), **connection.execute(query).one()._asdict())


def erase_if_unused(scope: Scope, dataset_id: str) -> None:
    """Erases a dataset that no job has named, and on which nobody has ever decided."""
    with scope.db.write() as connection:
        # Under the lock and then hidden, it can get no job or decision before it is gone.
        dataset = find_dataset(connection, scope, dataset_id, lock=True)
        decided = exists().where(decisions.c.dataset_id == dataset_id)
        merged = exists().where(class_merges.c.dataset_id == dataset_id)
        if connection.scalar(select(decided | merged | exists().where(_names(dataset)))):
            return
        erasure.set_hidden(connection, dataset_id, Now())
    erasure.erase(scope, dataset_id)


def _names(dataset: Record) -> ColumnElement[bool]:
    """The jobs that have the dataset in any part: their own, validation, a verdict's test set."""
    in_spec, in_request = (
        cast(column, Text).contains(f'"{dataset.id}"', autoescape=True)
        for column in (jobs.c.spec, jobs.c.request)
    )
    return and_(jobs.c.workspace == dataset.workspace, in_spec | in_request)
