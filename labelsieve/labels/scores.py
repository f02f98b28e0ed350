"""One score for each row, in any unit. Its number is the score itself."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from labelsieve.arrays import Floats, Ints, Matrix
from labelsieve.errors import InputError
from labelsieve.labels.grid import on_grid
from labelsieve.labels.kind import Bounds, Label, LabelKind
from labelsieve.labels.scale import Scale

WRONG_SHARE_OF_RANGE = 0.2
"""A score is wrong when it is further than this share of the label range from the truth."""

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")


class Scores(LabelKind):
    task = "score"
    noun = "score"
    plural = "scores"
    noise_model = "scores"
    measure = "pearson"
    template = "labels/scores.html"
    strategies = (*LabelKind.strategies, "smooth", "consensus")

    def parse(self, typed: Label, bounds: Bounds | None = None) -> Label:
        readings = _readings(typed)
        if not readings:
            raise InputError(
                "invalid_score", f"These labels are scores, and {typed!r} is no number."
            )
        low, high = bounds or (-math.inf, math.inf)
        fitting = [score for score in readings if low <= score <= high]
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            raise InputError(
                "invalid_score",
                f"{typed!r} could be {' or '.join(f'{score:.15g}' for score in fitting)}. "
                "Write it as one of those.",
            )
        raise InputError(
            "score_beyond_scale",
            f"{readings[0]:.15g} is not on the scale of these scores, which runs from {low:.15g} "
            f"to {high:.15g}. Check it, or save it anyway (`beyond_scale`).",
        )

    def parse_range(self, typed: str) -> tuple[float, float]:
        first, _, last = typed.partition("..")
        low, high = (next(iter(_readings(end)), None) for end in (first, last or first))
        if low is None or high is None:
            raise InputError(
                "invalid_score",
                f"{typed!r} is neither a score nor a range of scores such as 1..2.5.",
            )
        return low, high

    def number(self, label: Label) -> float:
        return next(iter(_readings(label)), math.nan)

    def label(self, number: float) -> Label:
        return float(number)

    def show(self, number: float) -> str:
        return f"{number:g}"

    def describe(self, class_count: int | None) -> str:
        return self.plural

    def shortcuts(self, in_use: Sequence[float]) -> dict[str, Label]:
        keys: dict[str, Label] = {f"{score:g}": score for score in in_use}
        return keys if all(len(key) == 1 for key in keys) else {}

    def bounds(self, numbers: Floats) -> Bounds | None:
        """Rounded outwards: scores that run from 0.2 to 4.8 are on a scale of 0 to 5."""
        if np.isnan(numbers).all() or not (scale := Scale.of(numbers)).span:
            return None
        digits = -math.floor(math.log10(scale.span) + 1e-9)
        low, high = (round(end * 10.0**digits, 6) for end in (scale.low, scale.high))
        return float(f"{math.floor(low)}e{-digits}"), float(f"{math.ceil(high)}e{-digits}")

    def tolerance(self, numbers: Floats) -> float:
        return WRONG_SHARE_OF_RANGE * Scale.of(numbers).span

    def agree(self, first: Label, second: Label, tolerance: float) -> bool:
        return abs(self.number(first) - self.number(second)) <= tolerance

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


def _readings(typed: Label) -> list[float]:
    """The numbers that it could mean. A comma is a decimal mark, or in `1,500` may group digits."""
    text = str(typed).strip().replace("−", "-")
    unit = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    spellings = [text.replace(",", ".")] + [text.replace(",", "")] * bool(
        _THOUSANDS.fullmatch(text)
    )
    numbers = []
    for spelling in spellings:
        with suppress(ValueError):
            # Python would read `4_5` as 45.
            numbers.append(float(spelling.replace("_", " ")) / unit)
    return list(filter(math.isfinite, numbers))
