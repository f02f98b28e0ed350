"""Reads a user's predictions from a dataset of their own, which has a row for each row."""

from labelsieve import files
from labelsieve.arrays import Floats, Ints
from labelsieve.errors import InputError
from labelsieve.files.cells import listed
from labelsieve.files.mapping.columns import NumberColumn
from labelsieve.files.mapping.labels import column_type
from labelsieve.files.numbers import parse_number
from labelsieve.schemas.common import Notice
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.spec import UNNAMED_COLUMN


def read_predictions(
    table: files.Table, examples: Examples, rows: Ints
) -> tuple[Floats, list[Notice]]:
    """`rows` has each example's data row."""
    columns, wanted = [NumberColumn(table, name) for name in table.columns], set(rows.tolist())
    for row, cells in enumerate(table.cells()):
        if row in wanted:
            for column, cell in zip(columns, cells, strict=True):
                column.add(cell, row)
    notices = []
    if examples.classes and all(name.startswith(UNNAMED_COLUMN) for name in table.columns):
        classes = _sorted(examples.classes)
        if len(columns) != len(classes):
            raise InputError(
                "invalid_predictions",
                f"The predictions need a column for each of the {len(classes)} classes, "
                f"{listed(classes, 10)}, and they have {len(columns)}.",
            )
        for column, name in zip(columns, classes, strict=True):
            column.name = name
        message = (
            f"The predictions' columns were taken for {listed(classes, 10)}, in that order. For "
            "another order, pass a frame whose columns are named after the classes."
        )
        notices.append(Notice(code="predictions_order", message=message))
    return column_type(examples.task).predictions(columns, examples.classes, rows), notices


def _sorted(classes: tuple[str, ...]) -> list[str]:
    """As scikit-learn orders `classes_`."""
    numbers = {name: number for name in classes if (number := parse_number(name)) is not None}
    return (
        sorted(classes, key=numbers.__getitem__)
        if len(numbers) == len(classes)
        else sorted(classes)
    )
