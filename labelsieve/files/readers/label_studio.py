"""Label Studio's JSON export, where a task's label lies deep inside its annotations.

Each control that gives one answer for the whole task becomes a column, `annotations.<name>`.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from labelsieve.files.cells import Cell, json_text, text_of
from labelsieve.files.readers.base import Record
from labelsieve.schemas.common import Notice

_KINDS = ("choices", "rating", "number", "taxonomy")
_STEP, _ESCAPED_STEP = " > ", " \\> "
"""Joins the steps of a path through a taxonomy."""
_AUTHORSHIP = ("completed_by", "updated_by", "last_created_by")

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
            f"The annotations disagree in {self._disputed:,} of the tasks. The one marked as "
            "ground truth, or else the first, is checked and repaired. The others stay as they are."
        )
        return [Notice(code="several_annotations", message=message)]


def answer(task: Record, control: Sequence[str]) -> Cell:
    result = _result_of(task, control)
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
    author = annotation.get("completed_by")
    for key in _AUTHORSHIP:
        annotation.pop(key, None)
    note = f"Set in labelsieve by {'its model' if by_model else 'a reviewer'}."
    if author is not None:
        name = author.get("email", author) if isinstance(author, dict) else author
        note += f" The annotation was by user {text_of(name)}."
    meta = result["meta"] if isinstance(result.get("meta"), dict) else {}
    notes = meta["text"] if isinstance(meta.get("text"), list) else []
    result["meta"] = meta | {"text": [*notes, note]}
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
        for result in annotation["result"]:
            if (
                isinstance(result, dict)
                and result.get("type") in _KINDS
                and isinstance(result.get("from_name"), str)
                and isinstance(result.get("value"), dict)
                and "start" not in result["value"]  # That is an answer about one span.
            ):
                yield result
