"""Notes on each column what would matter if it were the label, while the sample is at hand."""

from typing import Any

from labelsieve.files.cells import Cell, content_of, listed, quoted
from labelsieve.files.conventions import no_label, spans
from labelsieve.files.conventions.base import SampledCells
from labelsieve.files.conventions.one_hot import one_hot_groups
from labelsieve.files.conventions.several_labels import label_column_groups, several_in
from labelsieve.files.conventions.twins import find_twins
from labelsieve.files.mapping.vocabulary import is_held_out, words_of
from labelsieve.files.profile import Column
from labelsieve.labels import KINDS
from labelsieve.schemas.common import Notice
from labelsieve.schemas.tables import NO_LABEL_OFF, Reading

_SENTENCE_WORDS = 12


def survey(sample: SampledCells, asked: Reading) -> list[Column]:
    twins = {} if asked.conventions is False else find_twins(sample)
    in_groups = _group_caveats(sample)
    names = [column.name for column in sample.columns]
    surveyed = []
    for n, (column, cells) in enumerate(zip(sample.columns, sample.cells, strict=True)):
        same, matching = twins.get(n, ([], []))
        facts: dict[str, Any] = {
            "twins": [names[m] for m in same],
            "matches": [names[m] for m in matching],
            "caveat": in_groups.get(n) or _caveat(sample, n),
            "has_splits": words_of(column.name)[-1:] == ["split"] and _has_splits(cells),
        }
        if asked.no_label is None:
            spelt = sample.cells[same[0]] if len(same) == 1 else []
            tasks = no_label.tasks_with_marker(column, cells, spelt)
            facts["no_label"] = dict.fromkeys(tasks, no_label.MARKER)
            if not tasks and not spelt:
                facts["caveat"] = facts["caveat"] or no_label.doubt(column, cells)
        elif asked.no_label != NO_LABEL_OFF:
            facts["no_label"] = dict.fromkeys(KINDS, asked.no_label)
        surveyed.append(column.model_copy(update=facts))
    return surveyed


def _has_splits(cells: list[Cell]) -> bool:
    sides = set(map(is_held_out, set(map(content_of, cells))))
    return False in sides or sides == {True, None}


def _caveat(sample: SampledCells, n: int) -> Notice | None:
    column = sample.columns[n]
    name = quoted(column.name)
    if spans.holds_spans(sample, n):
        return Notice(code="span_labels", message=f"{name} labels the tokens or spans of a text.")
    if spans.holds_preferences(sample, n):
        return Notice(code="preference_pairs", message=f"{name} says which text is preferred.")
    prose = column.words > _SENTENCE_WORDS and not column.structured
    if not prose and (example := several_in(sample.cells[n])):
        message = f"Rows have several labels in {name}, such as {quoted(example)}."
        return Notice(code="several_labels", message=message)
    return None


def _group_caveats(sample: SampledCells) -> dict[int, Notice]:
    found: dict[int, Notice] = {}
    for group in label_column_groups(sample):
        names = listed([sample.columns[n].name for n in group], 5)
        message = f"Rows have several labels, as 1s in the columns {names}."
        found |= dict.fromkeys(group, Notice(code="label_columns", message=message))
    for group in one_hot_groups(sample):
        message = (
            f"The columns {listed([sample.columns[n].name for n in group], 5)} are one-hot. "
            "Repairing one of them alone can leave a row with no 1, or with two."
        )
        found |= dict.fromkeys(group, Notice(code="one_hot_column", message=message))
    return found
