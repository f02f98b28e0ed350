"""The fine-tunings of a verdict, as parts of it that any worker may take."""

import hashlib
from pathlib import Path

from sqlalchemy import select

from labelsieve.db.tables import jobs
from labelsieve.services.access.records import ARM, Record
from labelsieve.services.jobs import parts
from labelsieve.services.platform import storage
from labelsieve.services.platform.backend import Backend


def enqueue(backend: Backend, verdict: Record, tasks: list[Path]) -> list[str]:
    """Gives each training task's arm. An earlier attempt's arms are kept if they still serve."""
    ids = [_arm_for(backend, verdict, task) for task in tasks]
    parts.keep_only(backend, verdict, ARM, ids)
    return ids


def _arm_for(backend: Backend, verdict: Record, task: Path) -> str:
    with task.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    with backend.db.read() as connection:
        query = select(jobs.c.id).filter_by(parent_id=verdict.id, request_digest=digest)
        earlier: str | None = connection.scalar(query.where(jobs.c.state != "failed"))
    folder = storage.training_task_folder(verdict.dataset_id, verdict.id)
    return earlier or parts.add(backend, verdict, ARM, task, folder, digest=digest)
