"""Whether a file's labels can be checked at all, and which rows will be passed over."""

import re

import numpy as np

from labelsieve.arrays import Ints
from labelsieve.errors import InputError
from labelsieve.files.cells import listed, quoted, rows_have
from labelsieve.files.profile import means_no_value
from labelsieve.labels.classes import label_key
from labelsieve.schemas.common import Notice
from labelsieve.schemas.examples import MIN_CLASS_ROWS, MIN_USABLE_ROWS, Examples
from labelsieve.schemas.tables import Mapping

_SUMMARY = re.compile(r"(?i)(grand |sub)?(total|sum|summe|gesamt|average|avg|mean|median) ?:?")
_SUMMARY_ROWS = 3


def check_labels(examples: Examples, mapping: Mapping) -> list[Notice]:
    labels = examples.labels[examples.labelled]
    column = quoted(mapping.label or "")
    if len(labels) < MIN_USABLE_ROWS:
        raise InputError(
            "too_few_rows",
            f"Only {rows_have(len(labels))} both a text in {listed(mapping.text or [])} and a "
            f"label in {column}. That is too few: at least {MIN_USABLE_ROWS} are needed.",
        )
    if examples.task == "score":
        if labels.min() == labels.max():
            raise InputError(
                "constant_scores",
                f"Every score in {column} is the same ({labels[0]:g}), so none can stand out as "
                "wrong. If the scores are in another column, set `label`.",
            )
        return _summary_rows(examples)
    if len(examples.classes) == 1:
        raise InputError(
            "one_class",
            f"Every label in {column} is the same class, {listed(examples.classes)}, so there is "
            "nothing to tell apart. If the labels are in another column, set `label`.",
        )
    counts = np.bincount(labels.astype(np.int64), minlength=len(examples.classes))
    if counts.max() < MIN_CLASS_ROWS:
        raise InputError(
            "too_few_rows",
            f"No class in {column} has {MIN_CLASS_ROWS} rows, so none can be learnt. Set `label` "
            "to another column, or set `task` to score if these are scores.",
        )
    return _odd_classes(examples.classes, counts) + _repeated_header(examples, mapping)


def _summary_rows(examples: Examples) -> list[Notice]:
    found = [text[0] for text in examples.texts[-_SUMMARY_ROWS:] if _SUMMARY.fullmatch(text[0])]
    if not found:
        return []
    message = (
        f"The table ends in {listed(found)}, which is read as a row like any other. If it sums "
        "up the rows above it, delete it."
    )
    return [Notice(code="summary_rows", message=message)]


def _repeated_header(examples: Examples, mapping: Mapping) -> list[Notice]:
    if mapping.label not in examples.classes:
        return []
    rows = np.flatnonzero(examples.labels == examples.classes.index(mapping.label))
    count = sum(list(examples.texts[row]) == mapping.text for row in rows.tolist())
    if not count:
        return []
    message = (
        f"{rows_have(count)} the same cells as the header, as when files are joined, so "
        f"{quoted(mapping.label)} counts as a class. Delete such rows."
    )
    return [Notice(code="repeated_header", message=message)]


def _odd_classes(classes: tuple[str, ...], counts: Ints) -> list[Notice]:
    warnings = []
    if tiny := [classes[n] for n in np.flatnonzero((counts > 0) & (counts < MIN_CLASS_ROWS))]:
        message = (
            f"A class with fewer than {MIN_CLASS_ROWS} rows cannot be learnt, so its rows are "
            f"never flagged: {listed(tiny)}. Check these for typing mistakes."
        )
        warnings.append(Notice(code="tiny_classes", message=message))
    if gaps := list(filter(means_no_value, classes)):
        message = f"These count as classes: {listed(gaps)}. If one means no label, empty its cells."
        warnings.append(Notice(code="placeholder_classes", message=message))
    parts = {name: _parts(name) for name in classes}
    single = {keys[0] for keys in parts.values() if len(keys) == 1}
    if joined := [name for name, keys in parts.items() if keys[1:] and single.issuperset(keys)]:
        message = (
            "These look like several labels in one cell, but each counts as one class: "
            f"{listed(joined, 5)}. To check labels one by one, give each a column of its own."
        )
        warnings.append(Notice(code="several_labels", message=message))
    return warnings


def _parts(name: str) -> list[str]:
    return [label_key(part.strip(" '\"[]")) for part in re.split("[,;|]", name)]


def gap_warnings(examples: Examples, row_count: int, suggests: bool) -> list[Notice]:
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
