"""What can be done with a job that has succeeded: refine it, fetch its model, predict with it."""

from sqlalchemy import select

from labelsieve import files
from labelsieve.db.tables import datasets, decisions
from labelsieve.errors import ConflictError
from labelsieve.schemas.decisions import RefinePlan
from labelsieve.schemas.jobs import Job, PredictionRequest
from labelsieve.schemas.methods import AutoOptions
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Mapping
from labelsieve.services.access.records import (
    Record,
    find_cleaning_job,
    find_dataset,
    visible_datasets,
)
from labelsieve.services.datasets.datasets import profile_of
from labelsieve.services.jobs import jobs, references, specs
from labelsieve.services.platform import storage
from labelsieve.services.platform.backend import Scope
from labelsieve.services.platform.storage import Download
from labelsieve.services.review import merges
from labelsieve.services.review.decision_log import current_on_column


def refine(scope: Scope, job_id: str, idempotency_key: str | None = None) -> Job:
    """Ranks the rows again with `auto` at its fast effort, taking the decisions as verified."""
    with scope.db.read() as connection:
        parent = find_cleaning_job(connection, scope, job_id)
        spec = JobSpec.model_validate(parent.spec)
        decided = select(decisions.c.row).where(
            current_on_column(spec.dataset_id, spec.mapping.label)
        )
        merged = merges.names(connection, spec.dataset_id, spec.mapping.label)
        test_set = visible_datasets(scope).filter_by(id=spec.test_dataset_id)
        test_dataset_id = connection.scalar(test_set.with_only_columns(datasets.c.id))
        references.check_is_there(connection, scope, spec)
        if not merged and connection.scalar(decided.limit(1)) is None:
            raise ConflictError(
                "no_decisions", "There is nothing to learn from yet. Decide on some rows first."
            )
    # An encoder that was chosen for fine-tuning may be a poor one to embed with.
    encoder = None if spec.method.fine_tunes else spec.method.model
    cross_encoder = spec.method.cross_encoder if isinstance(spec.method, AutoOptions) else None
    refined = JobSpec(
        dataset_id=spec.dataset_id,
        mapping=spec.mapping,
        method=AutoOptions(effort="fast", model=encoder, cross_encoder=cross_encoder),
        strategy=spec.strategy,
        seed=spec.seed,
        test_dataset_id=test_dataset_id,
        predictions_dataset_id=spec.predictions_dataset_id,
        embeddings_dataset_id=spec.embeddings_dataset_id,
        reference_job_id=spec.reference_job_id,
        judge=spec.judge,
        guidelines=spec.guidelines,
        class_descriptions=spec.class_descriptions,
        webhook_url=spec.webhook_url,
    )
    plan = RefinePlan(merged=merged) if merged else None
    return jobs.enqueue(scope, jobs.NewJob(refined, "refine", job_id, plan), idempotency_key)


def model(scope: Scope, job_id: str) -> Download:
    with scope.db.read() as connection:
        key = _model_file(scope, find_cleaning_job(connection, scope, job_id))
    return Download(f"{job_id}.model.zip", "application/zip", scope.backend.storage.chunks(key))


def predict(
    scope: Scope, job_id: str, asked: PredictionRequest, idempotency_key: str | None = None
) -> Job:
    """The new job's findings and export hold a suggestion for every row of the other dataset."""
    with scope.db.read() as connection:
        parent = find_cleaning_job(connection, scope, job_id)
        dataset = find_dataset(connection, scope, asked.dataset_id)
    _model_file(scope, parent)
    trained = JobSpec.model_validate(parent.spec)
    same_names = (
        trained.mapping.text if set(trained.mapping.text or ()) <= set(dataset.columns) else None
    )
    text, doubts = files.resolve_text(profile_of(dataset), Mapping(text=asked.text or same_names))
    specs.check_same_shape(trained.mapping, text, dataset)
    spec = JobSpec(
        dataset_id=dataset.id,
        mapping=Mapping(text=text, task=trained.mapping.task),
        method=trained.method,
        strategy="mark",
    )
    new = jobs.NewJob(spec, "predictions", job_id, warnings=doubts)
    return jobs.enqueue(scope, new, idempotency_key)


def _model_file(scope: Scope, job: Record) -> str:
    key = storage.model_file(job.dataset_id, job.id, job.attempt)
    if not scope.backend.storage.exists(key):
        raise ConflictError(
            "no_model", f"Job {job.id} trained no model: it used your predictions or embeddings."
        )
    return key
