"""Finds the wrong labels of a dataset with the method that its spec names."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from labelsieve import files
from labelsieve.arrays import Ints
from labelsieve.errors import InputError
from labelsieve.methods import load_method, saved
from labelsieve.methods.interface import Detection, MethodInput
from labelsieve.methods.scoring import wrong_labels
from labelsieve.methods.summary import summarise
from labelsieve.models.hardware import resolve_device
from labelsieve.schemas.decisions import RefinePlan
from labelsieve.schemas.events import Outcome
from labelsieve.schemas.examples import Examples, hide_held_out
from labelsieve.services.jobs.finding_records import TEST_ROW_FIELDS, from_detection, write_findings
from labelsieve.services.jobs.issue_records import (
    in_listed_order,
    with_earlier_copies,
    write_beside,
)
from labelsieve.services.review.decision_rules import examples_for_refining, with_merged_classes
from labelsieve.worker.earlier_decisions import decided_earlier, left_alone
from labelsieve.worker.history import EarlierFiles, all_merges, read_new_rows
from labelsieve.worker.job_input import JobInput
from labelsieve.worker.judging import judge_for
from labelsieve.worker.own_embeddings import read_embeddings
from labelsieve.worker.own_predictions import read_predictions
from labelsieve.worker.reporter import JobReporter
from labelsieve.worker.separate_test_set import with_test_rows, without_test_rows
from labelsieve.worker.tasks import FINDINGS_FILE, runtime_for


def run(job_input: JobInput, report: JobReporter) -> Outcome:
    started, spec = time.monotonic(), job_input.spec
    report.progress("reading", 0, 1)
    table = job_input.source.open()
    read = read_rows(job_input, table)
    for warning in read.warnings:
        report.warn(warning.code, warning.message)
    examples, rows = read.examples, read.rows
    decided = decided_earlier(table, spec.mapping.label, read, report)
    checked_alone = None if job_input.earlier else job_input.source.mapping
    reviewed = examples_for_refining(read, job_input.decisions, checked_alone)
    if test := _read_test_set(job_input, examples, report):
        examples, reviewed = (with_test_rows(e, test.examples) for e in (examples, reviewed))
        rows = np.append(rows, test.rows)
    if read.gold is not None:
        gold = np.append(read.gold, np.full(len(rows) - len(read.rows), np.nan))
        report.truth = ~np.isnan(gold), wrong_labels(examples, gold)
    merged = all_merges(job_input, RefinePlan.model_validate(job_input.request or {}).merged)
    reviewed = with_merged_classes(reviewed, merged)
    if merged and checked_alone:
        files.check_labels(reviewed, checked_alone)
    earlier = EarlierFiles(job_input, reviewed, merged, report) if job_input.earlier else None

    runtime = runtime_for(job_input, examples.texts, report)
    # The methods that fine-tune know of no split, and leave a row with no label alone.
    problem = problem_for(
        job_input, hide_held_out(reviewed) if spec.method.fine_tunes else reviewed, earlier
    )
    detection = load_method(spec.method.name).detect(problem, spec.method, runtime)
    detection = left_alone(detection, reviewed, decided)
    if earlier:
        detection = earlier.conclude(detection, table, examples, report)
    if not report.epochs:
        report.epoch(1, {}, detection.flagged)

    report.progress("saving", 0, 1)
    summary = summarise(
        read.examples,
        without_test_rows(detection, len(read.rows)),
        rows=table.row_count,
        device=resolve_device(runtime),
        seconds=time.monotonic() - started,
    )
    if not spec.method.detects:  # It looks for no wrong labels, so it counts none.
        summary = summary.model_copy(update={"noise": None})
    model = None
    if detection.save:
        manifest = saved.describe(spec, read.examples, job_input.source.sha256)
        model = saved.pack(detection.save, manifest, job_input.scratch)
    file = _write(job_input, examples, rows, detection, len(read.rows), earlier)
    return Outcome(summary=summary, findings=file, model=model)


def read_rows(job_input: JobInput, table: files.Table) -> files.LabelledRows:
    if job_input.earlier:
        return read_new_rows(job_input, table)
    read = files.read_examples(table, job_input.source.mapping, job_input.settings)
    if source := job_input.others.get("embeddings"):
        embeddings = read_embeddings(source.open(), read.rows)
        read = replace(read, examples=replace(read.examples, embeddings=embeddings))
    if (source := job_input.others.get("predictions")) is None:
        return read
    predictions, notices = read_predictions(source.open(), read.examples, read.rows)
    examples = replace(read.examples, predictions=predictions)
    return replace(read, examples=examples, warnings=read.warnings + notices)


def problem_for(
    job_input: JobInput, examples: Examples, earlier: EarlierFiles | None
) -> MethodInput:
    others = {
        part: files.read_examples(source.open(), source.mapping, job_input.settings, like=examples)
        for part, source in job_input.others.items()
        if part in ("validation", "joint", "pretraining")
    }
    return MethodInput(
        examples,
        job_input.spec.export_strategy,
        pretrained=job_input.model
        and saved.unpack(job_input.model, job_input.scratch / "pretrained"),
        class_descriptions=job_input.spec.class_descriptions or {},
        judge=judge_for(job_input, examples),
        history=earlier.history if earlier else None,
        **{part: read.examples for part, read in others.items()},
    )


def _read_test_set(
    job_input: JobInput, like: Examples, report: JobReporter
) -> files.LabelledRows | None:
    if (source := job_input.others.get("held_out")) is None:
        return None
    table = source.open()
    try:
        if source.mapping.label is not None:
            test = files.read_examples(table, source.mapping, job_input.settings, like=like)
            for warning in test.warnings:
                report.warn(f"test_{warning.code}", f"In the test set: {warning.message}")
            return test
    except InputError as error:
        if error.code != "too_few_rows":
            raise InputError(error.code, f"In the test set: {error.message}") from error
    report.warn(
        "test_labels_unused",
        "No row of the test set has a label that this dataset uses, so only its texts are checked.",
    )
    rows, texts = files.read_texts(table, source.mapping.text or [])
    return files.LabelledRows(
        Examples(like.task, texts, np.full(len(rows), np.nan)), rows, None, []
    )


def _write(
    job_input: JobInput,
    examples: Examples,
    rows: Ints,
    detection: Detection,
    own: int,
    earlier: EarlierFiles | None,
) -> Path:
    """The examples from `own` on are the separate test set's."""
    findings = from_detection(examples, rows, detection, slice(own))
    file = write_findings(job_input.scratch / FINDINGS_FILE, findings)
    if checks := detection.checks:
        issues = in_listed_order(checks.issues, rows, own)
        if earlier:
            issues = with_earlier_copies(issues, checks.earlier_copies, earlier.place)
        write_beside(file, "issues", issues)
    if detection.crowd:
        write_beside(file, "raters", ([rater.model_dump()] for rater in detection.crowd.raters))
    if own < len(examples):
        tested = (
            [job_input.spec.test_dataset_id, *(getattr(each, name) for name in TEST_ROW_FIELDS)]
            for each in from_detection(examples, rows, detection, slice(own, None))
            if each.flagged or each.issues
        )
        write_beside(file, "test_rows", tested)
    return file
