"""The rows of a dataset as a method sees them: texts and arrays, with no file behind them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.labels import LabelKind, LabelSets, kind_of

if TYPE_CHECKING:
    from labelsieve.schemas.common import Label, Task

Texts = Sequence[tuple[str, ...]]

MIN_USABLE_ROWS = 20
MIN_CLASS_ROWS = 3
"""A class with fewer rows cannot be learnt, so its rows are never flagged."""


@dataclass(frozen=True)
class Ratings:
    """A crowd's votes, sorted by item. Each array has an entry per rating, and none is empty."""

    items: Ints
    """Positions in the examples."""
    raters: Ints
    """An index into `Examples.rater_names`, or -1 where unknown."""
    labels: Floats

    def take(self, rows: Ints) -> Self:
        starts = np.searchsorted(self.items, rows)
        counts = np.searchsorted(self.items, rows, side="right") - starts
        chosen = np.arange(counts.sum()) + np.repeat(starts + counts - counts.cumsum(), counts)
        items = np.repeat(np.arange(len(rows)), counts)
        return replace(self, items=items, raters=self.raters[chosen], labels=self.labels[chosen])


@dataclass(frozen=True)
class Examples:
    """Every row that has text. A label is a score, or an index into `classes` or `label_sets`;
    NaN is empty."""

    task: "Task"
    texts: Texts
    """One text or a pair per row, free of NUL and lone surrogates."""
    labels: Floats
    classes: tuple[str, ...] = ()
    verified: Floats | None = None
    confidence: Floats | None = None
    groups: Ints | None = None
    """A row with no group has a number of its own."""
    raters: Ints | None = None
    """An index into `rater_names`, or -1 where unknown."""
    rater_names: tuple[str, ...] = ()
    predictions: Floats | None = None
    """The user's out-of-sample predictions: a column per class, or one column of scores."""
    embeddings: NDArray[np.float16] | None = None
    """The user's unit vectors, in place of an encoder's: rows × texts × width."""
    opinions: Floats | None = None
    """Other fallible labels: a column for each of `opinion_names`."""
    opinion_names: tuple[str, ...] = ()
    held_out: Bools | None = None
    """Test rows. They teach the model nothing, and it never changes them."""
    ratings: Ratings | None = None
    """For a crowd. An example is then an item, and its label is the majority's, or the median."""
    new: Bools | None = None
    """Rows that are checked against the others. They teach nothing, unless they are verified."""
    label_sets: LabelSets = field(default_factory=LabelSets)
    """For multi-label rows. Examples whose numbers are compared must share one."""

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def kind(self) -> LabelKind:
        return kind_of(self.task, self.classes, self.label_sets)

    @property
    def paired(self) -> bool:
        return len(self.texts[0]) == 2

    @property
    def labelled(self) -> Bools:
        return ~np.isnan(self.labels)

    def label(self, value: float) -> "Label | None":
        """Turns a number from `labels` back into a class name or a score."""
        return None if np.isnan(value) else self.kind.label(value)

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            texts=[self.texts[row] for row in rows],
            labels=self.labels[rows],
            verified=None if self.verified is None else self.verified[rows],
            confidence=None if self.confidence is None else self.confidence[rows],
            groups=None if self.groups is None else self.groups[rows],
            raters=None if self.raters is None else self.raters[rows],
            predictions=None if self.predictions is None else self.predictions[rows],
            embeddings=None if self.embeddings is None else self.embeddings[rows],
            opinions=None if self.opinions is None else self.opinions[rows],
            held_out=None if self.held_out is None else self.held_out[rows],
            new=None if self.new is None else self.new[rows],
            ratings=None if self.ratings is None else self.ratings.take(rows),
        )


def hide_held_out(examples: Examples) -> Examples:
    """The same rows, of which the held-out ones have no label."""
    held_out, verified = examples.held_out, examples.verified
    if held_out is None:
        return examples
    return replace(
        examples,
        labels=np.where(held_out, np.nan, examples.labels),
        verified=None if verified is None else np.where(held_out, np.nan, verified),
    )


def joined(first: Examples, *others: Examples) -> Examples:
    """All number their labels alike, and only the first may have opinions or a crowd's ratings.

    A rater is known by name in all of them. A group is not.
    """
    parts = (first, *others)

    def stacked(arrays: Sequence[NDArray[Any] | None], empty: float) -> NDArray[Any] | None:
        if (model := next((each for each in arrays if each is not None), None)) is None:
            return None
        return np.concatenate(
            [
                np.full((len(part), *model.shape[1:]), empty, model.dtype) if each is None else each
                for part, each in zip(parts, arrays, strict=True)
            ]
        )

    names = tuple(dict.fromkeys(chain.from_iterable(part.rater_names for part in parts)))
    numbers = {name: number for number, name in enumerate(names)}
    raters = [
        None if p.raters is None else np.array([*map(numbers.get, p.rater_names), -1])[p.raters]
        for p in parts
    ]
    groups = None
    if any(part.groups is not None for part in parts):
        own = [np.arange(len(part)) if part.groups is None else part.groups for part in parts]
        starts = np.cumsum([0, *(each.max() + 1 for each in own[:-1])])
        groups = np.concatenate([each + start for each, start in zip(own, starts, strict=True)])
    return replace(
        first,
        texts=list(chain.from_iterable(part.texts for part in parts)),
        labels=np.concatenate([part.labels for part in parts]),
        verified=stacked([part.verified for part in parts], np.nan),
        confidence=stacked([part.confidence for part in parts], np.nan),
        opinions=stacked([part.opinions for part in parts], np.nan),
        held_out=stacked([part.held_out for part in parts], False),
        new=stacked([part.new for part in parts], False),
        groups=groups,
        raters=stacked(raters, -1),
        rater_names=names,
    )
