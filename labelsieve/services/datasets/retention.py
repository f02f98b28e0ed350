"""Deletes the datasets that nobody has worked on for `LABELSIEVE_KEEP_DAYS`."""

import logging

from sqlalchemy import ColumnElement, Text, cast, exists, func, or_, select

from labelsieve.db.tables import datasets, decisions, jobs
from labelsieve.db.types import Now
from labelsieve.services.datasets import erasure
from labelsieve.services.platform.backend import Backend

log = logging.getLogger(__name__)

_DAY_SECONDS = 24 * 3600


def delete_expired(backend: Backend) -> None:
    """Takes them out of sight. `erasure.erase_abandoned` does the rest."""
    if backend.settings.keep_days is None:
        return
    since = Now() - backend.settings.keep_days * _DAY_SECONDS
    shown = select(datasets.c.id).where(datasets.c.hidden_since.is_(None))
    expired = shown.where(
        datasets.c.created_at < since, ~_decided_on(since), ~_used_by_a_job(since)
    )
    with backend.db.read() as connection:
        found = connection.scalars(expired).all()
    for dataset_id in found:
        with backend.db.write() as connection:
            # Asked again once the lock is held, since a decision or a job may have come.
            this = datasets.c.id == dataset_id
            connection.execute(select(datasets.c.id).where(this).with_for_update(key_share=True))
            if connection.scalar(expired.where(this)):
                erasure.begin_erasing(connection, dataset_id)
                log.info("dataset expired", extra={"dataset_id": dataset_id})


def _decided_on(since: ColumnElement[float]) -> ColumnElement[bool]:
    last = func.coalesce(decisions.c.undone_at, decisions.c.carried_at, decisions.c.decided_at)
    return exists().where(decisions.c.dataset_id == datasets.c.id, last >= since)


def _used_by_a_job(since: ColumnElement[float]) -> ColumnElement[bool]:
    """A job uses its own dataset, those that it names, and those of the jobs that it names."""
    own = jobs.alias()

    def names(id_: ColumnElement[str]) -> ColumnElement[bool]:
        texts = jobs.c.spec, jobs.c.request, jobs.c.summary
        return or_(*(cast(text, Text).contains(id_) for text in texts))

    builds_on = exists().where(
        own.c.dataset_id == datasets.c.id, (jobs.c.parent_id == own.c.id) | names(own.c.id)
    )
    return exists().where(
        jobs.c.workspace == datasets.c.workspace,
        jobs.c.finished_at.is_(None) | (jobs.c.finished_at >= since),
        names(datasets.c.id) | builds_on.correlate_except(own),
    )
