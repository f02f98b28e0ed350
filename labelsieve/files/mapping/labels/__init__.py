"""How each kind of label is read from a column and written back to it."""

from labelsieve.files.mapping.labels.base import LabelCollector
from labelsieve.files.mapping.labels.classes import ClassColumn
from labelsieve.files.mapping.labels.multilabel import MultiLabelColumn
from labelsieve.files.mapping.labels.scores import ScoreColumn
from labelsieve.labels import kind_of

COLUMNS: dict[str, type[LabelCollector]] = {
    column.kind.task: column for column in (ClassColumn, ScoreColumn, MultiLabelColumn)
}


def column_type(task: str | None) -> type[LabelCollector]:
    return COLUMNS[kind_of(task).task]
