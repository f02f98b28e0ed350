"""Reads the columns that a mapping names into the arrays that methods take."""

from array import array
from dataclasses import dataclass

import numpy as np

from labelsieve.arrays import Floats, Ints
from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, content_of, listed, printable, quoted, rows_have
from labelsieve.files.mapping.columns import NameColumn, NumberColumn
from labelsieve.files.mapping.labels import column_type
from labelsieve.files.mapping.labels.base import LabelColumn
from labelsieve.files.table import Table
from labelsieve.schemas.common import Notice
from labelsieve.schemas.examples import MIN_USABLE_ROWS, Examples, Texts
from labelsieve.schemas.tables import Mapping
from labelsieve.settings import Limits

Collector = LabelColumn | NumberColumn | NameColumn


@dataclass(frozen=True)
class LabelledRows:
    examples: Examples
    rows: Ints
    """Each example's data row, counting from 0."""
    gold: Floats | None
    """The true labels, kept apart so that no method can see them. A class that no row is given
    has a number past the end of `examples.classes`."""
    warnings: list[Notice]


def read_texts(table: Table, columns: list[str]) -> tuple[Ints, Texts]:
    """The rows that have text, and their texts."""
    return _read(table, columns, [])


def read_examples(
    table: Table, mapping: Mapping, limits: Limits, *, like: Examples | None = None
) -> LabelledRows:
    """Takes a resolved mapping. With `like`, classes are numbered as they are there, and the
    file may be small or uniform."""
    if not (mapping.text and mapping.label and mapping.task):
        raise ValueError("The mapping must be resolved first.")
    if like is not None:
        _check_alike(mapping, like)
    label_column = column_type(mapping.task)
    named = {"label": mapping.label, "verified": mapping.verified, "gold": mapping.gold}
    labels = {role: label_column(table, name, limits) for role, name in named.items() if name}
    confidence = NumberColumn(table, mapping.confidence) if mapping.confidence else None
    predictions = [NumberColumn(table, name) for name in mapping.predictions or []]
    group = NameColumn(table, mapping.group) if mapping.group else None
    rater = NameColumn(table, mapping.rater) if mapping.rater else None
    others: list[Collector | None] = [confidence, group, rater]
    collectors: list[Collector] = [*labels.values(), *predictions, *filter(None, others)]
    rows, texts = _read(table, mapping.text, collectors)

    warnings: list[Notice] = []
    for role, column in labels.items():
        warnings += column.marker_warnings(len(rows), required=role == "label")
    if like is None:
        classes = labels["label"].classes(labels.get("verified"), len(mapping.text) == 2, warnings)
    else:
        classes = like.classes
    values = {
        role: column.numbers(classes, warnings, keep_unknown=role == "gold")
        for role, column in labels.items()
    }
    examples = Examples(
        task=mapping.task,
        texts=texts,
        labels=values["label"],
        classes=classes,
        verified=values.get("verified"),
        confidence=confidence.values(warnings, "Confidence must be a number.")
        if confidence
        else None,
        groups=group.groups() if group else None,
        raters=rater.numbers() if rater else None,
        rater_names=rater.names() if rater else (),
        predictions=label_column.predictions(predictions, classes, rows) if predictions else None,
    )
    if like is None:
        warnings += check_labels(examples, mapping)
    elif not examples.labelled.any():
        raise InputError(
            "too_few_rows",
            "No row of this file has both a text and a label that the main dataset uses. "
            "Check that the two spell their labels alike.",
        )
    warnings += _gap_warnings(examples, table.row_count, suggests=like is None)
    return LabelledRows(examples, rows, values.get("gold"), warnings)


def check_labels(examples: Examples, mapping: Mapping) -> list[Notice]:
    """Refuses labels that cannot be checked at all, and warns of odd ones."""
    usable = int(examples.labelled.sum())
    column = quoted(mapping.label or "")
    if usable < MIN_USABLE_ROWS:
        raise InputError(
            "too_few_rows",
            f"Only {rows_have(usable)} both a text in {listed(mapping.text or [])} and a "
            f"label in {column}. That is too few: at least {MIN_USABLE_ROWS} are needed.",
        )
    return column_type(examples.task).check(examples, mapping)


def _gap_warnings(examples: Examples, row_count: int, suggests: bool) -> list[Notice]:
    warnings = []
    if count := int((~examples.labelled).sum()):
        fate = "are kept, never flagged, and get a suggestion" if suggests else "are not used"
        message = f"{rows_have(count)} an empty label. Such rows {fate}."
        warnings.append(Notice(code="empty_labels", message=message))
    if count := row_count - len(examples):
        fate = "are kept and never flagged" if suggests else "are not used"
        message = f"{rows_have(count)} an empty text. Such rows {fate}."
        warnings.append(Notice(code="empty_texts", message=message))
    return warnings


def _read(table: Table, columns: list[str], collectors: list[Collector]) -> tuple[Ints, Texts]:
    indexes = [table.index(name) for name in columns]
    rows, texts = array("q"), []
    for row, cells in enumerate(table.cells()):
        text = tuple([_text(cells[index]) for index in indexes])
        if all(text):
            rows.append(row)
            texts.append(text)
            for collector in collectors:
                collector.add(cells[collector.index], row)
    return np.array(rows, dtype=np.int64), texts


def _text(cell: Cell) -> str:
    if isinstance(cell, list) and all(isinstance(token, str) for token in cell):
        cell = " ".join(cell)
    text = printable(content_of(cell))
    # The program that saved a file must not change what a model sees.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def _check_alike(mapping: Mapping, like: Examples) -> None:
    def shape(task: str | None, paired: bool) -> str:
        return f"{'pairs' if paired else 'single texts'} with a {task} each"

    own, wanted = shape(mapping.task, len(mapping.text or []) == 2), shape(like.task, like.paired)
    if own != wanted:
        raise InputError(
            "datasets_differ",
            f"This file has {own}, but the main dataset has {wanted}. Use a file of the same kind.",
        )
