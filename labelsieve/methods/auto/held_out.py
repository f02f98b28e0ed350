"""Held-out rows teach nothing. They are judged afterwards, by what the training rows taught."""

from typing import TYPE_CHECKING

import numpy as np

from labelsieve.arrays import Bools, Floats
from labelsieve.schemas.examples import MIN_CLASS_ROWS, Examples

if TYPE_CHECKING:
    from labelsieve.methods.auto.findings import Findings


def flag_held_out(findings: "Findings", given: Examples, p_wrong: Floats) -> None:
    """Adds the held-out rows to findings that were decided without them. None is repairable.

    `p_wrong` is from before that decision, which cleared it for rows that had no label.
    """
    if given.held_out is None:
        return
    findings.examples, labels = given, given.labels
    if given.verified is not None:
        findings.verified = given.verified
    tested = given.held_out & given.labelled
    checked = tested & findings.checkable & _learnable(given, given.held_out)
    findings.p_wrong[checked] = p_wrong[checked]
    findings.flagged |= checked & (p_wrong >= findings.cut) & (findings.suggested != labels)
    findings.suggested = np.where(tested & ~findings.flagged, labels, findings.suggested)
    findings.smoothed = np.where(tested, labels, findings.smoothed)
    findings.follow_verified()
    findings.repairable &= ~given.held_out


def _learnable(examples: Examples, held_out: Bools) -> Bools:
    """A class that the training rows hardly have would be doubted wherever it stood."""
    strata = examples.kind.strata(examples.labels)
    if strata is None:
        return np.ones(len(examples), bool)
    return np.asarray(np.bincount(strata + 1, ~held_out)[strata + 1] >= MIN_CLASS_ROWS)
