"""Finds the wrong labels of a dataset with the method that its spec names."""

import json
import math
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from labelsieve import files
from labelsieve.arrays import Floats, Ints
from labelsieve.methods import load_method, saved
from labelsieve.methods.interface import Detection, MethodInput
from labelsieve.methods.scoring import wrong_labels
from labelsieve.methods.summary import summarise
from labelsieve.models.hardware import resolve_device
from labelsieve.schemas.events import Outcome
from labelsieve.schemas.examples import Examples
from labelsieve.worker.job_input import JobInput
from labelsieve.worker.reporter import JobReporter
from labelsieve.worker.tasks import runtime_for


def run(order: JobInput, report: JobReporter) -> Outcome:
    started = time.monotonic()
    report.progress("reading", 0, 1)
    table = order.source.open()
    read = files.read_examples(table, order.source.mapping, order.settings)
    for warning in read.warnings:
        report.warn(warning.code, warning.message)
    examples = read.examples
    if read.gold is not None:
        report.truth = ~np.isnan(read.gold), wrong_labels(examples, read.gold)

    runtime = runtime_for(order, examples.texts, report)
    problem = problem_for(order, _as_reviewed(order, read))
    detection = load_method(order.spec.method.name).detect(problem, order.spec.method, runtime)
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
    if order.spec.method.name == "baseline":  # It looks for no wrong labels, so it counts none.
        summary = summary.model_copy(update={"noise": None})
    model = None
    if detection.save:
        manifest = saved.describe(order.spec, examples, order.source.sha256)
        model = saved.pack(detection.save, manifest, order.scratch)
    findings = write_findings(order.scratch, _findings(examples, read.rows, detection))
    return Outcome(summary=summary, findings=findings, model=model)


def _as_reviewed(order: JobInput, read: files.LabelledRows) -> Examples:
    """Leaves out decisions in bulk, which would teach the detector its own guesses."""
    singly = [word for word in order.decisions if not word.in_bulk]
    examples = with_decisions(order.model_copy(update={"decisions": singly}), read)
    if singly:  # Dropping rows may have left too few.
        files.check_labels(examples, order.source.mapping)
    return examples


def with_decisions(order: JobInput, read: files.LabelledRows) -> Examples:
    """A row that a person kept or relabelled becomes verified, and a dropped one loses its label.

    A decision in bulk changes the label but verifies nothing: it may only be the model's own
    suggestion, accepted unseen.
    """
    examples = read.examples
    if not order.decisions:
        return examples
    labels = examples.labels.copy()
    verified = (
        np.full(len(labels), np.nan) if examples.verified is None else examples.verified.copy()
    )
    positions = {row: position for position, row in enumerate(read.rows.tolist())}
    classes = {files.label_key(name): index for index, name in enumerate(examples.classes)}
    for word in order.decisions:
        position = positions.get(word.row)
        if position is None or (word.in_bulk and word.action == "keep"):
            continue
        if word.label is None:
            right = labels[position] if word.action == "keep" else math.nan
        elif examples.task == "score":
            right = float(word.label)
        else:
            right = classes.get(files.label_key(str(word.label)), math.nan)
        if word.in_bulk or math.isnan(right):
            labels[position], verified[position] = right, math.nan
        else:
            verified[position] = right
    return replace(examples, labels=labels, verified=verified)


def write_findings(scratch: Path, findings: Iterator[list[Any]]) -> Path:
    path = scratch / "findings.jsonl"
    with path.open("w", encoding="utf-8") as file:
        encode = json.JSONEncoder(allow_nan=False).encode
        file.writelines(encode(finding) + "\n" for finding in findings)
    return path


def problem_for(order: JobInput, examples: Examples) -> MethodInput:
    others = {
        part: files.read_examples(source.open(), source.mapping, order.settings, like=examples)
        for part, source in order.others.items()
    }
    return MethodInput(
        examples,
        order.spec.strategy or "repair",
        pretrained=order.model and saved.unpack(order.model, order.scratch / "pretrained"),
        **{part: read.examples for part, read in others.items()},
    )


def _findings(examples: Examples, rows: Ints, detection: Detection) -> Iterator[list[Any]]:
    smoothed = detection.suggested if detection.smoothed is None else detection.smoothed
    for i in np.argsort(-detection.p_wrong, kind="stable").tolist():
        near = () if detection.neighbours is None else detection.neighbours[i]
        yield [
            int(rows[i]),
            examples.texts[i],
            _number(examples.labels, i),
            _number(detection.suggested, i),
            _number(smoothed, i) if examples.task == "score" else None,
            float(detection.p_wrong[i]),
            bool(detection.flagged[i]),
            bool(detection.repairable[i]),
            None if detection.reasons is None else detection.reasons[i],
            [int(rows[j]) for j in near if j >= 0] or None,
        ]


def _number(values: Floats, position: int) -> float | None:
    value = float(values[position])
    return None if math.isnan(value) else value
