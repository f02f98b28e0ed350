"""Removes what crashes and erasures leave on this machine, and keeps its cache within bounds."""

import shutil
from contextlib import suppress

from sqlalchemy import select

from labelsieve.db.tables import datasets as datasets_table
from labelsieve.db.tables import jobs
from labelsieve.services.datasets import erasure, retention
from labelsieve.services.jobs import parts
from labelsieve.services.platform import caches, scratch, storage
from labelsieve.services.platform.backend import Backend


def tidy(backend: Backend) -> None:
    # This machine goes first, because it can be tidied while the storage is out of reach.
    _tidy_this_machine(backend)
    retention.delete_expired(backend)
    erasure.erase_abandoned(backend)
    parts.erase_orphans(backend)


def _tidy_this_machine(backend: Backend) -> None:
    settings = backend.settings
    # Listed before the database is asked, so that nothing made in between looks orphaned.
    cached, folders = caches.dataset_ids(settings), list(settings.scratch_dir.iterdir())
    # Local storage makes no copies, so any that are there belong to another deployment.
    copies = {} if backend.storage.is_local else storage.local_copies(settings.scratch_dir)
    owners = {folder: folder.name.partition(".")[0] for folder in folders}
    with backend.db.read() as connection:
        kept = datasets_table.c.hidden_since.is_distinct_from(erasure.BEING_ERASED)
        known = set(connection.scalars(select(datasets_table.c.id).where(kept)))
        concerned = (jobs.c.state == "running") | jobs.c.id.in_(set(owners.values()))
        query = select(jobs.c.id, jobs.c.state, jobs.c.dataset_id).where(concerned)
        found = {job.id: job for job in connection.execute(query)}
    for dataset_id in cached - known:
        caches.erase(settings, dataset_id)
    for dataset_id in copies.keys() - known:
        for copy in copies[dataset_id]:
            storage.remove_copy(copy)
    caches.erase_unmarked(settings)
    caches.trim(settings, {job.dataset_id for job in found.values() if job.state == "running"})
    for folder, owner in owners.items():
        # A folder of no job known here may be a request's, or a job's from another database.
        with suppress(FileNotFoundError):
            ended = owner in found and found[owner].state != "running"
            if ended or scratch.is_abandoned(folder):
                shutil.rmtree(folder, ignore_errors=True)
