"""The label column that decisions are about, and the labels that it can be given."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
from sqlalchemy import Connection, func, select

from labelsieve import files
from labelsieve.arrays import Floats
from labelsieve.db.tables import findings, jobs
from labelsieve.errors import InputError
from labelsieve.files.mapping.labels import column_type
from labelsieve.labels import LabelKind, kind_of
from labelsieve.labels.kind import Bounds
from labelsieve.schemas.tables import Mapping
from labelsieve.services.access.records import Record
from labelsieve.services.datasets import choices, datasets
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review.decision_log import decided_columns

_MOST_CACHED = 256


@dataclass(frozen=True)
class ReviewedColumn:
    """A label column, as the newest job on it read it."""

    mapping: Mapping
    job_id: str | None = None
    """A job that has read the labels, if one has ended."""
    class_names: tuple[str, ...] = ()
    bounds: Bounds | None = None
    """The scale of the earlier rows, if the job checked these against them."""

    @classmethod
    def of_job(cls, job: Record) -> Self:
        mapping = Mapping.model_validate(job.spec["mapping"])
        if not job.summary:
            return cls(mapping)
        scale = (job.summary.get("reference") or {}).get("scale")
        bounds = (scale[0], scale[1]) if scale else None
        return cls(mapping, job.id, (*job.summary["class_names"],), bounds)

    @property
    def name(self) -> str:
        return str(self.mapping.label)


@dataclass(frozen=True)
class AllowedLabels:
    """A column's classes, or its scale."""

    kind: LabelKind
    bounds: Bounds | None

    @property
    def tolerance(self) -> float:
        return self.kind.tolerance(np.array(self.bounds or (0.0,)))


# A dataset never changes, and reading all its labels for each decision would be too slow.
_allowed: dict[tuple[str, str], AllowedLabels] = {}


def reviewed_column(connection: Connection, dataset: Record, column: str | None) -> ReviewedColumn:
    """With no `column`: that of the newest job, else the one that was chosen, else the guess."""
    query = select(jobs.c.id, jobs.c.spec, jobs.c.summary).where(
        jobs.c.dataset_id == dataset.id,
        jobs.c.kind.in_(("clean", "refine")),
        jobs.c.state.not_in(("failed", "cancelled")),
    )
    candidates = list(
        map(ReviewedColumn.of_job, connection.execute(query.order_by(jobs.c.id.desc())))
    )
    if candidates := [each for each in candidates if each.name == (column or candidates[0].name)]:
        # A job that has not ended has read no labels yet, but an earlier one may have.
        task = candidates[0].mapping.task
        return next((s for s in candidates if s.job_id and s.mapping.task == task), candidates[0])
    chosen, asked = choices.of(connection, dataset).spec, Mapping(label=column)
    if chosen is not None and column in (None, chosen.mapping.label):
        asked = chosen.mapping
    elif chosen is not None and column not in (chosen.mapping.text or ()):
        asked = Mapping(text=chosen.mapping.text, label=column)
    if asked.label not in (None, *dataset.columns) and not asked.votes:
        # It may be the column that a crowd's file gains.
        with suppress(InputError):
            guess, _ = files.resolve_mapping(datasets.profile_of(dataset), Mapping())
            asked = guess if guess.label == column else asked
    try:
        return ReviewedColumn(files.resolve_mapping(datasets.profile_of(dataset), asked)[0])
    except InputError:
        if column is None and (decided := decided_columns(connection, dataset.id)):
            return reviewed_column(connection, dataset, decided[0])
        raise


def allowed_labels(scope: Scope, dataset: Record, column: ReviewedColumn) -> AllowedLabels:
    """Before a job has ended this reads the file, so call it outside any transaction."""
    if column.class_names or column.bounds:
        return AllowedLabels(kind_of(column.mapping.task, column.class_names), column.bounds)
    key = (dataset.id, column.job_id or column.mapping.model_dump_json())
    if (allowed := _allowed.get(key)) is None:
        # A crowd's findings have its medians, which may stop short of the ends of its scale.
        if column.job_id and not column.mapping.is_crowd:
            kind, numbers = kind_of(column.mapping.task), _from_findings(scope, column.job_id)
        else:
            kind, numbers = _from_file(scope, dataset, column.mapping)
        if len(_allowed) >= _MOST_CACHED:
            _allowed.clear()
        allowed = _allowed[key] = AllowedLabels(kind, kind.bounds(numbers))
    return allowed


def _from_findings(scope: Scope, job_id: str) -> Floats:
    given = findings.c.given
    query = select(given, func.count()).where(findings.c.job_id == job_id, given.is_not(None))
    with scope.db.read() as connection:
        counts = dict(connection.execute(query.group_by(given)).all())
    return np.repeat(np.fromiter(counts, float), np.fromiter(counts.values(), int))


def _from_file(scope: Scope, dataset: Record, mapping: Mapping) -> tuple[LabelKind, Floats]:
    """Unlike a job, this does not mind a file that has too few rows or classes to check."""
    with datasets.opened(scope.backend, dataset) as table:
        if mapping.votes:  # Its labels are in several columns, or several in a cell.
            examples = files.read_examples(table, mapping, scope.settings).examples
            return examples.kind, examples.ratings.labels if examples.ratings else examples.labels
        names = [name for name in (mapping.label, mapping.verified) if name is not None]
        labels, *verified = (column_type(mapping.task)(table, n, scope.settings) for n in names)
        for row, cells in enumerate(table.cells()):
            for each in (labels, *verified):
                each.add(cells[each.index], row)
    classes = labels.classes(next(iter(verified), None), len(mapping.text or ()) == 2, [])
    kind = kind_of(mapping.task, classes)
    return kind, labels.numbered(kind, [], keep_unknown=False)
