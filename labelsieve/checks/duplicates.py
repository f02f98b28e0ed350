"""Rows that are exact or near copies of one another."""

from collections.abc import Iterator

import numpy as np

from labelsieve.checks.results import FoundIssue
from labelsieve.checks.rows import Rows


def find_duplicates(rows: Rows) -> Iterator[FoundIssue]:
    groups, examples = rows.copies.groups, rows.examples
    sizes = np.bincount(groups)
    taught = np.flatnonzero(examples.labelled & ~rows.held_out)
    low, high = np.full(len(sizes), np.inf), np.full(len(sizes), -np.inf)
    np.minimum.at(low, groups[taught], examples.labels[taught])
    np.maximum.at(high, groups[taught], examples.labels[taught])
    conflicting = high - low > examples.kind.tolerance(examples.labels[taught])
    reworded = np.bincount(groups, rows.copies.wordings != rows.copies.wordings[groups]) > 0

    for row in np.flatnonzero(sizes[groups] > 1).tolist():
        group = int(groups[row])
        others = "another row" if sizes[group] == 2 else f"{sizes[group] - 1:,} other rows"
        reason = f"It has {'nearly ' if reworded[group] else ''}the same text as {others}."
        if conflicting[group]:
            reason += " Their labels differ."
        yield FoundIssue(row, "duplicate", float(rows.copies.similarity[row]), reason, group)
