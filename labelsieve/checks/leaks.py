"""Held-out rows that copy a training row, and how much they flatter a test score."""

from collections.abc import Iterator

import numpy as np

from labelsieve.arrays import Bools
from labelsieve.checks.results import FoundIssue
from labelsieve.checks.rows import Rows
from labelsieve.schemas.issues import HeldOut


def find_leaks(rows: Rows) -> Iterator[FoundIssue]:
    copies = rows.copies
    exact = np.isin(copies.wordings, copies.wordings[~rows.held_out])
    for row in np.flatnonzero(_leaked(rows)).tolist():
        reason = f"This held-out row is {'a' if exact[row] else 'a near'} copy of a training row."
        score = 1.0 if exact[row] else min(float(copies.similarity[row]), 0.99)
        yield FoundIssue(row, "leak", score, reason, int(copies.groups[row]))


def describe_held_out(rows: Rows, flagged: Bools) -> HeldOut | None:
    if not rows.held_out.any():
        return None
    leaked, tested = _leaked(rows), rows.held_out & rows.examples.labelled
    score = _score(rows, tested)
    return HeldOut(
        rows=int(rows.held_out.sum()),
        flagged=int(flagged[rows.held_out].sum()),
        leaks=int(leaked.sum()),
        measure=None if score is None else rows.examples.kind.measure,
        score=score,
        score_without_leaks=_score(rows, tested & ~leaked),
    )


def _leaked(rows: Rows) -> Bools:
    return np.asarray(rows.held_out & ~rows.held_out[rows.copies.groups])


def _score(rows: Rows, tested: Bools) -> float | None:
    if rows.predictions is None or not tested.any():
        return None
    examples = rows.examples
    given = examples.labels[tested]
    predicted = examples.kind.from_targets(
        rows.predictions[tested], examples.labels[rows.reference]
    )
    if examples.kind.measure != "pearson":
        return float(examples.kind.credit(predicted, given).mean())
    if not (np.ptp(given) and np.ptp(predicted)):
        return None
    return float(np.corrcoef(predicted, given)[0, 1])
