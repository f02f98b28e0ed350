"""Works out whether a job's cleaning helps a model."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from labelsieve import files
from labelsieve.arrays import Floats, Ints
from labelsieve.evaluation.verdict import judge, wording
from labelsieve.evaluation.verdict.arms import Decided
from labelsieve.evaluation.verdict.case import Case, Clean
from labelsieve.evaluation.verdict.training_tasks import TrainingTask
from labelsieve.methods import load_method
from labelsieve.methods.interface import Detection
from labelsieve.models.hardware import release_gpu_memory
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.events import Outcome, TrainingTasks
from labelsieve.schemas.verdicts import VerdictPlan
from labelsieve.worker.job_input import JobInput
from labelsieve.worker.reporter import JobReporter
from labelsieve.worker.tasks import runtime_for
from labelsieve.worker.tasks.clean import problem_for, with_decisions


def run(order: JobInput, report: JobReporter) -> Outcome:
    report.progress("reading", 0, 1)
    plan = VerdictPlan.model_validate(order.request)
    read = files.read_examples(order.source.open(), order.source.mapping, order.settings)
    examples, test, caveats = read.examples, None, []
    if source := order.others.get("test"):
        other = files.read_examples(source.open(), source.mapping, order.settings, like=examples)
        test = other.examples
        for warning in other.warnings:
            report.warn(warning.code, f"In the test set: {warning.message}")
    elif any(word.in_bulk for word in order.decisions):
        singly = [word for word in order.decisions if not word.in_bulk]
        order, caveats = order.model_copy(update={"decisions": singly}), [wording.BULK_DECISIONS]

    # `baseline` flags nothing, whichever rows it sees.
    stands = test is not None or order.spec.method.name == "baseline"
    case = Case(
        examples=examples,
        method=order.spec.method,
        strategy=order.spec.strategy or "repair",
        clean=_as_found(order.parent_findings) if stands else _afresh(order, read, plan),
        decided=_decided(order, read),
        test=test,
        gold=read.gold,
    )
    spread = partial(_spread, order.scratch, report) if order.spreads else None
    found = judge(case, plan, runtime_for(order, examples.texts, report), spread)
    found = found.model_copy(update={"caveats": found.caveats + caveats})
    return Outcome(result=found.model_dump(mode="json"))


def _spread(scratch: Path, report: JobReporter, lessons: list[TrainingTask]) -> list[Floats]:
    paths = [scratch / f"lesson-{number}.json" for number in range(len(lessons))]
    for path, lesson in zip(paths, lessons, strict=True):
        path.write_text(lesson.model_dump_json(), encoding="utf-8")
    answers = scratch / "answers.json"
    release_gpu_memory()  # This worker trains arms too, in other processes.
    report.hand_over(TrainingTasks(files=paths, answers=answers))
    return [np.array(labels) for labels in json.loads(answers.read_bytes())]


def _as_found(findings: Path | None) -> Clean:
    """The job's own findings, of which there is one per example."""
    assert findings is not None
    names = ("p_wrong", "suggested", "smoothed", "flagged", "repairable")
    with findings.open() as lines:
        table = np.array([[row[name] for name in names] for row in map(json.loads, lines)], float)

    def clean(rows: Ints, _: Runtime) -> Detection:
        p_wrong, suggested, smoothed, flagged, repairable = table[rows].T
        return Detection(p_wrong, suggested, flagged > 0, repairable > 0, None, smoothed)

    return clean


def _afresh(order: JobInput, read: files.LabelledRows, plan: VerdictPlan) -> Clean:
    """The job's findings drew on the labels that are now held out, so its method runs again."""
    options = order.spec.method
    problem = problem_for(order, with_decisions(order, read) if plan.refined else read.examples)

    def clean(rows: Ints, runtime: Runtime) -> Detection:
        part = replace(problem, examples=problem.examples.take(rows))
        return load_method(options.name).detect(part, options, runtime)

    return clean


def _decided(order: JobInput, read: files.LabelledRows) -> Decided:
    after = with_decisions(order, replace(read, examples=replace(read.examples, verified=None)))
    if after.verified is None:
        return Decided.nothing(len(after))
    labels = np.where(np.isnan(after.verified), after.labels, after.verified)
    return Decided(np.isin(read.rows, [word.row for word in order.decisions]), labels)
