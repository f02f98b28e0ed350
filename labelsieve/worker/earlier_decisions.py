"""A label that a person gave in an earlier cleaning of the file still beats the model."""

from dataclasses import replace

import numpy as np

from labelsieve import files
from labelsieve.arrays import Bools
from labelsieve.methods.interface import Detection
from labelsieve.schemas.examples import Examples
from labelsieve.sentences.figures import count
from labelsieve.worker.reporter import JobReporter


def decided_earlier(
    table: files.Table, label: str | None, read: files.LabelledRows, report: JobReporter
) -> Bools:
    """An entry for each of the examples that were read."""
    decided = np.isin(read.rows, list(files.rows_decided_earlier(table, label)))
    if total := int(decided.sum()):
        report.warn(
            "decided_earlier",
            f'"sieve_source" says that a person decided on {count(total, "label")} in an earlier '
            "cleaning. The model neither flags nor changes those. To check them again, remove "
            "that column.",
        )
    return decided


def left_alone(detection: Detection, examples: Examples, decided: Bools) -> Detection:
    """They are not taught as verified, since a decision in bulk or a merge looks the same.

    The rows of a separate test set follow those of `decided`. A verified label is newer, and holds.
    """
    if not decided.any():
        return detection
    settled = np.pad(decided, (0, len(examples) - len(decided))) & examples.labelled
    if examples.verified is not None:
        settled &= np.isnan(examples.verified)
    labels, smoothed, reasons = examples.labels, detection.smoothed, detection.reasons
    patterns = (
        replace(each, members=each.members[~settled[each.members]]) for each in detection.patterns
    )
    return replace(
        detection,
        p_wrong=np.where(settled, 0, detection.p_wrong),
        suggested=np.where(settled, labels, detection.suggested),
        smoothed=None if smoothed is None else np.where(settled, labels, smoothed),
        flagged=detection.flagged & ~settled,
        repairable=detection.repairable & ~settled,
        reasons=None
        if reasons is None
        else np.where(settled, np.array(None), np.array(reasons, object)).tolist(),
        patterns=[each for each in patterns if len(each.members)],
    )
