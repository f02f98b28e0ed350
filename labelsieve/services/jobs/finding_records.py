"""A finding as it passes between a job's process, the database and an export.

A new field is a line in `FindingRecord`, a column of the same name in the findings table, and its
value in `from_detection`. A job's child process imports this, so it must not import the database.
"""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from labelsieve.arrays import Floats, Ints
from labelsieve.labels import LabelKind
from labelsieve.methods.interface import Detection
from labelsieve.schemas.common import Label
from labelsieve.schemas.examples import Examples
from labelsieve.services.jobs.issue_records import bits_of_examples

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
    held_out: bool | None = None
    issues: int | None = None
    """The sum of the `BITS` of its kinds of issue."""
    consensus: float | None = None
    confidence: float | None = None
    # The large fields start here. See `BRIEF_FIELDS`.
    texts: Sequence[str] = ()
    reason: str | None = None
    neighbours: list[int] | None = None
    patterns: int | None = None
    """Bit n is set if the row is one of the summary's pattern n."""
    unsure_rank: int | None = None
    """For an item that needs another rating: its place among those, the least sure first."""
    votes: list[tuple[str | None, float]] | None = None
    """For an item of a crowd: each rating's rater and label."""
    opinions: list[dict[str, Any]] | None = None
    x: float | None = None
    y: float | None = None


BRIEF_FIELDS = FindingRecord._fields[: FindingRecord._fields.index("texts")]
"""All that an export or a verdict reads back. They leave the other fields at their defaults."""


TEST_ROW_FIELDS = ("row", "texts", "given", "suggested", "p_wrong", "flagged", "reason")
"""All that is kept of a row of a separate test set."""


def label_of(kind: LabelKind, number: float | None) -> Label | None:
    return None if number is None else kind.label(number)


def from_detection(
    examples: Examples, rows: Ints, detection: Detection, part: slice = slice(None)
) -> Iterator[FindingRecord]:
    """The findings of a `part` of the examples, most suspect first. `rows` has their data rows."""
    checks, crowd = detection.checks, detection.crowd
    issues = bits_of_examples(checks.issues if checks else (), len(examples))
    positions = checks.positions.round(4) if checks and checks.positions is not None else None
    opinions = detection.opinions.of_example if detection.opinions else {}
    chosen = np.arange(len(examples))[part]
    unsure = chosen[np.argsort(crowd.confidence[part], kind="stable")] if crowd else chosen
    unsure_ranks = {i: n for n, i in enumerate(unsure[: crowd.summary.unsure if crowd else 0])}
    smoothed = detection.suggested if detection.smoothed is None else detection.smoothed
    smooths = "smooth" in examples.kind.strategies
    patterns = np.zeros(len(examples), np.int64)
    for number, pattern in enumerate(detection.patterns):
        patterns[pattern.members] |= 1 << number
    for i in chosen[np.argsort(-detection.p_wrong[part], kind="stable")].tolist():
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
            held_out=examples.held_out is not None and bool(examples.held_out[i]),
            issues=int(issues[i]) or None,
            consensus=_number(crowd.consensus, i) if crowd else None,
            confidence=_number(crowd.confidence, i) if crowd else None,
            unsure_rank=unsure_ranks.get(i),
            votes=_votes(examples, i),
            opinions=[each.model_dump() for each in opinions.get(i, ())] or None,
            x=None if positions is None else float(positions[i, 0]),
            y=None if positions is None else float(positions[i, 1]),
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


def _votes(examples: Examples, item: int) -> list[tuple[str | None, float]] | None:
    if (ratings := examples.ratings) is None:
        return None
    own = slice(*np.searchsorted(ratings.items, [item, item + 1]))
    names = [examples.rater_names[n] if n >= 0 else None for n in ratings.raters[own].tolist()]
    return list(zip(names, ratings.labels[own].tolist(), strict=True))


def _number(values: Floats, position: int) -> float | None:
    value = float(values[position])
    return None if math.isnan(value) else value
