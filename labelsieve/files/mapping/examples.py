"""Reads the columns that a mapping names into the arrays that methods take."""

from array import array
from dataclasses import dataclass, replace

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.errors import InputError
from labelsieve.files.cells import listed, rows_have
from labelsieve.files.mapping.columns import NameColumn, NumberColumn, text_in
from labelsieve.files.mapping.crowds import sample_of_labels
from labelsieve.files.mapping.labels import column_type
from labelsieve.files.mapping.labels.base import LabelCollector
from labelsieve.files.mapping.opinions import OpinionColumn
from labelsieve.files.mapping.splits import held_out_rows, usable_split
from labelsieve.files.mapping.votes import Items, VoteCollector, majority
from labelsieve.files.table import Table
from labelsieve.labels import LabelSets, kind_of
from labelsieve.labels.classes import label_key
from labelsieve.schemas.common import Notice
from labelsieve.schemas.examples import MIN_USABLE_ROWS, Examples, Texts
from labelsieve.schemas.tables import Mapping
from labelsieve.settings import Limits

Collector = LabelCollector | NumberColumn | NameColumn | OpinionColumn


@dataclass(frozen=True)
class LabelledRows:
    examples: Examples
    rows: Ints
    """Each example's data row, counting from 0. For a crowd's item, the first that has text."""
    gold: Floats | None
    """The true labels, kept apart so that no method can see them. A class that no row is given
    has a number past the end of `examples.classes`."""
    warnings: list[Notice]


def read_texts(table: Table, columns: list[str]) -> tuple[Ints, Texts]:
    """The rows that have text, and their texts."""
    return _read(table, columns, [])


def read_examples(
    table: Table,
    mapping: Mapping,
    limits: Limits,
    *,
    like: Examples | None = None,
    new_rows: bool = False,
) -> LabelledRows:
    """Takes a resolved mapping. With `like`, classes are numbered as they are there, and the
    file may be small or uniform. Its other classes count as empty. Those of `new_rows` follow
    behind, and their split holds however few rows it leaves for training."""
    if not (mapping.text and mapping.label and mapping.task):
        raise ValueError("The mapping must be resolved first.")
    if like is not None:
        _check_alike(mapping, like)
    warnings: list[Notice] = []
    found = _Columns(table, mapping, limits)
    items = Items(table, mapping) if mapping.item else None
    warnings += items.check() if items else []
    keep = items.have_text if items else None
    rows, texts = _read(table, mapping.text, found.collectors, found.votes, keep)
    read = found.by_row(rows, texts, like, new_rows, warnings)
    if found.votes is not None:
        first_rows = items.first_rows if items else np.arange(table.row_count)
        read = _by_item(read, found.votes, first_rows)
    examples = read.examples
    if found.split and examples.held_out is not None and not new_rows:
        held_out = usable_split(examples.held_out, examples.labels, found.split, warnings)
        examples = replace(examples, held_out=held_out)
    if like is None:
        warnings += check_labels(examples, mapping)
    elif not (new_rows or examples.labelled.any()):
        raise InputError(
            "too_few_rows",
            "No row of this file has both a text and a label that the main dataset uses. "
            "Check that the two spell their labels alike.",
        )
    warnings += _gap_warnings(examples, table.row_count - len(rows), like is None or new_rows)
    return replace(read, examples=examples)


class _Columns:
    """What collects each role's cells."""

    def __init__(self, table: Table, mapping: Mapping, limits: Limits) -> None:
        self._mapping, self._type = mapping, column_type(mapping.task)
        label = sample_of_labels(table.profile, mapping).name if mapping.votes else mapping.label
        named = {"label": label, "verified": mapping.verified, "gold": mapping.gold}
        self._labels = {
            role: self._type(table, name, limits) for role, name in named.items() if name
        }
        self.votes = (
            VoteCollector(table, mapping, self._labels["label"]) if mapping.is_crowd else None
        )
        self._opinions = [
            OpinionColumn(table, self._type(table, name, limits)) for name in mapping.opinions or []
        ]
        self._predictions = [NumberColumn(table, name) for name in mapping.predictions or []]
        self._confidence = NumberColumn(table, mapping.confidence) if mapping.confidence else None
        rater = None if mapping.is_crowd else mapping.rater
        self._group, self._rater, self.split = (
            NameColumn(table, name) if name else None
            for name in (mapping.group, rater, mapping.split_column)
        )
        labels = list(self._labels.values())[mapping.is_crowd :]
        others: list[Collector | None] = [self._confidence, self._group, self._rater, self.split]
        self.collectors: list[Collector] = [*labels, *self._opinions, *self._predictions]
        self.collectors += filter(None, others)

    def by_row(
        self,
        rows: Ints,
        texts: Texts,
        like: Examples | None,
        new_rows: bool,
        warnings: list[Notice],
    ) -> LabelledRows:
        """A crowd's `labels` have an entry for each vote, until `_by_item` sums them up."""
        mapping, labels = self._mapping, self._labels
        assert mapping.task is not None
        for role, column in labels.items():
            cells = len(rows) if self.votes is None else len(self.votes)
            warnings += column.marker_warnings(cells, required=role == "label")
        if like is None:
            paired = len(mapping.text or []) == 2
            classes = labels["label"].classes(labels.get("verified"), paired, warnings)
        else:
            own = labels["label"].classes(None, False, warnings) if new_rows else ()
            known = set(map(label_key, like.classes))
            classes = (*like.classes, *(name for name in own if label_key(name) not in known))
        sets = LabelSets() if like is None else like.label_sets
        kind = kind_of(mapping.task, classes, sets)
        values = {
            role: column.numbered(kind, warnings, keep_unknown=role == "gold")
            for role, column in labels.items()
        }
        opinions = [column.numbered(kind, rows, warnings) for column in self._opinions]
        examples = Examples(
            task=mapping.task,
            texts=texts,
            labels=values["label"],
            classes=classes,
            verified=values.get("verified"),
            confidence=self._confidence.values(warnings, "Confidence must be a number.")
            if self._confidence
            else None,
            groups=self._group.groups() if self._group else None,
            raters=self._rater.numbers() if self._rater else None,
            rater_names=self._rater.names() if self._rater else (),
            predictions=self._type.predictions(self._predictions, classes, rows)
            if self._predictions
            else None,
            opinions=np.column_stack(opinions) if opinions else None,
            opinion_names=tuple(mapping.opinions or ()),
            held_out=held_out_rows(self.split) if self.split else None,
            label_sets=sets,
        )
        return LabelledRows(examples, rows, values.get("gold"), warnings)


