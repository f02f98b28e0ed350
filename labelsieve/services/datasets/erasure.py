"""Erases a dataset, and all that was made from it."""

from sqlalchemy import Connection, delete, select, update

from labelsieve.db.tables import datasets, jobs
from labelsieve.db.types import Now
from labelsieve.services.access.records import (
    find_dataset_to_erase,
)
from labelsieve.services.platform import caches, storage
from labelsieve.services.platform.backend import Backend, Scope

_ABANDONED_SECONDS = 3600


def erase(scope: Scope, dataset_id: str) -> None:
    """Erases its rows, file, jobs, findings, decisions, models and cached embeddings."""
    with scope.db.write() as connection:
        find_dataset_to_erase(connection, scope, dataset_id)
        # Jobs go first, which stops their workers, and locks rows in the order that workers do.
        connection.execute(delete(jobs).where(jobs.c.dataset_id == dataset_id))
        set_hidden(connection, dataset_id, Now())
    finish_erasing(scope.backend, dataset_id)


def erase_abandoned(backend: Backend) -> None:
    """Finishes off the uploads and erasures that a crash cut short."""
    query = select(datasets.c.id).where(datasets.c.hidden_since < Now() - _ABANDONED_SECONDS)
    with backend.db.read() as connection:
        abandoned = connection.scalars(query).all()
    for dataset_id in abandoned:
        finish_erasing(backend, dataset_id)


def set_hidden(connection: Connection, dataset_id: str, since: Now | None) -> None:
    statement = update(datasets).where(datasets.c.id == dataset_id).values(hidden_since=since)
    connection.execute(statement)


def finish_erasing(backend: Backend, dataset_id: str) -> None:
    # The record goes last: while it is there, a failed erasure is tried again.
    backend.storage.remove(storage.dataset_folder(dataset_id))
    caches.erase(backend.settings, dataset_id)
    with backend.db.write() as connection:
        connection.execute(delete(datasets).where(datasets.c.id == dataset_id))
    backend.db.forget_erased_rows()
