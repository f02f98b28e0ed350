"""Reads the columns that a mapping names into the arrays that methods take."""

from array import array
from dataclasses import dataclass

import numpy as np

from labelsieve.arrays import Floats, Ints
from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, content_of, printable
from labelsieve.files.mapping.columns import ClassColumn, NameColumn, NumberColumn, order_by_class
from labelsieve.files.mapping.validation import check_labels, gap_warnings
from labelsieve.files.table import Table
from labelsieve.labels.classes import opposite
from labelsieve.schemas.common import Notice
from labelsieve.schemas.examples import Examples, Texts
from labelsieve.schemas.tables import Mapping
from labelsieve.settings import Limits

Collector = ClassColumn | NumberColumn | NameColumn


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
    kind = ClassColumn if mapping.task == "class" else NumberColumn
    named = {"label": mapping.label, "verified": mapping.verified, "gold": mapping.gold}
    labels: dict[str, ClassColumn | NumberColumn] = {
        role: kind(table, name, limits) for role, name in named.items() if name
    }
    confidence = NumberColumn(table, mapping.confidence, limits) if mapping.confidence else None
    predictions = [NumberColumn(table, name, limits) for name in mapping.predictions or []]
    group = NameColumn(table, mapping.group) if mapping.group else None
    rater = NameColumn(table, mapping.rater) if mapping.rater else None
    others: list[Collector | None] = [confidence, group, rater]
    collectors: list[Collector] = [*labels.values(), *predictions, *filter(None, others)]
    rows, texts = _read(table, mapping.text, collectors)

    warnings: list[Notice] = []
    classes = _classes(labels, len(mapping.text) == 2, warnings) if like is None else like.classes
    values = {
        role: column.indexes(classes, warnings, keep_unknown=role == "gold")
        if isinstance(column, ClassColumn)
        else column.values(warnings, "Mend them, or set `task` to class.")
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
        predictions=order_by_class(predictions, classes, rows) if predictions else None,
    )
    if like is None:
        warnings += check_labels(examples, mapping)
    elif not examples.labelled.any():
        raise InputError(
            "too_few_rows",
            "No row of this file has both a text and a label that the main dataset uses. "
            "Check that the two spell their labels alike.",
        )
    warnings += gap_warnings(examples, table.row_count, suggests=like is None)
    return LabelledRows(examples, rows, values.get("gold"), warnings)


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


def _classes(
    labels: dict[str, ClassColumn | NumberColumn], paired: bool, warnings: list[Notice]
) -> tuple[str, ...]:
    given, verified = labels["label"], labels.get("verified")
    if not isinstance(given, ClassColumn):
        return ()
    names = given.names(warnings)
    if paired and len(names) == 1:
        # Checked rows may already have a word for pairs that do not match.
        others = verified.unknown(names) if isinstance(verified, ClassColumn) else []
        return names[0], others[0] if len(others) == 1 else opposite(names[0])
    return tuple(names)


def _check_alike(mapping: Mapping, like: Examples) -> None:
    def kind(task: str | None, paired: bool) -> str:
        return f"{'pairs' if paired else 'single texts'} with a {task} each"

    own, wanted = kind(mapping.task, len(mapping.text or []) == 2), kind(like.task, like.paired)
    if own != wanted:
        raise InputError(
            "datasets_differ",
            f"This file has {own}, but the main dataset has {wanted}. Use a file of the same kind.",
        )
