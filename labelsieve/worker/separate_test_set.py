"""A separate test set is checked as held-out rows, behind the dataset's own."""

from dataclasses import replace

import numpy as np

from labelsieve.arrays import Floats
from labelsieve.methods.interface import Detection
from labelsieve.schemas.examples import Examples


def with_test_rows(own: Examples, test: Examples) -> Examples:
    """`test` numbers its labels as `own` does. Only its texts and labels are taken."""
    count = len(test)

    def empty_behind(values: Floats | None) -> Floats | None:
        if values is None:
            return None
        return np.concatenate([values, np.full((count, *values.shape[1:]), np.nan)])

    held_out = np.zeros(len(own), bool) if own.held_out is None else own.held_out
    groups = own.groups
    return replace(
        own,
        texts=[*own.texts, *test.texts],
        labels=np.append(own.labels, test.labels),
        held_out=np.append(held_out, np.ones(count, bool)),
        verified=empty_behind(own.verified),
        confidence=empty_behind(own.confidence),
        opinions=empty_behind(own.opinions),
        groups=None if groups is None else np.append(groups, groups.max() + 1 + np.arange(count)),
        raters=None if own.raters is None else np.append(own.raters, np.full(count, -1)),
    )


def without_test_rows(detection: Detection, own: int) -> Detection:
    """What a summary counts of the first `own` examples. The checks still cover all."""
    patterns = [replace(p, members=p.members[p.members < own]) for p in detection.patterns]
    return replace(
        detection,
        p_wrong=detection.p_wrong[:own],
        suggested=detection.suggested[:own],
        flagged=detection.flagged[:own],
        repairable=detection.repairable[:own],
        patterns=patterns,
    )
