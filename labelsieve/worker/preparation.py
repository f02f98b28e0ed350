"""Gathers what a claimed job needs from the database and the storage."""

from pathlib import Path

from sqlalchemy import Connection

from labelsieve.models.hardware import job_threads
from labelsieve.schemas.decisions import RowDecision
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Mapping
from labelsieve.services.access.records import PARTS, Record, find_dataset, find_succeeded_job
from labelsieve.services.datasets.datasets import profile_of
from labelsieve.services.jobs import findings, judge_answers, lifecycle, parts, references, specs
from labelsieve.services.jobs.finding_records import write_findings
from labelsieve.services.jobs.lifecycle import Attempt
from labelsieve.services.platform import storage
from labelsieve.services.platform.backend import Backend, Scope
from labelsieve.services.review import job_decisions, merges
from labelsieve.services.review.decision_log import decisions_by_row
from labelsieve.worker.job_input import EarlierRows, JobInput, PartInput, Source

_URLS = ("database_url", "broker_url", "storage_url")


def prepare(backend: Backend, job: Record, scratch: Path) -> JobInput | PartInput:
    threads = job_threads(backend.settings)
    settings = backend.settings.model_copy(update={"threads": threads, **dict.fromkeys(_URLS)})
    if job.kind in PARTS:
        task = backend.storage.fetch(job.request[parts.TASK_KEY], scratch)
        return PartInput(kind=job.kind, task=task, scratch=scratch, settings=settings)

    scope, spec = Scope(backend, job.workspace), JobSpec.model_validate(job.spec)
    other_ids = spec.other_datasets
    if test_id := (job.request or {}).get("test_dataset_id"):
        other_ids["test"] = test_id
    # A parent that has been deleted since is reported as a job that is not there.
    earlier_id = (job.parent_id or "") if job.kind == "predictions" else spec.pretrain_job_id
    with backend.db.read() as connection:
        dataset = find_dataset(connection, scope, spec.dataset_id)
        others = {part: find_dataset(connection, scope, id_) for part, id_ in other_ids.items()}
        earlier = None if earlier_id is None else find_succeeded_job(connection, scope, earlier_id)
        decisions = job_decisions.given_to(connection, job)
        chain, whole = references.chain(connection, scope, spec)
        history = [_reviewed(connection, scope, each) for each in chain]
    answers = None
    if spec.judge and job.kind != "predictions":
        with backend.db.write() as connection:
            lifecycle.renew(connection, Attempt(job.id, job.attempt), backend.settings)
            answers = judge_answers.gather(connection, dataset, scratch / "judge-answers.jsonl")
    findings_file = None
    label_sets: list[tuple[int, ...]] = []
    if job.kind == "verdict":
        findings_file, label_sets = _dump(scope, job.parent_id, scratch)

    def source(dataset: Record, mapping: Mapping) -> Source:
        return Source(
            dataset_id=dataset.id,
            path=backend.storage.fetch(storage.original_file(dataset.id), scratch),
            sha256=dataset.sha256,
            profile=profile_of(dataset),
            mapping=mapping,
        )

    def other_source(part: str, dataset: Record) -> Source:
        if part != "test":
            return source(dataset, specs.mapping_for_part(spec.mapping, part, dataset))
        text, label = job.request.get("test_text"), job.request.get("test_label")
        return source(dataset, specs.mapping_like(spec.mapping, dataset, text, label))

    model = earlier and storage.model_file(earlier.dataset_id, earlier.id, earlier.attempt)
    # A restored backup may name a checkpoint that had been replaced before the files were copied.
    resumes = job.checkpoint and backend.storage.exists(job.checkpoint)
    return JobInput(
        kind=job.kind,
        workspace=job.workspace,
        spec=spec,
        request=job.request,
        source=source(dataset, spec.mapping),
        others={part: other_source(part, other) for part, other in others.items()},
        decisions=decisions,
        earlier=[
            EarlierRows(
                job_id=each.id,
                source=source(rows, references.as_read(each)),
                decisions=decided,
                merged=merged,
            )
            for each, (rows, decided, merged) in zip(chain, history, strict=True)
        ],
        earlier_classes=chain[0].summary["class_names"] if chain else [],
        history_is_whole=whole,
        parent_findings=findings_file,
        parent_label_sets=label_sets,
        shares_work=backend.broker is not None,
        model=backend.storage.fetch(model, scratch) if model else None,
        resume_from=backend.storage.fetch(job.checkpoint, scratch) if resumes else None,
        judge_answers=answers,
        scratch=scratch,
        settings=settings,
    )


def _reviewed(
    connection: Connection, scope: Scope, job: Record
) -> tuple[Record, list[RowDecision], dict[str, str]]:
    """A job's dataset, with the decisions and merges that stand on it now."""
    place = job.dataset_id, job.spec["mapping"]["label"]
    decisions = list(decisions_by_row(connection, *place).values())
    dataset = find_dataset(connection, scope, job.dataset_id)
    return dataset, decisions, merges.names(connection, *place)


def _dump(scope: Scope, job_id: str, scratch: Path) -> tuple[Path, list[tuple[int, ...]]]:
    """A job's findings, and the sets of classes that their numbers stand for."""
    with scope.db.read() as connection:
        parent = find_succeeded_job(connection, scope, job_id)
        withdrawn = job_decisions.withdrawn_rows(connection, parent)
    found = findings.in_row_order(scope.db, job_id, withdrawn)
    file = write_findings(scratch / "parent-findings.jsonl", found)
    return file, parent.summary.get("label_sets", [])
