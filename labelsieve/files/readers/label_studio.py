"""Label Studio's JSON export, where a task's label lies deep inside its annotations.

Each control that gives one answer for the whole task becomes a column, `annotations.<name>`.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from labelsieve.files.cells import Cell, json_text
from labelsieve.files.readers.base import Record
from labelsieve.schemas.common import Notice

_KINDS = ("choices", "rating", "number")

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
    result["value"][kind] = [cell] if kind == "choices" else cell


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
