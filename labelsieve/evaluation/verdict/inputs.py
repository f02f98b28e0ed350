"""What a verdict is given."""

from collections.abc import Callable
from dataclasses import dataclass

from labelsieve.arrays import Floats, Ints
from labelsieve.evaluation.verdict.arms import DecidedLabels
from labelsieve.methods.interface import Detection
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.common import Strategy
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.methods import MethodOptions

Detector = Callable[[Ints, Runtime], Detection]
"""What the job's detector finds when it sees only these rows."""


@dataclass(frozen=True)
class VerdictInput:
    examples: Examples
    """With their given labels."""
    method: MethodOptions
    strategy: Strategy
    clean: Detector
    decided: DecidedLabels
    test: Examples | None = None
    gold: Floats | None = None
    """The examples' true labels. Held-out rows are scored against them, and nothing learns them."""
