"""Removes what crashes and erasures leave on this machine, and keeps its cache within bounds."""

import shutil
import time
from contextlib import suppress

from sqlalchemy import select

from labelsieve.db.tables import datasets as datasets_table
from labelsieve.db.tables import jobs
from labelsieve.services.datasets import erasure
from labelsieve.services.platform import caches
from labelsieve.services.platform.backend import Backend
from labelsieve.services.review import arms

_STALE_SECONDS = 24 * 3600


def tidy(backend: Backend) -> None:
    erasure.erase_abandoned(backend)
    arms.erase_orphans(backend)
    settings = backend.settings
    # Listed before the database is asked, so that nothing made in between looks orphaned.
    cached, folders = caches.dataset_ids(settings), list(settings.scratch_dir.iterdir())
    owners = {folder: folder.name.partition(".")[0] for folder in folders}
    with backend.db.read() as connection:
        known = set(connection.scalars(select(datasets_table.c.id)))
        concerned = (jobs.c.state == "running") | jobs.c.id.in_(set(owners.values()))
        query = select(jobs.c.id, jobs.c.state, jobs.c.dataset_id).where(concerned)
        found = {job.id: job for job in connection.execute(query)}
    for dataset_id in cached - known:
        caches.erase(settings, dataset_id)
    caches.erase_unmarked(settings)
    caches.trim(settings, {job.dataset_id for job in found.values() if job.state == "running"})
    for folder, owner in owners.items():
        # A folder of no job known here may be a request's, or a job's from another database.
        with suppress(FileNotFoundError):
            stale = time.time() - folder.stat().st_mtime > _STALE_SECONDS
            if found[owner].state != "running" if owner in found else stale:
                shutil.rmtree(folder, ignore_errors=True)
