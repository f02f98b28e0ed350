"""Labels a dataset with an earlier job's model."""

import time

from labelsieve import files
from labelsieve.methods import saved
from labelsieve.models.hardware import resolve_device
from labelsieve.schemas.events import Outcome
from labelsieve.schemas.summary import Summary
from labelsieve.worker.job_input import JobInput
from labelsieve.worker.reporter import JobReporter
from labelsieve.worker.tasks import runtime_for
from labelsieve.worker.tasks.clean import write_findings


def run(order: JobInput, report: JobReporter) -> Outcome:
    assert order.model is not None
    started = time.monotonic()
    report.progress("reading", 0, 1)
    table = order.source.open()
    rows, texts = files.read_texts(table, order.source.mapping.text or [])
    runtime = runtime_for(order, texts, report)
    folder = saved.unpack(order.model, order.scratch / "model")
    manifest = saved.read_manifest(folder)
    labels = saved.best_labels(manifest, saved.predict(folder, texts, runtime)).tolist()
    findings = (
        [row, row_texts, None, label, None, None, False, False, None, None]
        for row, row_texts, label in zip(rows.tolist(), texts, labels, strict=True)
    )
    summary = Summary(
        rows=table.row_count,
        usable=len(rows),
        flagged=0,
        repairable=0,
        task=manifest.task,
        classes=len(manifest.classes) or None,
        class_names=manifest.classes,
        noise=None,
        model=order.spec.method.model,
        device=resolve_device(runtime),
        rows_per_second=round(len(rows) / (time.monotonic() - started), 1),
    )
    return Outcome(summary=summary, findings=write_findings(order.scratch, findings))
