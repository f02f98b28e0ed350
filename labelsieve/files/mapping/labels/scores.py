"""A column of scores: its checks, and how a new score is written into it."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from labelsieve.arrays import Floats, Ints
from labelsieve.errors import InputError
from labelsieve.files.cells import (
    Cell,
    Digits,
    content_of,
    listed,
    quoted,
    text_of,
)
from labelsieve.files.mapping.columns import NumberColumn
from labelsieve.files.mapping.labels.base import (
    CellStyle,
    LabelCollector,
    bad_predictions,
    filled_cells,
    prediction_values,
    refuse_cells,
)
from labelsieve.files.numbers import number_in, reads_as_thousands
from labelsieve.files.table import Table
from labelsieve.labels import LabelKind
from labelsieve.labels.scores import Scores
from labelsieve.schemas.common import Label, Notice
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.tables import Mapping
from labelsieve.settings import Limits

_SUMMARY = re.compile(r"(?i)(grand |sub)?(total|sum|summe|gesamt|average|avg|mean|median) ?:?")
_SUMMARY_ROWS = 3
_FRACTION = re.compile(r"[.,](\d*)\s*%?$")
_SIGNIFICANT_DIGITS = 6
_ANY_PLACES = 300
"""Stands for the places of a score with an exponent, such as 1e-05."""


class ScoreColumn(LabelCollector):
    kind = Scores

    def __init__(self, table: Table, name: str, limits: Limits) -> None:
        super().__init__(table, name, limits)
        self._column = NumberColumn(table, name)

    def collect(self, cell: Cell, row: int) -> None:
        self._column.add(cell, row)

    def numbered(self, kind: LabelKind, warnings: list[Notice], keep_unknown: bool) -> Floats:
        return self._column.values(warnings, "Mend them, or set `task` to class.")

    @staticmethod
    def predictions(columns: list[NumberColumn], classes: Sequence[str], rows: Ints) -> Floats:
        if len(columns) != 1:
            raise bad_predictions("For scores, `predictions` must name one column.")
        values = prediction_values(columns)
        refuse_cells(np.isnan(values), "number", columns, rows)
        return values

    @staticmethod
    def check(examples: Examples, mapping: Mapping) -> list[Notice]:
        labels, column = examples.labels[examples.labelled], quoted(mapping.label or "")
        if labels.min() == labels.max():
            raise InputError(
                "constant_scores",
                f"Every score in {column} is the same ({labels[0]:g}), so none can stand out as "
                "wrong. If the scores are in another column, set `label`.",
            )
        return _summary_rows(examples)

    @staticmethod
    def style(table: Table, column: int, rounds: bool) -> CellStyle:
        return ScoreStyle(table, column, rounds)


def _summary_rows(examples: Examples) -> list[Notice]:
    found = [text[0] for text in examples.texts[-_SUMMARY_ROWS:] if _SUMMARY.fullmatch(text[0])]
    if not found:
        return []
    message = (
        f"The table ends in {listed(found)}, which is read as a row like any other. If it sums "
        "up the rows above it, delete it."
    )
    return [Notice(code="summary_rows", message=message)]


class ScoreStyle(CellStyle):
    def __init__(self, table: Table, column: int, round_scores: bool) -> None:
        self._round_scores = round_scores
        self._decimal = table.profile.columns[column].decimal
        self._places: Counter[int] = Counter()
        self._whole = True
        kinds: Counter[type] = Counter()
        percents = 0
        for cell in filled_cells(table, column):
            if (number := number_in(cell, self._decimal)) is None:
                continue
            text = content_of(cell)
            fraction = _FRACTION.search(text)
            grouped = isinstance(cell, str) and reads_as_thousands(text, self._decimal)
            if "e" in text.lower():
                self._places[_ANY_PLACES] += 1
            else:
                self._places[len(fraction[1]) if fraction and not grouped else 0] += 1
            self._whole &= number.is_integer()
            kinds[type(cell)] += 1
            percents += text.endswith("%")
        self._kind = kinds.most_common(1)[0][0] if kinds else float
        self._whole &= bool(kinds)
        self._percent = percents > kinds.total() / 2

    def cell(self, label: Label, exact: bool) -> Cell:
        """A model's estimate is rounded like the other scores. An `exact` score never is."""
        if isinstance(label, str | tuple | list):
            return label if isinstance(label, str) else text_of(label)
        number = float(f"{label * 100:.15g}") if self._percent else float(label)
        if not exact:
            number = self._rounded(number)
        number += 0.0  # Turns -0.0 into 0.0.
        if self._kind is str:
            return self._text(number).replace(".", self._decimal) + "%" * self._percent
        value = int(number) if self._kind is int and number.is_integer() else number
        if self._kind is Digits and (text := self._text(number)) != repr(number):
            return Digits(text)
        return [value] if self._kind is list else value

    def _rounded(self, number: float) -> float:
        if self._round_scores and self._whole and not self._percent:
            return float(round(number))
        short = float(f"{number:.{max(_SIGNIFICANT_DIGITS, len(f'{number:.2f}'))}g}")
        places = max(self._places, default=0)
        return round(short, places) if self._round_scores and self._places else short

    def _text(self, number: float) -> str:
        if len(self._places) == 1 and _ANY_PLACES not in self._places:
            text = f"{number:.{next(iter(self._places))}f}"
            if float(text) == number:
                return text
        return repr(number).removesuffix(".0") if 0 in self._places else repr(number)
