"""Removes what crashes and erasures leave on this machine, and keeps its cache within bounds."""

import shutil
import time
from contextlib import suppress

from sqlalchemy import select

from labelsieve.db.tables import datasets as datasets_table
from labelsieve.db.tables import jobs
from labelsieve.services import caches, datasets
from labelsieve.services.backend import Backend

_STALE_REQUEST_SECONDS = 24 * 3600


def tidy(backend: Backend) -> None:
    datasets.erase_abandoned(backend)
    settings = backend.settings
    # Listed before the database is asked, so that nothing made in between looks orphaned.
    cached, folders = caches.dataset_ids(settings), list(settings.scratch_dir.iterdir())
    with backend.db.read() as connection:
        known = set(connection.scalars(select(datasets_table.c.id)))
        query = select(jobs.c.id, jobs.c.dataset_id).where(jobs.c.state == "running")
        running = {job.id: job.dataset_id for job in connection.execute(query)}
    for dataset_id in cached - known:
        caches.erase(settings, dataset_id)
    caches.trim(settings, in_use=set(running.values()))
    for folder in folders:
        owner = folder.name.partition(".")[0]
        with suppress(FileNotFoundError):
            stale = time.time() - folder.stat().st_mtime > _STALE_REQUEST_SECONDS
            if owner not in running and (stale or owner.startswith("job_")):
                shutil.rmtree(folder, ignore_errors=True)
