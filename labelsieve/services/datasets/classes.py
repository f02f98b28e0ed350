"""The classes that a job would find in a dataset, so that a person can describe them first."""

from labelsieve import files
from labelsieve.schemas.tables import Mapping
from labelsieve.services.access.records import find_dataset
from labelsieve.services.datasets.datasets import profile_of
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review.columns import ReviewedColumn, allowed_labels, reviewed_column

_WHAT_IS_READ = {"label", "task", "votes"}


def names(scope: Scope, dataset_id: str, asked: Mapping) -> tuple[str, ...]:
    """Empty for scores. Reads the file, unless a job has read these labels."""
    with scope.db.read() as connection:
        dataset = find_dataset(connection, scope, dataset_id)
        mapping, _ = files.resolve_mapping(profile_of(dataset), asked)
        column = reviewed_column(connection, dataset, mapping.label)
    if any(getattr(column.mapping, role) != getattr(mapping, role) for role in _WHAT_IS_READ):
        column = ReviewedColumn(mapping)
    return allowed_labels(scope, dataset, column).kind.class_names
