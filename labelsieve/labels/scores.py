"""One score for each row, in any unit. Its number is the score itself."""

import math

import numpy as np

from labelsieve.arrays import Floats, Ints, Matrix
from labelsieve.errors import InputError
from labelsieve.labels.grid import on_grid
from labelsieve.labels.kind import Label, LabelKind
from labelsieve.labels.scale import Scale

WRONG_SHARE_OF_RANGE = 0.2
"""A score is wrong when it is further than this share of the label range from the truth."""


class Scores(LabelKind):
    task = "score"
    noun = "score"
    plural = "scores"
    noise_model = "scores"
    measure = "pearson"
    template = "labels/scores.html"
    strategies = (*LabelKind.strategies, "smooth")

    def parse(self, typed: Label) -> Label:
        score = _finite(typed)
        if score is None:
            raise InputError(
                "invalid_score", f"These labels are scores, and {typed!r} is no number."
            )
        return score

    def parse_range(self, typed: str) -> tuple[float, float]:
        first, _, last = typed.partition("..")
        low, high = _finite(first), _finite(last or first)
        if low is None or high is None:
            raise InputError(
                "invalid_score",
                f"{typed!r} is neither a score nor a range of scores such as 1..2.5.",
            )
        return low, high

    def number(self, label: Label) -> float:
        return float(label)

    def label(self, number: float) -> Label:
        return float(number)

    def show(self, number: float) -> str:
        return f"{number:g}"

    def describe(self, class_count: int | None) -> str:
        return self.plural

    def tolerance(self, numbers: Floats) -> float:
        return WRONG_SHARE_OF_RANGE * Scale.of(numbers).span

    def agree(self, first: Label, second: Label, tolerance: float) -> bool:
        return abs(float(first) - float(second)) <= tolerance

    @property
    def outputs(self) -> int:
        return 1

    def targets(self, numbers: Floats) -> Matrix:
        return np.nan_to_num(Scale.of(numbers).standardise(numbers))[:, None].astype(np.float32)

    def from_targets(self, fitted: Matrix, numbers: Floats) -> Floats:
        return Scale.of(numbers).restore(fitted[:, 0].astype(np.float64))

    def best(self, predictions: Floats) -> Floats:
        return predictions[:, 0]

    def rounded(self, numbers: Floats) -> Floats:
        return np.array([float(f"{score:.6g}") for score in numbers])

    def nearest(self, predicted: Floats, numbers: Floats) -> Floats:
        return on_grid(predicted, numbers)

    def scale(self, numbers: Floats) -> Scale:
        return Scale.of(numbers)

    def corrupted(self, numbers: Floats, rows: Ints, random: np.random.Generator) -> Floats:
        """Uniform over the labels' range."""
        scale = Scale.of(numbers)
        decimals = 3 - math.floor(math.log10(scale.span))
        drawn = random.uniform(scale.low, scale.high, len(rows)).round(decimals)
        return drawn.clip(scale.low, scale.high)


def _finite(typed: Label) -> float | None:
    try:
        number = float(typed)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
