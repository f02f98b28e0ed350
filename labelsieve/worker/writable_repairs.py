"""A repair is written as the file writes its other labels, which a few new rows may not show."""

import numpy as np

from labelsieve import files
from labelsieve.arrays import Bools, Floats
from labelsieve.files.mapping.labels import column_type
from labelsieve.files.mapping.labels.base import filled_cells
from labelsieve.files.numbers import number_in
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.tables import Mapping


def writable(
    table: files.Table, mapping: Mapping, examples: Examples, suggested: Floats, tolerance: float
) -> Bools:
    """Whether each of `suggested` would come out as it is meant. `tolerance` is for scores."""
    kind, column = examples.kind, table.index(mapping.label or "")
    if not examples.classes:  # Scores are rounded as the file's own are.
        style = column_type(mapping.task).style(table, column, rounds=True)
        decimal = table.profile.columns[column].decimal
        written = [number_in(style.cell(s, exact=False), decimal) for s in suggested.tolist()]
        return np.asarray(np.abs(np.array(written, float) - suggested) <= tolerance / 2)
    given, wanted = kind.targets(np.unique(examples.labels)), kind.targets(suggested)
    can = np.ones(len(suggested), bool)
    # Ids and twin columns are known only for the classes that the file has.
    if files.twins_of(table.profile, mapping) or table.derived or table.reader.layout.class_names:
        can &= ~wanted[:, ~given.any(axis=0)].any(axis=1)
    # Only a cell with several classes shows what joins them.
    if given.sum(axis=1).max() < 2 and isinstance(next(filled_cells(table, column), ""), str):
        can &= wanted.sum(axis=1) < 2
    return can
