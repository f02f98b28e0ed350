"""The kinds of label. A new one is a module with a `LabelKind`, a line here, and a template."""

from collections.abc import Iterable

from labelsieve.labels.classes import Classes
from labelsieve.labels.kind import LabelKind, label_text
from labelsieve.labels.multilabel import MultiLabel
from labelsieve.labels.scores import Scores
from labelsieve.labels.sets import LabelSets

__all__ = ["KINDS", "LabelKind", "LabelSets", "kind_of", "label_text"]

KINDS: dict[str, type[LabelKind]] = {
    Classes.task: Classes,
    Scores.task: Scores,
    MultiLabel.task: MultiLabel,
}


def kind_of(
    task: str | None, class_names: Iterable[str] = (), sets: LabelSets | None = None
) -> LabelKind:
    """The kind of a mapping's `task`, which must have been given or guessed by now."""
    if task is None:
        raise ValueError("The mapping must be resolved first.")
    return KINDS[task](tuple(class_names), sets or LabelSets())
