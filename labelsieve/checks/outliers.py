"""Rows that are unlike all the others."""

from collections.abc import Iterator

import numpy as np

from labelsieve.checks.parameters import PARAMETERS
from labelsieve.checks.results import FoundIssue
from labelsieve.checks.rows import Rows
from labelsieve.checks.spread import as_score, deviations


def find_outliers(rows: Rows) -> Iterator[FoundIssue]:
    if rows.neighbours is None or len(rows.reference) <= PARAMETERS.neighbours:
        return
    distance = 1 - rows.neighbours.likeness[:, : PARAMETERS.outlier_neighbours].mean(axis=1)
    far = deviations(distance, distance[rows.reference], 0.03)
    for row in np.flatnonzero(far > PARAMETERS.outlier_deviations).tolist():
        score = as_score(far[row], PARAMETERS.outlier_deviations)
        yield FoundIssue(row, "outlier", score, "It is about something that no other row is about.")
