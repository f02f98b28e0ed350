"""What a verdict is given."""

from collections.abc import Callable
from dataclasses import dataclass

from labelsieve.arrays import Floats, Ints
from labelsieve.evaluation.verdict.arms import Decided
from labelsieve.methods.interface import Detection
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.common import Strategy
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.methods import MethodOptions

Clean = Callable[[Ints, Runtime], Detection]
"""What the job's detector finds when it sees only these rows."""


@dataclass(frozen=True)
class Case:
    examples: Examples
    """With their given labels."""
    method: MethodOptions
    strategy: Strategy
    clean: Clean
    decided: Decided
    test: Examples | None = None
    gold: Floats | None = None
    """The examples' true labels. Held-out rows are scored against them, and nothing learns them."""
