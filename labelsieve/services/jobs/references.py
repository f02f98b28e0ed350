"""The earlier jobs that new rows are checked against: the one named, and those behind it."""

import json

from sqlalchemy import Connection

from labelsieve.db.tables import jobs
from labelsieve.errors import ConflictError, InputError
from labelsieve.labels import kind_of
from labelsieve.schemas.methods import AutoOptions
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import SPLIT_OFF, Mapping
from labelsieve.services.access.records import (
    Record,
    find_cleaning_job,
    find_dataset,
    visible_jobs,
)
from labelsieve.services.datasets.datasets import profile_of
from labelsieve.services.platform.backend import Scope

_INHERITED_COLUMNS = ("label", "verified", "confidence", "group", "rater", "split")


def chain(connection: Connection, scope: Scope, spec: JobSpec) -> tuple[list[Record], bool]:
    """The newest first, one for each dataset, and whether none behind them has been deleted."""
    if spec.reference_job_id is None:
        return [], True
    named = find_cleaning_job(connection, scope, spec.reference_job_id)
    behind = (named.summary.get("reference") or {}).get("job_ids", [])
    query = visible_jobs(scope).where(jobs.c.id.in_(behind))
    left = {job.id: job for job in connection.execute(query)}
    found = [named, *(left[job_id] for job_id in behind if job_id in left)]
    return [job for job in found if job.dataset_id != spec.dataset_id], len(left) == len(behind)


def as_read(job: Record) -> Mapping:
    """Without a split that the job could make no use of."""
    mapping = Mapping.model_validate(job.spec["mapping"])
    unused = any(each["code"] == "split_unused" for each in job.warnings)
    return mapping.model_copy(update={"split": SPLIT_OFF}) if unused else mapping


def check_is_there(connection: Connection, scope: Scope, spec: JobSpec) -> None:
    """For a refinement or a verdict, which read the earlier rows again."""
    query = visible_jobs(scope).where(jobs.c.id == spec.reference_job_id)
    if spec.reference_job_id is not None and connection.execute(query).first() is None:
        raise ConflictError(
            "reference_deleted",
            f"These rows were checked against job {spec.reference_job_id}, which has been deleted. "
            "Their findings and decisions stay. To go on, check them against another job.",
        )


def inherit(connection: Connection, scope: Scope, spec: JobSpec, dataset: Record) -> JobSpec:
    """What the spec leaves out is as in the earlier job: a few rows are little to guess by."""
    if spec.reference_job_id is None:
        return spec
    job = find_cleaning_job(connection, scope, spec.reference_job_id)
    if find_dataset(connection, scope, job.dataset_id).sha256 == dataset.sha256:
        raise InputError(
            "reference_is_same_file",
            f"Job {job.id} checked this very file. Give a file of new rows, or refine that job.",
        )
    _check_options(spec)
    earlier, method = JobSpec.model_validate(job.spec), spec.method
    assert isinstance(method, AutoOptions)
    if isinstance(earlier.method, AutoOptions):
        inherited = {"model": job.summary["model"], "cross_encoder": earlier.method.cross_encoder}
        method = AutoOptions.model_validate(inherited | method.model_dump(exclude_none=True))
    update = {
        "mapping": _mapping(spec.mapping, earlier.mapping, dataset),
        "method": method,
        "class_descriptions": spec.class_descriptions or earlier.class_descriptions,
    }
    return spec.model_copy(update=update)


def check_mapping(connection: Connection, scope: Scope, spec: JobSpec) -> None:
    """Takes a spec whose mapping is resolved."""
    if spec.reference_job_id is None:
        return
    job = find_cleaning_job(connection, scope, spec.reference_job_id)
    own, earlier = spec.mapping, Mapping.model_validate(job.spec["mapping"])
    if own.is_crowd:
        raise InputError(
            "unused_option",
            "A crowd's ratings cannot be checked against an earlier job. Name one column as the "
            "`label`, with no `item` or `votes`, or check this file by itself.",
        )
    # The label was made of several columns there, and here one of those is taken for it.
    dataset = find_dataset(connection, scope, job.dataset_id)
    parts = dataset.columns[: len(json.loads(profile_of(dataset).layout)["headings"])]
    if earlier.label not in parts and own.label in parts and not earlier.is_crowd:
        raise InputError(
            "mismatched_dataset",
            f"Job {job.id} made its labels of several columns, and this file has too few rows to "
            "be read that way. Add more rows, or give it one column of labels.",
        )
    if own.task != earlier.task:
        raise InputError(
            "mismatched_dataset",
            f"The labels of job {job.id} are {kind_of(earlier.task).plural}, and these are read "
            f"as {kind_of(own.task).plural}. Set `task` to {earlier.task}, or name another job.",
        )
    if len(own.text or ()) != len(earlier.text or ()):
        raise InputError(
            "mismatched_dataset",
            f"Job {job.id} read its texts from {' and '.join(map(repr, earlier.text or ()))}. "
            "Set `text` to as many columns of this file.",
        )


def _check_options(spec: JobSpec) -> None:
    used = {
        f"the method `{spec.method.name}`": not isinstance(spec.method, AutoOptions),
        "`effort: thorough`": spec.method.fine_tunes_on("cpu"),
        "`judge`": spec.judge,
        "`opinions`": spec.mapping.opinions,
        "`predictions`": spec.has_predictions,
        "`embeddings_dataset_id`": spec.embeddings_dataset_id,
        "`test_dataset_id`": spec.test_dataset_id,
    }
    if unused := next((name for name, value in used.items() if value), None):
        raise InputError(
            "unused_option",
            f"New rows are checked by what the earlier job's rows teach, so {unused} cannot be "
            "used with `reference_job_id`. Leave one of them out.",
        )


def _mapping(asked: Mapping, earlier: Mapping, dataset: Record) -> Mapping:
    own = asked.model_dump(exclude_none=True)
    named = {name for each in own.values() for name in (each if isinstance(each, list) else [each])}
    free = set(dataset.columns) - named
    columns = {role: getattr(earlier, role) for role in _INHERITED_COLUMNS}
    inherited = {role: name for role, name in columns.items() if name in free}
    if earlier.split == SPLIT_OFF:
        inherited["split"] = SPLIT_OFF
    if free.issuperset(earlier.text or ()):
        inherited["text"] = earlier.text
    if earlier.item in free and asked.label is None:  # Or its ratings would be repaired singly.
        inherited["item"] = earlier.item
    return Mapping.model_validate(inherited | {"task": earlier.task} | own)
