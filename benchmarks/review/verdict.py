"""Verdicts on sets with planted errors, and on clean ones."""

from pathlib import Path

from benchmarks import data
from benchmarks.detection.measures import Measures
from benchmarks.detection.runs import Run
from benchmarks.review import METHOD, detect
from labelsieve.evaluation.verdict import compare
from labelsieve.evaluation.verdict.arms import DecidedLabels
from labelsieve.evaluation.verdict.inputs import VerdictInput
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.verdicts import VerdictRequest


def verdict(folder: Path, run: Run, on_test_set: bool, runtime: Runtime) -> Measures:
    """The seed also picks the planted errors. Held-out rows keep theirs, and `gold` is unused."""
    examples = data.inject(data.load(folder, run.name), run.noise, runtime.seed).examples
    case = VerdictInput(
        examples=examples,
        method=METHOD,
        strategy="repair",
        clean=lambda rows, inner: detect(examples.take(rows), inner),
        decided=DecidedLabels.nothing(len(examples)),
        test=data.load(folder, run.name, "test").examples if on_test_set else None,
    )
    found = compare(case, VerdictRequest(), runtime)
    answers = {"helped": float(found.answer == "helped"), "hurt": float(found.answer == "hurt")}
    return answers | {str(arm.name): arm.value for arm in found.arms}
