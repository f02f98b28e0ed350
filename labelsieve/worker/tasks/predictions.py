"""Labels a dataset with an earlier job's model."""

import time

from labelsieve import files
from labelsieve.methods import saved
from labelsieve.models.hardware import resolve_device
from labelsieve.schemas.events import Outcome
from labelsieve.schemas.summary import Summary
from labelsieve.services.jobs.finding_records import FindingRecord, write_findings
from labelsieve.worker.job_input import JobInput
from labelsieve.worker.reporter import JobReporter
from labelsieve.worker.tasks import FINDINGS_FILE, runtime_for


def run(job_input: JobInput, report: JobReporter) -> Outcome:
    assert job_input.model is not None
    started = time.monotonic()
    report.progress("reading", 0, 1)
    table = job_input.source.open()
    rows, texts = files.read_texts(table, job_input.source.mapping.text or [])
    runtime = runtime_for(job_input, texts, report)
    folder = saved.unpack(job_input.model, job_input.scratch / "model")
    manifest = saved.read_manifest(folder)
    labels = saved.best_labels(manifest, saved.predict(folder, texts, runtime)).tolist()
    findings = (
        FindingRecord(row=row, texts=row_texts, suggested=label)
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
        label_sets=manifest.kind.sets.members,
        noise=None,
        model=job_input.spec.method.model,
        device=resolve_device(runtime),
        rows_per_second=round(len(rows) / (time.monotonic() - started), 1),
    )
    file = write_findings(job_input.scratch / FINDINGS_FILE, findings)
    return Outcome(summary=summary, findings=file)
