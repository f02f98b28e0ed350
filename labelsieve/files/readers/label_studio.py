"""Label Studio's JSON export, where a task's label lies deep inside its annotations.

Each control that gives one answer for the whole task becomes a column, `annotations.<name>`.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from labelsieve.files.answers import Answer
from labelsieve.files.cells import Cell, json_text, text_of
from labelsieve.files.readers.base import Record
from labelsieve.schemas.common import Notice

_KINDS = ("choices", "rating", "number", "taxonomy")
_STEP, _ESCAPED_STEP = " > ", " \\> "
"""Joins the steps of a path through a taxonomy."""
_AUTHORSHIP = ("completed_by", "updated_by", "last_created_by")
_BY_MODEL, _BY_REVIEWER = "Set in labelsieve by its model.", "Set in labelsieve by a reviewer."
_FOR_ALL = "It stands for all the other annotations."

ControlResult = dict[str, Any]


class ControlsInUse:
    """Collects the controls that the tasks of an export use."""

    def __init__(self) -> None:
        self.found: dict[str, list[str]] = {}
        self._disputed = 0

    def add(self, task: Record) -> None:
        answers: dict[str, set[str]] = {}
        for result in _results(task):
            name, kind = result["from_name"], result["type"]
            self.found.setdefault(name, [name, str(result.get("to_name", "text")), kind])
            answers.setdefault(name, set()).add(json_text(result["value"].get(kind)))
        self._disputed += any(len(given) > 1 for given in answers.values())

    def warnings(self) -> list[Notice]:
        if not self._disputed:
            return []
        message = (
            f"The annotations disagree in {self._disputed:,} of the tasks. Unless they are read as "
            "a crowd's `votes`, the one marked as ground truth, or else the first, is checked and "
            "repaired. The others stay as they are."
        )
        return [Notice(code="several_annotations", message=message)]


def answer(task: Record, control: Sequence[str]) -> Cell:
    return _value(_result_of(task, control), control)


def answers(task: Record, control: Sequence[str]) -> list[Answer]:
    """People's answers. What an earlier cleaning's model wrote is none."""
    return [
        Answer(_author(annotation), _value(result, control), bool(annotation.get("ground_truth")))
        for annotation in _annotations(task)
        for result in annotation["result"]
        if _is_answer(result) and result["from_name"] == control[0]
        if not any(text_of(note).startswith(_BY_MODEL) for note in _notes(result))
    ]


def add_answer(task: Record, control: Sequence[str], cell: Cell, by_model: bool) -> None:
    """A new first annotation, with no author. It replaces the model's of an earlier cleaning."""
    note = f"{_BY_MODEL if by_model else _BY_REVIEWER} {_FOR_ALL}"
    own: Record = {"data": {}}
    put_answer(own, control, cell)
    new = own["annotations"][0] | {"was_cancelled": False, "ground_truth": not by_model}
    new["result"][0] |= {"origin": "prediction" if by_model else "manual", "meta": {"text": [note]}}
    earlier = task["annotations"] if isinstance(task.get("annotations"), list) else []
    task["annotations"] = [new, *(each for each in earlier if not _is_outdated(each, control))]


def _is_outdated(annotation: Cell, control: Sequence[str]) -> bool:
    results = annotation.get("result") if isinstance(annotation, dict) else None
    if not isinstance(results, list) or len(results) != 1 or not _is_answer(results[0]):
        return False
    own = _notes(results[0]) == [f"{_BY_MODEL} {_FOR_ALL}"]
    return own and results[0]["from_name"] == control[0]


def _author(annotation: dict[str, Any]) -> str:
    author = annotation.get("completed_by")
    if isinstance(author, dict):
        author = author.get("email") or author.get("id") or author
    return text_of(author)


def _notes(result: ControlResult) -> list[Cell]:
    notes = result["meta"].get("text") if isinstance(result.get("meta"), dict) else None
    return notes if isinstance(notes, list) else []


def _value(result: ControlResult | None, control: Sequence[str]) -> Cell:
    value = result["value"].get(control[2]) if result else None
    if control[2] == "taxonomy" and isinstance(value, list):
        value = [_path_text(path) for path in value]
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def put_answer(task: Record, control: Sequence[str], cell: Cell) -> None:
    name, target, kind = control
    result = _result_of(task, control)
    if result is None:
        result = {"from_name": name, "to_name": target, "type": kind, "value": {}}
        if annotations := _annotations(task):
            annotations[0]["result"].append(result)
        else:
            earlier = task.get("annotations")
            earlier = earlier if isinstance(earlier, list) else []
            task["annotations"] = [*earlier, {"result": [result]}]
    several = cell if isinstance(cell, list) else [cell]
    if kind == "taxonomy":
        several = [_path(text_of(each)) for each in several]
    result["value"][kind] = several if kind in ("choices", "taxonomy") else cell


def disown(task: Record, control: Sequence[str], by_model: bool) -> None:
    """Takes its author's name off the annotation that was changed, and says so in the result.

    Label Studio refuses an author that it does not know, and gives an annotation that has none to
    whoever imports it.
    """
    result = _result_of(task, control)
    assert result is not None
    annotation = next(a for a in _annotations(task) if any(r is result for r in a["result"]))
    author = _author(annotation)
    for key in _AUTHORSHIP:
        annotation.pop(key, None)
    note = _BY_MODEL if by_model else _BY_REVIEWER
    if author:
        note += f" The annotation was by user {author}."
    meta = result["meta"] if isinstance(result.get("meta"), dict) else {}
    result["meta"] = meta | {"text": [*_notes(result), note]}
    result["origin"] = "prediction" if by_model else "manual"
    if by_model and annotation.get("ground_truth"):
        # It goes first instead, so that it is still the one that is read.
        annotation["ground_truth"] = False
        task["annotations"].sort(key=lambda each: each is not annotation)


def _path_text(path: Cell) -> str:
    steps = path if isinstance(path, list) else [path]
    return _STEP.join(text_of(step).replace(_STEP, _ESCAPED_STEP) for step in steps)


def _path(text: str) -> list[str]:
    return [step.replace(_ESCAPED_STEP, _STEP) for step in text.split(_STEP)]


def _result_of(task: Record, control: Sequence[str]) -> ControlResult | None:
    return next((result for result in _results(task) if result["from_name"] == control[0]), None)


def _annotations(task: Record) -> list[dict[str, Any]]:
    annotations = task.get("annotations")
    if not isinstance(annotations, list) or not isinstance(task.get("data"), dict):
        return []
    done = [
        each
        for each in annotations
        if isinstance(each, dict)
        and isinstance(each.get("result"), list)
        and not each.get("was_cancelled")
    ]
    return sorted(done, key=lambda each: not each.get("ground_truth"))


def _results(task: Record) -> Iterator[ControlResult]:
    for annotation in _annotations(task):
        yield from filter(_is_answer, annotation["result"])


def _is_answer(result: Cell) -> bool:
    return (
        isinstance(result, dict)
        and result.get("type") in _KINDS
        and isinstance(result.get("from_name"), str)
        and isinstance(result.get("value"), dict)
        and "start" not in result["value"]  # That is an answer about one span.
    )
