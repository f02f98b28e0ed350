"""Works out whether a job's cleaning helps a model."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from labelsieve import files
from labelsieve.arrays import Floats, Ints
from labelsieve.evaluation.verdict import compare, wording
from labelsieve.evaluation.verdict.arms import DecidedLabels
from labelsieve.evaluation.verdict.inputs import Detector, VerdictInput
from labelsieve.evaluation.verdict.training_tasks import TrainingTask
from labelsieve.methods import load_method
from labelsieve.methods.interface import Detection
from labelsieve.models.hardware import release_gpu_memory
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.decisions import RowDecision
from labelsieve.schemas.events import Outcome, TrainingTasks
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.verdicts import VerdictPlan
from labelsieve.services.jobs.finding_records import read_findings, to_detection
from labelsieve.services.review import decision_rules
from labelsieve.worker.history import EarlierFiles, all_merges
from labelsieve.worker.job_input import JobInput
from labelsieve.worker.reporter import JobReporter
from labelsieve.worker.tasks import runtime_for
from labelsieve.worker.tasks.clean import problem_for, read_rows


def run(job_input: JobInput, report: JobReporter) -> Outcome:
    report.progress("reading", 0, 1)
    plan = VerdictPlan.model_validate(job_input.request)
    plan = plan.model_copy(update={"merged": all_merges(job_input, plan.merged)})
    read = read_rows(job_input, job_input.source.open())
    if plan.merged:
        job_input, read = _after_merges(job_input, read, plan.merged)
    held_out = read.examples.held_out
    held_out = np.zeros(len(read.rows), bool) if held_out is None else held_out
    training, own_test = np.flatnonzero(~held_out), _part(read, np.flatnonzero(held_out))
    read = _part(read, training)
    examples, test, caveats = read.examples, None, []
    if source := job_input.others.get("test"):
        table = source.open()
        other = files.read_examples(table, source.mapping, job_input.settings, like=examples)
        test = decision_rules.with_merged_classes(other.examples, plan.merged)
        for warning in (*table.warnings, *other.warnings):
            report.warn(warning.code, f"In the test set: {warning.message}")
        if unused := table.row_count - int(test.labelled.sum()):
            caveats.append(wording.unusable_test_rows(unused, table.row_count))
    elif own_test.examples.labelled.any():
        test = _as_decided(own_test, job_input.decisions)
        caveats.append(wording.own_test_rows(len(test)))
    decisions = decision_rules.decisions_for_verdict(
        job_input.decisions, has_test_set=test is not None
    )
    bulk = [wording.BULK_DECISIONS] if len(decisions) < len(job_input.decisions) else []

    # A method that detects nothing flags nothing, whichever rows it sees.
    if test is not None or not job_input.spec.method.detects:
        clean = _as_found(job_input, examples, training, plan.merged)
    else:
        learnt = decisions if plan.refined else []
        clean = _afresh(
            job_input, decision_rules.apply_decisions(read, learnt), plan.merged, report
        )
    inputs = VerdictInput(
        examples=examples,
        method=job_input.spec.method,
        strategy=job_input.spec.export_strategy,
        clean=clean,
        decided=DecidedLabels(*decision_rules.decided_labels(read, decisions)),
        test=test,
        gold=read.gold,
    )
    share = partial(_share_training, job_input.scratch, report) if job_input.shares_work else None
    found = compare(inputs, plan, runtime_for(job_input, examples.texts, report), share)
    caveats += found.caveats + bulk
    found = found.model_copy(update={"caveats": caveats, "decisions": len(decisions)})
    return Outcome(result=found.model_dump(mode="json"))


def _after_merges(
    job_input: JobInput, read: files.LabelledRows, merged: dict[str, str]
) -> tuple[JobInput, files.LabelledRows]:
    """Classes that a person has merged are one in every arm, and in the test rows."""
    examples = decision_rules.with_merged_classes(read.examples, merged)
    if not job_input.earlier:
        files.check_labels(examples, job_input.source.mapping)
    gold = None if read.gold is None else decision_rules.merged_numbers(examples, merged, read.gold)
    decisions = [
        each._replace(label=decision_rules.renamed(each.label, merged))
        for each in job_input.decisions
    ]
    return job_input.model_copy(update={"decisions": decisions}), replace(
        read, examples=examples, gold=gold
    )


def _part(read: files.LabelledRows, rows: Ints) -> files.LabelledRows:
    examples = replace(read.examples.take(rows), held_out=None)
    gold = None if read.gold is None else read.gold[rows]
    return replace(read, examples=examples, rows=read.rows[rows], gold=gold)


def _as_decided(test: files.LabelledRows, decisions: Sequence[RowDecision]) -> Examples:
    """A decision in bulk may only be the model's suggestion, which must not set its own test."""
    single = decision_rules.decisions_for_verdict(decisions, has_test_set=False)
    decided, labels = decision_rules.decided_labels(test, single)
    return replace(test.examples, labels=np.where(decided, labels, test.examples.labels))


def _share_training(scratch: Path, report: JobReporter, tasks: list[TrainingTask]) -> list[Floats]:
    paths = [scratch / f"training-task-{number}.json" for number in range(len(tasks))]
    for path, task in zip(paths, tasks, strict=True):
        path.write_text(task.model_dump_json(), encoding="utf-8")
    answers = scratch / "answers.json"
    release_gpu_memory()  # This worker trains arms too, in other processes.
    report.hand_over(TrainingTasks(files=paths, answers=answers))
    return [np.array(labels) for labels in json.loads(answers.read_bytes())]


def _as_found(
    job_input: JobInput, examples: Examples, training: Ints, merged: dict[str, str]
) -> Detector:
    """The job's own findings, of which there is one per example, held out or not."""
    assert job_input.parent_findings is not None
    found = to_detection(list(read_findings(job_input.parent_findings)))
    if job_input.parent_label_sets:  # That job numbered the sets in the order that it met them.
        renumbered = np.array(
            list(map(examples.kind.sets.number, job_input.parent_label_sets)), float
        )
        found = replace(found, suggested=renumbered[found.suggested.astype(np.int64)])
    if merged:
        suggested = decision_rules.merged_numbers(examples, merged, found.suggested)
        # A doubt that was only about which of the merged classes it is counts no more.
        doubted = np.ones(len(suggested), bool)
        doubted[training] = suggested[training] != examples.labels
        found = replace(found, suggested=suggested, flagged=found.flagged & doubted)

    def clean(among_training: Ints, _: Runtime) -> Detection:
        rows = training[among_training]
        return replace(
            found,
            p_wrong=found.p_wrong[rows],
            suggested=found.suggested[rows],
            smoothed=None if found.smoothed is None else found.smoothed[rows],
            flagged=found.flagged[rows],
            repairable=found.repairable[rows],
        )

    return clean


def _afresh(
    job_input: JobInput, examples: Examples, merged: dict[str, str], report: JobReporter
) -> Detector:
    """The job's findings drew on the labels that are now held out, so its method runs again."""
    options = job_input.spec.method
    earlier = EarlierFiles(job_input, examples, merged, report) if job_input.earlier else None
    problem = problem_for(job_input, examples, earlier)

    def clean(rows: Ints, runtime: Runtime) -> Detection:
        part = replace(problem, examples=problem.examples.take(rows))
        return load_method(options.name).detect(part, options, runtime)

    return clean