def _by_item(read: LabelledRows, votes: VoteCollector, first_rows: Ints) -> LabelledRows:
    """Where an item's rows differ, their labels go by majority, their confidence is the median,
    and one held-out row holds the item out. All else is its first row's."""
    each = read.examples
    rows, items = np.unique(first_rows[read.rows], return_inverse=True)
    amounts = not each.classes

    def summed(values: Floats | None, amounts: bool = amounts) -> Floats | None:
        return None if values is None else majority(items, values, len(rows), amounts)

    item_of_row = np.searchsorted(rows, first_rows)
    ratings, names, trusted = votes.ratings(each.labels, item_of_row, read.warnings)
    verified = summed(each.verified)
    if trusted.any():
        marked = majority(ratings.items[trusted], ratings.labels[trusted], len(rows), amounts)
        verified = marked if verified is None else np.where(np.isnan(verified), marked, verified)
    firsts = replace(each, labels=np.zeros(len(each))).take(np.searchsorted(read.rows, rows))
    examples = replace(
        firsts,
        labels=majority(ratings.items, ratings.labels, len(rows), amounts),
        ratings=ratings,
        rater_names=names,
        verified=verified,
        confidence=summed(each.confidence, amounts=True),
        opinions=None
        if each.opinions is None
        else np.column_stack([majority(items, c, len(rows), amounts) for c in each.opinions.T]),
        held_out=None if each.held_out is None else np.bincount(items, each.held_out) > 0,
    )
    return LabelledRows(examples, rows, summed(read.gold), read.warnings)


def check_labels(examples: Examples, mapping: Mapping) -> list[Notice]:
    """Refuses labels that cannot be checked at all, and warns of odd ones."""
    usable = int(examples.labelled.sum())
    if usable < MIN_USABLE_ROWS:
        have = rows_have(usable)
        raise InputError(
            "too_few_rows",
            f"Only {have.replace('row', 'item') if mapping.is_crowd else have} both a text in "
            f"{listed(mapping.text or [])} and a label in "
            f"{listed(mapping.votes or [mapping.label or ''], 5)}. That is too few: at least "
            f"{MIN_USABLE_ROWS} are needed, unless they are checked against an earlier job.",
        )
    return column_type(examples.task).check(examples, mapping)


def _gap_warnings(examples: Examples, without_text: int, suggests: bool) -> list[Notice]:
    warnings = []
    if count := int((~examples.labelled).sum()):
        fate = "are kept, never flagged, and get a suggestion" if suggests else "are not used"
        message = f"{rows_have(count)} an empty label. Such rows {fate}."
        warnings.append(Notice(code="empty_labels", message=message))
    if count := without_text:
        fate = "are kept and never flagged" if suggests else "are not used"
        message = f"{rows_have(count)} an empty text. Such rows {fate}."
        warnings.append(Notice(code="empty_texts", message=message))
    return warnings


def _read(
    table: Table,
    columns: list[str],
    collectors: list[Collector],
    votes: VoteCollector | None = None,
    keep: Bools | None = None,
) -> tuple[Ints, Texts]:
    """Reads the rows that have text, and those of `keep` even if they have none."""
    indexes = [table.index(name) for name in columns]
    rows, texts = array("q"), []
    for row, record in enumerate(table.reader.records()):
        cells = table.cells_of(record)
        text = text_in(cells, indexes)
        if text or (keep is not None and keep[row]):
            rows.append(row)
            texts.append(text or ())
            for collector in collectors:
                collector.add(cells[collector.index], row)
            if votes is not None:
                votes.add(record, cells, row)
    return np.array(rows, dtype=np.int64), texts


def _check_alike(mapping: Mapping, like: Examples) -> None:
    def shape(task: str | None, texts: int) -> str:
        rows = {1: "single texts", 2: "pairs"}.get(texts, f"rows of {texts} texts")
        return f"{rows} with a {kind_of(task).noun} each"

    own, wanted = shape(mapping.task, len(mapping.text or [])), shape(like.task, len(like.texts[0]))
    if own != wanted:
        raise InputError(
            "datasets_differ",
            f"This file has {own}, but the main dataset has {wanted}. Use a file of the same kind.",
        )
