"""A separate test set is checked as held-out rows, behind the dataset's own."""

from dataclasses import replace

import numpy as np

from labelsieve.methods.interface import Detection
from labelsieve.schemas.examples import Examples, joined


def with_test_rows(own: Examples, test: Examples) -> Examples:
    """`test` numbers its labels as `own` does. Only its texts and labels are taken."""
    return joined(
        own, Examples(own.task, test.texts, test.labels, held_out=np.ones(len(test), bool))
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
