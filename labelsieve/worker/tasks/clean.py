"""Finds the wrong labels of a dataset with the method that its spec names."""

import time

import numpy as np

from labelsieve import files
from labelsieve.methods import load_method, saved
from labelsieve.methods.interface import MethodInput
from labelsieve.methods.scoring import wrong_labels
from labelsieve.methods.summary import summarise
from labelsieve.models.hardware import resolve_device
from labelsieve.schemas.events import Outcome
from labelsieve.schemas.examples import Examples
from labelsieve.services.jobs.finding_records import from_detection, write_findings
from labelsieve.services.review.decision_rules import examples_for_refining
from labelsieve.worker.job_input import JobInput
from labelsieve.worker.reporter import JobReporter
from labelsieve.worker.tasks import FINDINGS_FILE, runtime_for


def run(job_input: JobInput, report: JobReporter) -> Outcome:
    started = time.monotonic()
    report.progress("reading", 0, 1)
    table = job_input.source.open()
    read = files.read_examples(table, job_input.source.mapping, job_input.settings)
    for warning in read.warnings:
        report.warn(warning.code, warning.message)
    examples = read.examples
    if read.gold is not None:
        report.truth = ~np.isnan(read.gold), wrong_labels(examples, read.gold)

    runtime = runtime_for(job_input, examples.texts, report)
    reviewed = examples_for_refining(read, job_input.decisions, job_input.source.mapping)
    problem = problem_for(job_input, reviewed)
    detection = load_method(job_input.spec.method.name).detect(
        problem, job_input.spec.method, runtime
    )
    if not report.epochs:
        report.epoch(1, {}, detection.flagged)

    report.progress("saving", 0, 1)
    summary = summarise(
        examples,
        detection,
        rows=table.row_count,
        device=resolve_device(runtime),
        seconds=time.monotonic() - started,
    )
    if not job_input.spec.method.detects:  # It looks for no wrong labels, so it counts none.
        summary = summary.model_copy(update={"noise": None})
    model = None
    if detection.save:
        manifest = saved.describe(job_input.spec, examples, job_input.source.sha256)
        model = saved.pack(detection.save, manifest, job_input.scratch)
    findings = from_detection(examples, read.rows, detection)
    file = write_findings(job_input.scratch / FINDINGS_FILE, findings)
    return Outcome(summary=summary, findings=file, model=model)


def problem_for(job_input: JobInput, examples: Examples) -> MethodInput:
    others = {
        part: files.read_examples(source.open(), source.mapping, job_input.settings, like=examples)
        for part, source in job_input.others.items()
    }
    return MethodInput(
        examples,
        job_input.spec.strategy or "repair",
        pretrained=job_input.model
        and saved.unpack(job_input.model, job_input.scratch / "pretrained"),
        **{part: read.examples for part, read in others.items()},
    )
