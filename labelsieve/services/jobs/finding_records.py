"""A finding as it passes between a job's process, the database and an export.

A new field is a line in `FindingRecord`, a column of the same name in the findings table, and its
value in `from_detection`. A job's child process imports this, so it must not import the database.
"""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from labelsieve.arrays import Floats, Ints
from labelsieve.methods.interface import Detection
from labelsieve.schemas.examples import Examples

_BATCH = 500
"""One call of the JSON library for each finding would take several times as long."""


class FindingRecord(NamedTuple):
    """Labels are numbers here, as in `Examples.labels`. An empty one is None."""

    row: int
    given: float | None = None
    suggested: float | None = None
    smoothed: float | None = None
    p_wrong: float | None = None
    flagged: bool = False
    repairable: bool = False
    # The large fields start here. See `BRIEF_FIELDS`.
    texts: Sequence[str] = ()
    reason: str | None = None
    neighbours: list[int] | None = None
    patterns: int | None = None
    """Bit n is set if the row is one of the summary's pattern n."""


BRIEF_FIELDS = FindingRecord._fields[: FindingRecord._fields.index("texts")]
"""All that an export or a verdict reads back. They leave the other fields at their defaults."""


def from_detection(examples: Examples, rows: Ints, detection: Detection) -> Iterator[FindingRecord]:
    """Most suspect first. `rows` has each example's data row."""
    smoothed = detection.suggested if detection.smoothed is None else detection.smoothed
    smooths = "smooth" in examples.kind.strategies
    patterns = np.zeros(len(examples), np.int64)
    for number, pattern in enumerate(detection.patterns):
        patterns[pattern.members] |= 1 << number
    for i in np.argsort(-detection.p_wrong, kind="stable").tolist():
        near = () if detection.neighbours is None else detection.neighbours[i]
        yield FindingRecord(
            row=int(rows[i]),
            given=_number(examples.labels, i),
            suggested=_number(detection.suggested, i),
            smoothed=_number(smoothed, i) if smooths else None,
            p_wrong=float(detection.p_wrong[i]),
            flagged=bool(detection.flagged[i]),
            repairable=bool(detection.repairable[i]),
            texts=examples.texts[i],
            reason=None if detection.reasons is None else detection.reasons[i],
            neighbours=[int(rows[j]) for j in near if j >= 0] or None,
            patterns=int(patterns[i]) or None,
        )


def to_detection(findings: Sequence[FindingRecord]) -> Detection:
    """The arrays of a detection, with an entry for each of `findings` in turn."""
    return Detection(
        p_wrong=np.array([finding.p_wrong for finding in findings], float),
        suggested=np.array([finding.suggested for finding in findings], float),
        smoothed=np.array([finding.smoothed for finding in findings], float),
        flagged=np.array([finding.flagged for finding in findings], bool),
        repairable=np.array([finding.repairable for finding in findings], bool),
        model=None,
    )


def write_findings(path: Path, findings: Iterable[FindingRecord]) -> Path:
    """Writes a line of JSON for each batch, with a list of values under each field's name."""
    remaining = iter(findings)
    with path.open("w", encoding="utf-8") as file:
        while batch := list(islice(remaining, _BATCH)):
            columns = dict(zip(FindingRecord._fields, zip(*batch, strict=True), strict=True))
            print(json.dumps(columns, allow_nan=False), file=file)
    return path


def read_findings(path: Path) -> Iterator[FindingRecord]:
    with path.open(encoding="utf-8") as lines:
        for columns in map(json.loads, lines):
            yield from map(FindingRecord, *(columns[name] for name in FindingRecord._fields))


def _number(values: Floats, position: int) -> float | None:
    value = float(values[position])
    return None if math.isnan(value) else value
