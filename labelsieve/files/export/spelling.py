"""Writes a new label the way the file writes its others."""

import re
from collections import Counter
from collections.abc import Iterator

from labelsieve.files.cells import Cell, Digits, content_of, text_of
from labelsieve.files.numbers import number_in, reads_as_thousands
from labelsieve.files.table import Table
from labelsieve.labels.classes import label_key
from labelsieve.schemas.common import Label

_FRACTION = re.compile(r"[.,](\d*)\s*%?$")
_SIGNIFICANT_DIGITS = 6
_ANY_PLACES = 300
"""Stands for the places of a score with an exponent, such as 1e-05."""


class ClassStyle:
    def __init__(self, table: Table, column: int) -> None:
        counts: Counter[tuple[type, str]] = Counter()
        cells: dict[tuple[type, str], Cell] = {}
        for cell in _filled(table, column):
            spelling = (type(cell), text_of(cell))
            counts[spelling] += 1
            cells.setdefault(spelling, cell)
        self._usual: dict[str, Cell] = {}
        for spelling, _ in counts.most_common():
            self._usual.setdefault(label_key(content_of(cells[spelling])), cells[spelling])
        self._model = next(iter(self._usual.values()), "")

    def cell(self, label: Label, exact: bool) -> Cell:
        name = text_of(label)
        return self._usual.get(label_key(name), _typed_like(self._model, name))


def _typed_like(model: Cell, name: str) -> Cell:
    """A cell for a class that the file does not have yet."""
    key = label_key(name)
    if isinstance(model, list):
        return [_typed_like(model[0], name)]
    if isinstance(model, bool):
        return {"true": True, "false": False}.get(key, name)
    if isinstance(model, int | float) and re.fullmatch(r"-?[1-9]\d{0,14}|0", key):
        return type(model)(key)
    return name


class ScoreStyle:
    def __init__(self, table: Table, column: int, round_scores: bool) -> None:
        self._round_scores = round_scores
        self._decimal = table.profile.columns[column].decimal
        self._places: Counter[int] = Counter()
        self._whole = True
        kinds: Counter[type] = Counter()
        percents = 0
        for cell in _filled(table, column):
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
        if isinstance(label, str):
            return label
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


def _filled(table: Table, column: int) -> Iterator[Cell]:
    return (cells[column] for cells in table.cells() if content_of(cells[column]))
