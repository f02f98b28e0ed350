"""Checks a job spec against its datasets, and fills in what it leaves out."""

import numpy as np
from sqlalchemy import Connection, func, select

from labelsieve import files
from labelsieve.db.tables import dataset_rows, jobs
from labelsieve.errors import ForbiddenError, InputError
from labelsieve.files.cells import content_of
from labelsieve.labels import KINDS, kind_of
from labelsieve.schemas.common import Notice, Strategy
from labelsieve.schemas.examples import MIN_USABLE_ROWS, Examples
from labelsieve.schemas.methods import METHODS, named_models
from labelsieve.schemas.opinions import JudgeOffer, JudgeOptions
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Mapping
from labelsieve.sentences.figures import count
from labelsieve.services.access.records import Record, find_dataset, find_succeeded_job
from labelsieve.services.datasets.datasets import profile_of
from labelsieve.services.jobs import judging, references
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review.decision_log import current_on_column


def resolve(connection: Connection, scope: Scope, spec: JobSpec) -> tuple[JobSpec, list[Notice]]:
    dataset = find_dataset(connection, scope, spec.dataset_id)
    spec = references.inherit(connection, scope, spec, dataset)
    mapping, doubts = _resolve_mapping(dataset, spec)
    if decided := _decided_ratings(connection, dataset, mapping):
        if not spec.mapping.is_crowd:  # A guess must not change what a person's decisions mean.
            pinned = spec.mapping.model_copy(update={"label": mapping.label})
            mapping, doubts = _resolve_mapping(dataset, spec.model_copy(update={"mapping": pinned}))
        else:
            message = (
                f"This column has {count(decided, 'decision')}, and an earlier job read it rating "
                "by rating. One on an item's first row now counts for the whole item. One on a "
                "later row holds for that rating alone, which a `consensus` export leaves out."
            )
            doubts.append(Notice(code="decisions_on_ratings", message=message))
    if spec.reference_job_id is None:
        _check_labels_differ(connection, dataset, mapping)
    resolved = spec.model_copy(update={"mapping": mapping})
    references.check_mapping(connection, scope, resolved)
    check_strategy(resolved.export_strategy, mapping)
    # The client of 0.1.0 cannot read `consensus`, so it is sent only to those who name a crowd.
    if spec.mapping.is_crowd or not mapping.is_crowd:
        resolved = resolved.model_copy(update={"strategy": resolved.export_strategy})
    judging.check_spec(scope.settings, resolved)
    _check_test_set(connection, scope, resolved, dataset)
    _check_predictions(connection, scope, resolved, dataset)
    _check_embeddings(connection, scope, resolved, dataset)
    check_models(scope, named_models(spec.method))
    _check_other_sources(connection, scope, spec, mapping)
    warnings = [*map(Notice.model_validate, dataset.warnings), *doubts]
    if spec.guidelines and not spec.judge:
        message = "The guidelines were not used: only a judge reads them. Set `judge` to ask one."
        warnings.append(Notice(code="guidelines_unused", message=message))
    return resolved, warnings


def strategies_for(mapping: Mapping) -> tuple[str, ...]:
    """The default first."""
    others = tuple(each for each in kind_of(mapping.task).strategies if each != "consensus")
    return ("consensus", *others) if mapping.is_crowd else others


def check_strategy(strategy: Strategy, mapping: Mapping) -> None:
    kind = kind_of(mapping.task)
    if strategy == "consensus" and not mapping.is_crowd:
        raise InputError(
            "not_a_crowd",
            "`consensus` is for a crowd, and this file is read as one label a row. Name `item` "
            "and `rater`, or `votes`, or use `repair`.",
        )
    if strategy not in strategies_for(mapping):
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


def judge_offer(scope: Scope, spec: JobSpec) -> JudgeOffer:
    """Refuses a spec that a job would refuse, so that no cost is quoted for it."""
    asking = spec.model_copy(update={"judge": spec.judge or JudgeOptions(budget=1)})
    with scope.db.read() as connection:
        resolved, _ = resolve(connection, scope, asking)
    offer = judging.offer(scope, resolved)
    assert offer is not None
    return offer


def mapping_for_part(main: Mapping, part: str, other: Record) -> Mapping:
    """How one of a spec's `other_datasets` is read."""
    if part == "predictions":
        return Mapping(predictions=other.columns)
    if part == "embeddings":
        return Mapping()
    try:
        return mapping_like(main, other)
    except InputError as error:
        if part != "held_out" or error.code != "no_label_column":
            raise
    # A test set whose labels are withheld can still leak.
    same_names = main.text if set(main.text or ()) <= set(other.columns) else None
    text, _ = files.resolve_text(profile_of(other), Mapping(text=same_names))
    check_same_shape(main, text, other)
    return Mapping(text=text)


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
    if main.is_crowd and label is None:
        crowd = {"item": main.item, "rater": main.rater, "votes": main.votes}
        if {main.item, main.rater, *(main.votes or ())} - {None} <= set(other.columns):
            asked = asked.model_copy(update=crowd)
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
    if spec.method.fine_tunes and mapping.is_crowd:
        if spec.mapping.is_crowd or mapping.votes:
            raise InputError(
                "unused_option",
                f"`{name}` takes one label a row, and this file is read as a crowd's. Use `auto`, "
                "or name one column as the `label`, with no `item` or `votes`.",
            )
        # The crowd was only a guess, and its file can be checked rating by rating.
        asked = spec.mapping.model_copy(update={"label": mapping.label})
        mapping, doubts = files.resolve_mapping(profile_of(dataset), asked)
    if kind_of(mapping.task).has_parts and spec.method.fine_tunes_on("cpu"):
        raise InputError(
            "wrong_task",
            f"`{name}` fine-tunes here, which it cannot do on multi-label rows, as "
            f"{mapping.label!r} is read. Use `auto`, without `effort: thorough`.",
        )
    if needed is None or needed == mapping.task:
        return mapping, doubts
    raise InputError(
        "wrong_task",
        f"`{name}` is for {kind_of(needed).plural}, and {mapping.label!r} is read as "
        f"{kind_of(mapping.task).plural}. Use `auto`, or set the task to `{needed}`.",
    )


