"""What a workspace stores, and its quota. Its datasets' files and its jobs' models count."""

from dataclasses import dataclass

from sqlalchemy import Connection, func, insert, select

from labelsieve.db.pipeline_tables import model_sizes
from labelsieve.db.tables import datasets, jobs
from labelsieve.errors import LimitError
from labelsieve.schemas.datasets import DatasetUsage, Usage
from labelsieve.services.access.records import Query, lock_workspace, visible_jobs
from labelsieve.services.datasets.erasure import BEING_ERASED
from labelsieve.services.platform import storage, stored_embeddings
from labelsieve.services.platform.backend import Scope
from labelsieve.settings import Settings

WITH_MODELS = ("clean", "refine")
"""The kinds of job that store a model."""
_LARGEST = 10


@dataclass(frozen=True)
class Allowance:
    """How large a file may be, so that it is refused before all of it has come."""

    settings: Settings
    stored: int

    def check(self, size: int) -> None:
        if size > (limit := self.settings.max_upload_bytes):
            raise LimitError(
                "upload_too_large",
                f"The file is over {limit:,} bytes, the most that LABELSIEVE_MAX_UPLOAD_BYTES "
                "allows. Gzip it, or split it.",
            )
        _check_quota(self.settings, self.stored, size)


def get(scope: Scope) -> Usage:
    _measure_models(scope)
    with scope.db.read() as connection:
        each = [DatasetUsage(**row._asdict()) for row in connection.execute(_by_dataset(scope))]
        job_count = connection.scalar(visible_jobs(scope).with_only_columns(func.count()))
    files, models = sum(d.file_bytes for d in each), sum(d.model_bytes for d in each)
    return Usage(
        workspace=scope.workspace,
        bytes=files + models,
        file_bytes=files,
        model_bytes=models,
        embedding_bytes=stored_embeddings.size(scope.backend, scope.workspace),
        max_bytes=scope.settings.max_workspace_bytes,
        keep_days=scope.settings.keep_days,
        datasets=len(each),
        rows=sum(dataset.rows for dataset in each),
        jobs=job_count or 0,
        largest=sorted(each, key=lambda d: d.file_bytes + d.model_bytes, reverse=True)[:_LARGEST],
    )


def allowance(scope: Scope) -> Allowance:
    if scope.settings.max_workspace_bytes is None:
        return Allowance(scope.settings, 0)
    _measure_models(scope)
    with scope.db.read() as connection:
        return Allowance(scope.settings, _stored(connection, scope))


def update(scope: Scope) -> None:
    """Call it before the transaction that calls `check_room`."""
    if scope.settings.max_workspace_bytes is not None:
        _measure_models(scope)


def check_room(connection: Connection, scope: Scope, size: int) -> None:
    """The lock lasts as long as the transaction, so two files cannot both take the last room."""
    if scope.settings.max_workspace_bytes is not None:
        lock_workspace(connection, scope)
        _check_quota(scope.settings, _stored(connection, scope), size)


def _check_quota(settings: Settings, stored: int, size: int) -> None:
    if (quota := settings.max_workspace_bytes) is not None and stored + size > quota:
        fault = "is over" if stored > quota else "has no room for this file under"
        raise LimitError(
            "quota_exceeded",
            f"This workspace stores {stored:,} bytes, and {fault} its quota of {quota:,} "
            "(LABELSIEVE_MAX_WORKSPACE_BYTES). Delete datasets or jobs that are no longer needed: "
            "GET /v1/usage lists the largest.",
        )


def _by_dataset(scope: Scope) -> Query:
    """A dataset that is still loading counts, and one that is being erased does not."""
    models = select(func.coalesce(func.sum(model_sizes.c.bytes), 0))
    models = models.select_from(model_sizes.join(jobs)).where(jobs.c.dataset_id == datasets.c.id)
    return select(
        datasets.c.id,
        datasets.c.name,
        datasets.c.rows,
        datasets.c.bytes.label("file_bytes"),
        models.scalar_subquery().label("model_bytes"),
    ).where(
        datasets.c.workspace == scope.workspace,
        datasets.c.hidden_since.is_distinct_from(BEING_ERASED),
    )


def _stored(connection: Connection, scope: Scope) -> int:
    each = _by_dataset(scope).subquery()
    return int(connection.scalar(select(func.sum(each.c.file_bytes + each.c.model_bytes))) or 0)


def _measure_models(scope: Scope) -> None:
    """Asks the storage about the models that are new since the last time."""
    unmeasured = select(jobs.c.id).outerjoin(model_sizes).where(model_sizes.c.job_id.is_(None))
    wanted = unmeasured.add_columns(jobs.c.dataset_id, jobs.c.attempt).where(
        jobs.c.workspace == scope.workspace,
        jobs.c.state == "succeeded",
        jobs.c.kind.in_(WITH_MODELS),
    )
    with scope.db.read() as connection:
        found = connection.execute(wanted).all()
    for job in found:
        size = scope.backend.storage.size(storage.model_file(job.dataset_id, job.id, job.attempt))
        with scope.db.write() as connection:
            # Meanwhile another request may have measured the job, or deleted it.
            lock_workspace(connection, scope)
            still = unmeasured.where(jobs.c.id == job.id)
            if connection.scalar(still.with_for_update(read=True, key_share=True, of=jobs)):
                connection.execute(insert(model_sizes).values(job_id=job.id, bytes=size))
