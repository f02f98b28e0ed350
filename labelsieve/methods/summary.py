"""Sums up a detection: how much is wrong, and in which classes, scores and raters."""

from collections import Counter
from typing import get_args

import numpy as np

from labelsieve.checks.results import CheckResult
from labelsieve.methods.interface import Detection
from labelsieve.schemas.common import Estimate
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.issues import IssueKind
from labelsieve.schemas.summary import (
    ClassErrors,
    Confusion,
    Pattern,
    RaterRecord,
    ScoreBand,
    Summary,
    likely_wrong_from,
)

_MOST_LISTED = 200
_MOST_BANDS = 11


def summarise(
    examples: Examples, detection: Detection, *, rows: int, device: str, seconds: float
) -> Summary:
    usable, kind = examples.labelled, examples.kind
    opinions, checks = detection.opinions, detection.checks
    # A file of mined pairs is given a second class, which none of its rows has.
    present = len(np.unique(examples.labels[usable])) if examples.classes else None
    likely = detection.p_wrong >= likely_wrong_from(detection.skill)
    noise = float(detection.p_wrong[usable].mean()) if detection.noise is None else detection.noise
    return Summary(
        rows=rows,
        usable=int(usable.sum()),
        flagged=int(detection.flagged.sum()),
        repairable=int(detection.repairable.sum()),
        likely_wrong=int((detection.flagged & likely).sum()),
        skill=detection.skill,
        task=examples.task,
        classes=len(examples.classes) if kind.has_parts else present,
        class_names=list(examples.classes),
        label_sets=examples.label_sets.members,
        noise=Estimate(value=noise, basis="model"),
        confusion=_confusion(examples, detection)
        if examples.classes and not kind.has_parts
        else [],
        class_errors=_class_errors(examples, detection) if kind.has_parts else [],
        scale=_scale(examples, detection) if kind.scale(examples.labels) else [],
        raters=_raters(examples, detection),
        patterns=[
            Pattern(
                number=number, kind=each.kind, description=each.description, rows=len(each.members)
            )
            for number, each in enumerate(detection.patterns)
        ],
        crowd=detection.crowd.summary if detection.crowd else None,
        opinions=list(opinions.sources) if opinions else [],
        judge=opinions.usage if opinions else None,
        issues=_issue_counts(checks) if checks else {},
        overlaps=list(checks.overlaps) if checks else [],
        held_out=checks.held_out if checks else None,
        reference=detection.reference,
        model=detection.model,
        device=device,
        rows_per_second=round(len(examples) / seconds, 1),
        details=dict(detection.details),
    )


def _confusion(examples: Examples, detection: Detection) -> list[Confusion]:
    flagged, names = detection.flagged, examples.classes
    pairs = Counter(zip(examples.labels[flagged], detection.suggested[flagged], strict=True))
    return [
        Confusion(given=names[int(given)], suggested=names[int(suggested)], rows=rows)
        for (given, suggested), rows in pairs.most_common(_MOST_LISTED)
    ]


def _class_errors(examples: Examples, detection: Detection) -> list[ClassErrors]:
    kind, flagged = examples.kind, detection.flagged
    missing, extra = Counter[str](), Counter[str]()
    for given, suggested in zip(
        examples.labels[flagged], detection.suggested[flagged], strict=True
    ):
        lacks, has = kind.differences(given, suggested)
        missing.update(lacks)
        extra.update(has)
    rows = np.bincount(kind.sets.cells(examples.labels)[1], minlength=kind.outputs).tolist()
    errors = [
        ClassErrors(name=name, rows=count, missing=missing[name], extra=extra[name])
        for name, count in zip(examples.classes, rows, strict=True)
    ]
    return sorted(errors, key=lambda each: -each.missing - each.extra)[:_MOST_LISTED]


def _issue_counts(checks: CheckResult) -> dict[str, int]:
    counts = Counter(issue.kind for issue in checks.issues)
    return {kind: counts[kind] for kind in get_args(IssueKind)}


def _scale(examples: Examples, detection: Detection) -> list[ScoreBand]:
    usable = examples.labelled
    given, suggested = examples.labels[usable], detection.suggested[usable]
    flagged = detection.flagged[usable]
    scores = np.unique(np.concatenate([given, suggested[flagged]]))
    if len(scores) > _MOST_BANDS:
        edges = np.linspace(scores[0], scores[-1], _MOST_BANDS)[:-1]
        firsts = np.unique(np.searchsorted(scores, edges))
    else:
        firsts = np.arange(len(scores))
    lows, highs = scores[firsts], scores[np.append(firsts[1:], len(scores)) - 1]
    given_band = np.searchsorted(lows, given, side="right") - 1
    suggested_band = np.searchsorted(lows, suggested, side="right") - 1
    bands = []
    for band, (low, high) in enumerate(zip(lows, highs, strict=True)):
        inside = given_band == band
        moves = np.bincount(suggested_band[inside & flagged], minlength=len(lows))
        bands.append(
            ScoreBand(
                low=low,
                high=high,
                rows=int(inside.sum()),
                flagged=int(moves.sum()),
                suggested=moves.tolist(),
            )
        )
    return bands


def _raters(examples: Examples, detection: Detection) -> list[RaterRecord]:
    if examples.raters is None:
        return []
    known = examples.labelled & (examples.raters >= 0)
    raters, names = examples.raters[known], examples.rater_names
    rows = np.bincount(raters)
    flagged = np.bincount(raters, detection.flagged[known])
    p_wrong = np.bincount(raters, detection.p_wrong[known])
    records = [
        RaterRecord(
            rater=names[i], rows=int(rows[i]), flagged=int(flagged[i]), noise=p_wrong[i] / rows[i]
        )
        for i in np.flatnonzero(rows)
    ]
    return sorted(records, key=lambda record: -record.noise)[:_MOST_LISTED]