def _decided_ratings(connection: Connection, dataset: Record, mapping: Mapping) -> int:
    """The decisions on a crowd's column, if they may be about single ratings and not items."""
    if mapping.item is None:
        return 0
    query = select(jobs.c.spec).filter_by(dataset_id=dataset.id, kind="clean", state="succeeded")
    earlier = [each["mapping"] for each in connection.scalars(query.order_by(jobs.c.id.desc()))]
    newest = next((each for each in earlier if each["label"] == mapping.label), None)
    if newest is None or newest.get("item"):
        return 0
    decided = select(func.count()).where(current_on_column(dataset.id, mapping.label))
    return connection.execute(decided).scalar_one()


def _check_labels_differ(connection: Connection, dataset: Record, mapping: Mapping) -> None:
    """Refuses a column with one label in it now, as the job would once its turn came."""
    if mapping.is_crowd or kind_of(mapping.task).has_parts:
        return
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


def check_is_other_file(test: Record, dataset: Record) -> None:
    if test.sha256 == dataset.sha256:
        raise InputError(
            "test_is_training_data",
            f"{test.name} is the job's own file. Name a test set with other rows, or none.",
        )


def _check_test_set(connection: Connection, scope: Scope, spec: JobSpec, dataset: Record) -> None:
    if spec.test_dataset_id is None:
        return
    if spec.method.fine_tunes:
        raise InputError(
            "unused_option",
            f"`{spec.method.name}` does not check a test set. Use `auto`, or give the test set "
            "to a verdict.",
        )
    if spec.has_predictions:
        raise InputError(
            "unused_option",
            "A separate test set cannot be checked with your own `predictions`. Put its rows in "
            "the same file, and name the column that marks them as `split`.",
        )
    check_is_other_file(find_dataset(connection, scope, spec.test_dataset_id), dataset)


def _check_predictions(
    connection: Connection, scope: Scope, spec: JobSpec, dataset: Record
) -> None:
    if spec.predictions_dataset_id is None:
        return
    if spec.method.fine_tunes or spec.mapping.predictions:
        raise InputError(
            "unused_option",
            "Separate predictions are for `auto`, and in place of the `predictions` columns. "
            "Leave one of them out.",
        )
    _check_rows(
        "predictions", find_dataset(connection, scope, spec.predictions_dataset_id), dataset
    )


def _check_embeddings(connection: Connection, scope: Scope, spec: JobSpec, dataset: Record) -> None:
    if spec.embeddings_dataset_id is None:
        return
    if spec.method.fine_tunes_on("cpu") or spec.method.model or spec.test_dataset_id:
        raise InputError(
            "unused_option",
            "Your own embeddings take the place of `auto`'s encoder, so they cannot go with a "
            "`model`, fine-tuning or a separate test set. Leave one of them out.",
        )
    embeddings = find_dataset(connection, scope, spec.embeddings_dataset_id)
    _check_rows("embeddings", embeddings, dataset)
    if len(embeddings.columns) != (texts := len(spec.mapping.text or ())):
        raise InputError(
            "invalid_embeddings",
            f"Each row has {count(texts, 'text')}, and its embeddings are in "
            f"{count(len(embeddings.columns), 'column')}. Give one column of lists for each text, "
            "or an array of rows × texts × width.",
        )


def _check_rows(noun: str, beside: Record, dataset: Record) -> None:
    if beside.rows != dataset.rows:
        raise InputError(
            f"invalid_{noun}",
            f"There are {beside.rows:,} rows of {noun}, and {dataset.rows:,} rows to check. Give "
            "one for each row, in the same order.",
        )


def _check_other_sources(
    connection: Connection, scope: Scope, spec: JobSpec, mapping: Mapping
) -> None:
    trained_on = spec.other_datasets.keys() - {"held_out", "predictions", "embeddings"}
    if not spec.method.takes_other_datasets and (trained_on or spec.pretrain_job_id):
        raise InputError(
            "unused_option",
            f"`{spec.method.name}` checks one dataset by itself, and takes no validation, joint or "
            "pretraining data. Leave it out, or choose another method.",
        )
    for part, dataset_id in spec.other_datasets.items():
        mapping_for_part(mapping, part, find_dataset(connection, scope, dataset_id))
    if spec.pretrain_job_id is not None:
        earlier = find_succeeded_job(connection, scope, spec.pretrain_job_id)
        if earlier.kind != "clean" or not METHODS[earlier.spec["method"]["name"]].fine_tunes:
            raise InputError(
                "no_fine_tuned_model",
                f"Job {earlier.id} has no fine-tuned model to start from. Name a job that ran "
                "another method than `auto`.",
            )
