"""The model that a job keeps: the probe, trained on the labels as they are now believed to be."""

from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from labelsieve.methods.auto import probe
from labelsieve.methods.auto.beliefs import Judge, one_hot
from labelsieve.methods.auto.evidence import Evidence
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.mined import mined_class
from labelsieve.models.runtime import Runtime

_MINED_ROWS = 1500


def save_model(
    encoder: str,
    evidence: Evidence,
    judge: Judge,
    findings: Findings,
    runtime: Runtime,
    folder: Path,
) -> None:
    sample = evidence.sample
    with threadpool_limits(1, "blas"):
        if sample.examples.task == "score":
            targets = findings.smoothed[sample.rows, None]
        else:
            verified = one_hot(sample.verified, len(sample.examples.classes))
            targets = np.where(verified.any(axis=1, keepdims=True), verified, judge(sample).chances)
        if evidence.ridge and evidence.feature_map and sample.features is not None:
            head = probe.fit_head(evidence.ridge, sample.features, sample.folds, targets)
            probe.save(folder, encoder, evidence.feature_map, head)
            return

    # Mined pairs may hold no mismatch at all, so their model also learns from shuffled ones.
    pairs = sample.examples.texts[:_MINED_ROWS]
    shuffled = [(pair[0], pairs[index - 1][1]) for index, pair in enumerate(pairs)]
    mismatch = np.full(len(pairs), float(not mined_class(sample.examples)))
    targets = np.vstack([targets[:_MINED_ROWS], one_hot(mismatch, targets.shape[1])])
    student = probe.Probe([*pairs, *shuffled], runtime, encoder)
    head = student.fit(targets)
    probe.save(folder, encoder, student.feature_map, head)
