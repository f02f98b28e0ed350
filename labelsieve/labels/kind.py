"""What the rest of the package may know about a kind of label."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np

from labelsieve.arrays import Floats, Ints, Matrix
from labelsieve.labels.scale import Scale
from labelsieve.labels.sets import LabelSets

Label = str | float | tuple[str, ...]
Measure = Literal["accuracy", "pearson", "f1"]
Bounds = tuple[float, float]
"""The lowest and the highest label that a person may give."""

NO_CLASS = "(no class)"


def label_text(label: Label) -> str:
    """A label on one line, as a person could type it."""
    if isinstance(label, tuple | list):
        return "|".join(label) or NO_CLASS
    return label if isinstance(label, str) else f"{label:.15g}"


@dataclass(frozen=True)
class LabelKind(ABC):
    """One dataset's labels. A *label* is what people see; its *number* is what arrays and the
    database hold, with NaN for an empty label."""

    class_names: tuple[str, ...] = ()
    """Empty for a kind that has no classes, and until a job has read them."""
    sets: LabelSets = field(default_factory=LabelSets, compare=False)
    """What the numbers stand for, where a label has several classes."""

    task: ClassVar[str]
    """The name of the kind in a mapping."""
    noun: ClassVar[str]
    plural: ClassVar[str]
    noise_model: ClassVar[str]
    """The noise model that `auto` fits."""
    measure: ClassVar[Measure]
    """How a model's predictions are scored against labels."""
    template: ClassVar[str]
    """The page template with the controls that choose and filter such labels."""
    strategies: ClassVar[tuple[str, ...]] = ("repair", "mark", "discard", "resample")
    """What an export can do with flagged rows."""
    has_parts: ClassVar[bool] = False
    """Whether a label is made of classes that can each be missing or extra."""

    # Between people and storage.

    @abstractmethod
    def parse(self, typed: Label, bounds: Bounds | None = None) -> Label:
        """The label that a person means, as the dataset spells it. Raises `InputError`."""

    @abstractmethod
    def parse_range(self, typed: str) -> tuple[float, float]:
        """The lowest and highest number that a filter matches. Raises `InputError`."""

    def containing(self, typed: str) -> list[int] | None:
        """The numbers that a filter matches, where they are no range. Raises `InputError`."""
        return None

    @abstractmethod
    def number(self, label: Label) -> float:
        """NaN for a label that the dataset does not have."""

    @abstractmethod
    def label(self, number: float) -> Label:
        """The inverse of `number`."""

    @abstractmethod
    def show(self, number: float) -> str:
        """The label as it stands in a sentence."""

    @abstractmethod
    def describe(self, class_count: int | None) -> str:
        """What the labels are, such as "4 classes"."""

    @abstractmethod
    def shortcuts(self, in_use: Sequence[float]) -> dict[str, Label]:
        """The label that each digit key gives, or none if the digits cannot stand for them all.

        `in_use` has the labels' numbers, for a kind that has no classes.
        """

    def bounds(self, numbers: Floats) -> Bounds | None:
        """The ends of the scale that these labels are on, if they are amounts."""
        return None

    # Comparing.

    @abstractmethod
    def tolerance(self, numbers: Floats) -> float:
        """How far from the truth a number may be and still be right, among these labels."""

    @abstractmethod
    def agree(self, first: Label, second: Label, tolerance: float) -> bool:
        """Whether one label is right if the other is true."""

    def differences(self, given: float, suggested: float) -> tuple[list[str], list[str]]:
        """The classes that are missing from `given` and those that are extra, if it has parts."""
        return [], []

    def credit(self, predicted: Floats, truth: Floats) -> Floats:
        """From 0 to 1 for each row, where `measure` is a mean over the rows."""
        return np.asarray(predicted == truth, np.float64)

    # For models.

    @property
    @abstractmethod
    def outputs(self) -> int:
        """The number of columns in a model's predictions."""

    @abstractmethod
    def targets(self, numbers: Floats) -> Matrix:
        """Rows × `outputs`, for a regression. An empty label gives a row of zeros."""

    @abstractmethod
    def from_targets(self, fitted: Matrix, numbers: Floats) -> Floats:
        """The best number for each row that a regression on `targets(numbers)` gave."""

    @abstractmethod
    def best(self, predictions: Floats) -> Floats:
        """The best number for each row of a model's predictions."""

    def rounded(self, numbers: Floats) -> Floats:
        """Predicted numbers without the digits that a model cannot know."""
        return numbers

    def nearest(self, predicted: Floats, numbers: Floats) -> Floats:
        """Moves each predicted number to the nearest that is in use among `numbers`."""
        return predicted

    def scale(self, numbers: Floats) -> Scale | None:
        """Where the labels lie, if they are amounts."""
        return None

    # For sampling.

    def strata(self, numbers: Floats) -> Ints | None:
        """Each row's stratum, or -1 for an empty label. None if the labels form no strata."""
        return None

    def show_stratum(self, stratum: int) -> str:
        """The class that the rows of a stratum share, as it stands in a sentence."""
        names = self.class_names
        return f"“{names[stratum]}”" if 0 <= stratum < len(names) else "with no class"

    @abstractmethod
    def corrupted(self, numbers: Floats, rows: Ints, random: np.random.Generator) -> Floats:
        """A label drawn at random for each of `rows`, as synthetic noise."""
