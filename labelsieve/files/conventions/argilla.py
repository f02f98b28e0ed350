"""Argilla's records, where people's responses stand beside a model's suggestions."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat

from labelsieve.files.answers import Answer
from labelsieve.files.cells import Cell, text_of
from labelsieve.files.conventions.base import Changes, Convention, DerivedColumn, SampledCells
from labelsieve.files.profile import Role

OWN_USER = str(uuid.uuid5(uuid.NAMESPACE_OID, "labelsieve"))
"""The author of a changed response. Argilla takes only a UUID."""
_NOT_AN_ANSWER = re.compile(r"suggestions\..*|.*[.-]suggestion([.-].*)?|.*\.responses\.\w+")

_Response = tuple[Cell, Cell, Cell]
"""Its value, its user and its status."""


class Responses(DerivedColumn):
    """A list of objects, each with a `value`, a `user_id` and perhaps a `status`."""

    def read(self, cells: Sequence[Cell]) -> Cell:
        responses = _as_list(cells[self.column])
        at = self._chosen(responses)
        return responses[at].get("value") if at < len(responses) else None

    def write(self, cells: Sequence[Cell], label: Cell) -> Changes:
        responses = _as_list(cells[self.column])
        at = self._chosen(responses)
        like = responses[min(at, len(responses) - 1)] if responses else {}
        return {self.column: _replaced(responses, at, _own_response(like, label))}

    def answers(self, cells: Sequence[Cell]) -> list[Answer]:
        responses = [each for each in _as_list(cells[self.column]) if _is_response(each)]
        return _of_people([(r["value"], r["user_id"], r.get("status")) for r in responses])

    def add_answer(self, cells: Sequence[Cell], label: Cell) -> Changes:
        responses = _as_list(cells[self.column])
        others = [r for r in responses if not (_is_response(r) and r["user_id"] == OWN_USER)]
        return {self.column: [_own_response(next(iter(responses), {}), label), *others]}

    @staticmethod
    def _chosen(responses: list[Cell]) -> int:
        return _first_submitted([r.get("status") if isinstance(r, dict) else "" for r in responses])


@dataclass
class FlatResponses(DerivedColumn):
    """Three lists side by side: `q.responses`, `q.responses.users` and `q.responses.status`."""

    users: int | None
    status: int | None

    def read(self, cells: Sequence[Cell]) -> Cell:
        values, at = _as_list(cells[self.column]), self._chosen(cells)
        return values[at] if at < len(values) else None

    def write(self, cells: Sequence[Cell], label: Cell) -> Changes:
        at = self._chosen(cells)
        new = {self.column: label, self.users: OWN_USER, self.status: "submitted"}
        return {n: _replaced(_as_list(cells[n]), at, new[n]) for n in new if n is not None}

    def answers(self, cells: Sequence[Cell]) -> list[Answer]:
        return _of_people(self._responses(cells))

    def add_answer(self, cells: Sequence[Cell], label: Cell) -> Changes:
        others = [response for response in self._responses(cells) if response[1] != OWN_USER]
        lists = zip((label, OWN_USER, "submitted"), *others, strict=True)
        columns = zip((self.column, self.users, self.status), lists, strict=True)
        return {n: list(items) for n, items in columns if n is not None}

    def _responses(self, cells: Sequence[Cell]) -> list[_Response]:
        lists = ([] if n is None else _as_list(cells[n]) for n in (self.users, self.status))
        users, statuses = (chain(each, repeat(None)) for each in lists)
        return list(zip(_as_list(cells[self.column]), users, statuses, strict=False))

    def _chosen(self, cells: Sequence[Cell]) -> int:
        statuses = [] if self.status is None else _as_list(cells[self.status])
        count = len(_as_list(cells[self.column]))
        return _first_submitted([*statuses, *[None] * count][:count])


def recognise(sample: SampledCells) -> Convention | None:
    derived: list[DerivedColumn] = []
    roles: dict[int, Role] = {}
    several = False
    for n, column in enumerate(sample.columns):
        name, cells = column.name, sample.filled(n)
        lists = bool(cells) and all(isinstance(cell, list) for cell in cells)
        if _NOT_AN_ANSWER.fullmatch(name):
            roles[n] = "other"
        elif cells and name.endswith(".responses"):
            roles[n] = "label"
            if lists:
                users, status = sample.find(f"{name}.users"), sample.find(f"{name}.status")
                derived.append(FlatResponses(n, users, status))
        elif lists and all(_is_response(cell[0]) for cell in cells):
            roles[n] = "label"
            derived.append(Responses(n))
        several |= lists and roles.get(n) == "label" and max(map(len, cells)) > 1
    if "label" not in roles.values() or not (derived or "other" in roles.values()):
        return None
    message = "This looks like an Argilla export, so the label is a response, not a suggestion."
    if several:
        message += (
            " Unless a record's several responses are read as a crowd's `votes`, only the first "
            "that was submitted is checked."
        )
    return Convention(message, derived, roles)


def _own_response(like: Cell, label: Cell) -> Cell:
    new = {"value": label, "user_id": OWN_USER}
    if not isinstance(like, dict):
        return new
    return like | new | ({"status": "submitted"} if "status" in like else {})


def _of_people(responses: list[_Response]) -> list[Answer]:
    """An earlier cleaning's label counts only where there is no other."""
    done = [Answer(text_of(u), v) for v, u, status in responses if status in ("submitted", None)]
    return [answer for answer in done if answer.rater != OWN_USER] or done


def _is_response(item: Cell) -> bool:
    return isinstance(item, dict) and {"value", "user_id"} <= item.keys()


def _first_submitted(statuses: list[Cell]) -> int:
    """One past the end if all are drafts or discarded."""
    submitted = (n for n, status in enumerate(statuses) if status in ("submitted", None))
    return next(submitted, len(statuses))


def _as_list(cell: Cell) -> list[Cell]:
    return cell if isinstance(cell, list) else [] if cell is None else [cell]


def _replaced(items: list[Cell], at: int, item: Cell) -> list[Cell]:
    return [*items[:at], item, *items[at + 1 :]]
