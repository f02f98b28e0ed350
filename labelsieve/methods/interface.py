"""What every method takes and gives: `detect(inputs, options, runtime) -> Detection`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import JsonValue

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.checks.results import CheckResult
from labelsieve.schemas.common import Strategy
from labelsieve.schemas.crowds import Crowd, Rater
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.opinions import JudgeUsage, Opinion, OpinionSource
from labelsieve.schemas.reference import Reference
from labelsieve.schemas.summary import Skill

if TYPE_CHECKING:
    from labelsieve.models.judge.judge import Judge


@dataclass(frozen=True)
class EarlierExamples:
    """Earlier rows, by which new ones are checked. Their labels are numbered as the new ones."""

    examples: Examples
    """With people's decisions and merges applied."""
    ages: Ints
    """The file that each comes from, where 0 is the newest."""
    decided: Floats
    """The label that a person gave each, alone or in bulk. NaN if they gave none."""
    decisions: int


@dataclass(frozen=True)
class MethodInput:
    """The rows to check. The other datasets number their classes as `examples` does."""

    examples: Examples
    strategy: Strategy = "repair"
    validation: Examples | None = None
    joint: Examples | None = None
    pretraining: Examples | None = None
    pretrained: Path | None = None
    """The folder of an earlier job's model."""
    class_descriptions: Mapping[str, str] = field(default_factory=dict)
    """By the classes' names, in any spelling that counts as the same."""
    judge: "Judge | None" = None
    history: EarlierExamples | None = None


@dataclass(frozen=True)
class ErrorPattern:
    kind: Literal["words", "rater", "classes"]
    description: str
    members: Ints
    """The flagged examples that fit it."""


@dataclass(frozen=True)
class CrowdResult:
    consensus: Floats
    """The best estimate of each item's label, numbered as `Examples.labels` is."""
    confidence: Floats
    """The chance that it is right."""
    raters: Sequence[Rater]
    """Those who most need looking at first."""
    summary: Crowd


@dataclass(frozen=True)
class OpinionResult:
    of_example: Mapping[int, Sequence[Opinion]]
    sources: Sequence[OpinionSource]
    usage: JudgeUsage | None = None


@dataclass(frozen=True)
class Detection:
    """A method's answer. Each array has one entry per example."""

    p_wrong: Floats
    """From 0 to 1, and 0 where the label is empty."""
    suggested: Floats
    """The best label for every row, numbered as `Examples.labels` is and on the labels' grid."""
    flagged: Bools
    """Worth a look."""
    repairable: Bools
    """Flagged, and `repair` takes the suggestion."""
    model: str | None
    """The pretrained model that was used, if any."""
    smoothed: Floats | None = None
    """For scores, the best estimate of every label. `suggested` stands in when it is missing."""
    reasons: Sequence[str | None] | None = None
    """Why a row is doubted, in plain words."""
    neighbours: Ints | None = None
    """Per row, the examples most like it, nearest first and padded with -1."""
    details: Mapping[str, JsonValue] = field(default_factory=dict)
    """What only this method knows, for the job's summary: a learnt Q, the best epoch."""
    save: Callable[[Path], None] | None = None
    """Writes the trained model into an empty folder."""
    skill: Skill | None = None
    """How far the model can be relied on. None if the method checks no labels."""
    noise: float | None = None
    """The share of wrong labels, where the mean of `p_wrong` is no estimate of it."""
    patterns: Sequence[ErrorPattern] = ()
    crowd: CrowdResult | None = None
    opinions: OpinionResult | None = None
    checks: CheckResult | None = None
    reference: Reference | None = None
