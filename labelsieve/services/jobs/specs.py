"""Checks a job spec against its datasets, and fills in what it leaves out."""

import numpy as np
from sqlalchemy import Connection, select

from labelsieve import files
from labelsieve.db.tables import dataset_rows
from labelsieve.errors import ForbiddenError, InputError
from labelsieve.files.cells import content_of
from labelsieve.labels import KINDS, kind_of
from labelsieve.schemas.common import Notice, Strategy, Task
from labelsieve.schemas.examples import MIN_USABLE_ROWS, Examples
from labelsieve.schemas.methods import METHODS, named_models
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Mapping
from labelsieve.services.access.records import Record, find_dataset, find_succeeded_job
from labelsieve.services.datasets.datasets import profile_of
from labelsieve.services.platform.backend import Scope


def resolve(connection: Connection, scope: Scope, spec: JobSpec) -> tuple[JobSpec, list[Notice]]:
    dataset = find_dataset(connection, scope, spec.dataset_id)
    mapping, doubts = _resolve_mapping(dataset, spec)
    _check_labels_differ(connection, dataset, mapping)
    strategy = spec.strategy or spec.method.default_strategy
    check_strategy(strategy, mapping.task)
    check_models(scope, named_models(spec.method))
    _check_other_sources(connection, scope, spec, mapping)
    warnings = [*map(Notice.model_validate, dataset.warnings), *doubts]
    return spec.model_copy(update={"mapping": mapping, "strategy": strategy}), warnings


def check_strategy(strategy: Strategy, task: Task | None) -> None:
    kind = kind_of(task)
    if strategy not in kind.strategies:
        suited = " and ".join(each.plural for each in KINDS.values() if strategy in each.strategies)
        raise InputError(
            "wrong_task",
            f"`{strategy}` is for {suited}, and these labels are {kind.plural}. Use `repair`.",
        )


def check_models(scope: Scope, names: list[str]) -> None:
    allowed = scope.settings.allowed_models
    for name in names:
        if name not in allowed and not scope.operator:
            raise ForbiddenError(
                "model_not_allowed",
                f"The model {name!r} is not in this server's LABELSIEVE_ALLOWED_MODELS. "
                f"Choose one of: {', '.join(allowed)}.",
            )


def mapping_like(
    main: Mapping, other: Record, text: list[str] | None = None, label: str | None = None
) -> Mapping:
    """Reads another dataset by `text` and `label`, else by the same column names where it has
    them, and guesses the rest."""
    asked = Mapping(
        text=text or (main.text if set(main.text or ()) <= set(other.columns) else None),
        label=label or (main.label if main.label in other.columns else None),
        task=main.task,
    )
    try:
        mapping, _ = files.resolve_mapping(profile_of(other), asked)
    except InputError as error:
        raise InputError(error.code, f"In {other.name}: {error.message}") from error
    check_same_shape(main, mapping.text, other)
    return mapping


def check_same_shape(main: Mapping, text: list[str] | None, other: Record) -> None:
    if len(text or ()) != len(main.text or ()):
        raise InputError(
            "mismatched_dataset",
            f"{other.name} must have the same number of text columns as the job's dataset. "
            f"Name them {' and '.join(map(repr, main.text or ()))}.",
        )


def _resolve_mapping(dataset: Record, spec: JobSpec) -> tuple[Mapping, list[Notice]]:
    name, needed = spec.method.name, spec.method.only_task
    mapping, doubts = files.resolve_mapping(profile_of(dataset), spec.mapping)
    if needed is None or needed == mapping.task:
        return mapping, doubts
    raise InputError(
        "wrong_task",
        f"`{name}` is for {kind_of(needed).plural}, and {mapping.label!r} is read as "
        f"{kind_of(mapping.task).plural}. Use `auto`, or set the task to `{needed}`.",
    )


def _check_labels_differ(connection: Connection, dataset: Record, mapping: Mapping) -> None:
    """Refuses a column with one label in it now, as the job would once its turn came."""
    position = dataset.columns.index(mapping.label)
    sample = profile_of(dataset).columns[position]
    # Mined pairs all have one class, and can be checked.
    if sample.distinct > 1 or sample.filled < MIN_USABLE_ROWS or len(mapping.text or ()) != 1:
        return
    if mapping.task in sample.no_label:  # Its one value may mean no label, as the job will say.
        return
    query = select(dataset_rows.c.cells).where(dataset_rows.c.dataset_id == dataset.id)
    names: dict[str, str] = {}
    with connection.execute(query, execution_options={"yield_per": 5000}) as rows:
        for (cells,) in rows:
            if name := content_of(cells[position]):
                names.setdefault(files.label_key(name), name)
            if len(names) > 1:
                return
    assert mapping.task is not None
    labels = np.full(MIN_USABLE_ROWS, sample.numbers.low if sample.numbers else 0.0)
    alike = Examples(mapping.task, [("",)] * len(labels), labels, tuple(names.values()))
    files.check_labels(alike, mapping)


def _check_other_sources(
    connection: Connection, scope: Scope, spec: JobSpec, mapping: Mapping
) -> None:
    if not spec.method.takes_other_datasets and (spec.other_datasets or spec.pretrain_job_id):
        raise InputError(
            "unused_option",
            f"`{spec.method.name}` checks one dataset by itself, and takes no validation, joint or "
            "pretraining data. Leave it out, or choose another method.",
        )
    for dataset_id in spec.other_datasets.values():
        mapping_like(mapping, find_dataset(connection, scope, dataset_id))
    if spec.pretrain_job_id is not None:
        earlier = find_succeeded_job(connection, scope, spec.pretrain_job_id)
        if earlier.kind != "clean" or not METHODS[earlier.spec["method"]["name"]].fine_tunes:
            raise InputError(
                "no_fine_tuned_model",
                f"Job {earlier.id} has no fine-tuned model to start from. Name a job that ran "
                "another method than `auto`.",
            )
