"""Why a row is doubted: a reason in plain words."""

import numpy as np

from labelsieve.arrays import Ints
from labelsieve.methods.auto.evidence.source import EvidenceSource
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.noise.model import NoiseModel
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.methods.auto.words import WordEvidence, WordIndex, listed, pair_sentence

_TUNED = PARAMETERS.reasons


def give_reasons(
    findings: Findings, model: NoiseModel, neighbours: Ints | None, words: WordIndex
) -> list[str | None]:
    """One for each flagged row."""
    examples, show = findings.examples, findings.examples.kind.show
    conflicting = model.context.votes.conflicting(findings.tolerance)
    notes = _provenance_notes(findings)
    evidence = WordEvidence(findings, words)
    reasons: list[str | None] = [None] * len(examples)
    for row in np.flatnonzero(findings.flagged).tolist():
        given, suggested = show(examples.labels[row]), show(findings.suggested[row])
        if not np.isnan(findings.verified[row]):
            reasons[row] = f"It was verified as {suggested}."
            continue
        reason = findings.reasons[row].format(given=given, suggested=suggested)
        if examples.kind.has_parts:
            # The usual reason would only spell out both sets again.
            source = "" if findings.reasons[row] == EvidenceSource.reason else f" {reason}"
            reason = _differences(findings, row) + source
        reason += pair_sentence(examples.texts[row]) if examples.paired else evidence.sentence(row)
        if neighbours is not None and model.uses_kernel:
            reason += _neighbour_note(findings, row, neighbours[row])
        if conflicting[row]:
            reason += " The same text has a different label in another row."
        reasons[row] = reason + notes[row]
    return reasons


def _differences(findings: Findings, row: int) -> str:
    examples = findings.examples
    missing, extra = examples.kind.differences(examples.labels[row], findings.suggested[row])
    return " ".join(
        f"{listed(names)} {'seem' if names[1:] else 'seems'} to be {fault}."
        for names, fault in ((missing, "missing"), (extra, "extra"))
        if names
    )


def _neighbour_note(findings: Findings, row: int, neighbours: Ints) -> str:
    labels = findings.examples.labels[neighbours[neighbours >= 0]]
    agree = int((np.abs(labels - findings.suggested[row]) <= findings.tolerance).sum())
    if 2 * agree <= len(labels):
        return ""
    return f" {agree} of its {len(labels)} nearest rows point the same way."


def _provenance_notes(findings: Findings) -> list[str]:
    examples, notes = findings.examples, [""] * len(findings.examples)
    if examples.confidence is not None and not np.isnan(examples.confidence).all():
        low = examples.confidence <= np.nanquantile(
            examples.confidence, _TUNED.low_confidence_quantile
        )
        low &= examples.confidence < np.nanmedian(examples.confidence)
        for row in np.flatnonzero(low & findings.flagged):
            notes[row] += " Its confidence is low."
    if examples.raters is not None:
        raters = examples.raters + 1
        flags = np.bincount(raters, findings.flagged)
        expected = findings.flagged.mean() * np.bincount(raters)
        often = (flags >= _TUNED.min_rater_flags) & (flags > _TUNED.rater_flag_ratio * expected)
        for row in np.flatnonzero(often[raters] & (raters > 0) & findings.flagged):
            name = examples.rater_names[examples.raters[row]]
            notes[row] += f" Labels from “{name}” are flagged more often than the others."
    return notes
