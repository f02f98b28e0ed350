"""The findings on new rows. What the earlier rows cannot judge is reported and left as it is, and
what a person decided on an earlier row holds for its copies."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelsieve.arrays import Bools, Floats
from labelsieve.checks.history import HistoryChecks
from labelsieve.methods.auto.context import Context
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.prose import join_phrases
from labelsieve.schemas.examples import MIN_CLASS_ROWS, Examples
from labelsieve.schemas.reference import NewClass

_UNCHECKED_DOUBT = 0.1
"""Scales the `p_wrong` of a new topic's rows, which keep their order below the real doubts."""
_MIN_ROWS_TO_DISAGREE = 10
_MAX_WRONG, _MAX_WRONG_IN_CLASS = 0.5, 0.8
_MAX_OFF_SCALE = 0.2
_MAX_SPARED_FLAGS = 0.2
_MOST_NAMED = 5


class NewRows:
    def __init__(self, given: Examples, earlier: Examples) -> None:
        """`earlier` has the rows of the history that teach."""
        self.findings, kind = Findings(given), given.kind
        self._given, self._open = given, given.labelled & np.isnan(self.findings.verified)
        taught = earlier.labels
        if earlier.verified is not None:
            taught = np.where(np.isnan(earlier.verified), taught, earlier.verified)
        self.findings.tolerance, self.bounds = kind.tolerance(taught), kind.bounds(taught)
        self._class_rows = kind.targets(taught).sum(axis=0) if given.classes else np.empty(0)
        self._unknown = self._with_class(self._class_rows < MIN_CLASS_ROWS)
        low, high = self.bounds or (-np.inf, np.inf)
        labels, near = self._given.labels, self.findings.tolerance
        self._off_scale = (labels < low - near) | (labels > high + near)
        self._foreign = self._unknown | self._off_scale
        """Rows whose labels may not mean what the earlier ones do."""
        self.spared = np.zeros(len(given), bool)
        """Rows that the model may not change."""
        self.checkable = replace(
            given,
            labels=np.where(self._foreign, np.nan, labels),
            new=np.ones(len(given), bool),
        )
        """The rows as the detector is to see them."""

    def take(self, both: Findings, reasons: Sequence[str | None]) -> None:
        """`both` begins with the new rows."""
        own = slice(len(self._given))
        for name in ("p_wrong", "suggested", "smoothed", "flagged", "repairable"):
            getattr(self.findings, name)[:] = getattr(both, name)[own]
        self.findings.reasons[:] = reasons[own]

    def spare_the_unknown(self, compared: HistoryChecks, context: Context) -> None:
        findings, drift, labels = self.findings, compared.drift, self._given.labels
        on_new_topic = self._open & (drift.topics >= 0)
        findings.p_wrong[on_new_topic] *= _UNCHECKED_DOUBT
        unchecked = on_new_topic | (self._open & self._unknown)
        findings.flagged &= ~unchecked
        findings.suggested[unchecked] = labels[unchecked]

        off_scale = self._open & self._off_scale
        findings.flagged |= off_scale
        findings.p_wrong[off_scale] = 1
        if self.bounds:
            low, high = self.bounds
            findings.reasons[off_scale] = f"The earlier scores run from {low:g} to {high:g}."

        thin = self._with_class(self._class_rows < PARAMETERS.classes.min_accepted_rows)
        # A class that is given to a new topic has a wider meaning now, also beside that topic.
        numbers, rows = np.unique(labels[on_new_topic], return_counts=True)
        widened = np.isin(labels, numbers[rows >= MIN_CLASS_ROWS])
        left = unchecked | off_scale | (self._open & (thin | widened | ~drift.familiar))
        if (disputed := self._disputed(self._open & ~unchecked)).any():
            left |= disputed
            # In this file, such a class may stand for something else.
            if self._given.classes:
                findings.repairable &= ~np.isin(findings.suggested, labels[disputed])
            self._foreign |= disputed
            context.warnings["labels_disagree"] = (
                f"So many of the rows labelled {self._commonest(disputed)} disagree with the "
                "earlier rows that their labels may mean something else, as when classes are "
                f"renumbered or a scale is changed. Those {int(disputed.sum()):,} rows are not "
                "repaired."
            )
        findings.repairable &= ~left
        findings.smoothed[left] = labels[left]
        self.spared = left

    def spared_ones_mislead(self) -> bool:
        """Their flags make the file look noisy, and so make repairs of the others look safe."""
        flagged = self.findings.flagged
        many = flagged[self.spared].sum() > _MAX_SPARED_FLAGS * flagged.sum()
        return bool(many and (self._open & ~self.spared).any())

    def confirm(self, both: Findings) -> None:
        """Keeps the changes that also hold in `both`, which were found without the spared rows."""
        findings, own = self.findings, slice(len(self._given))
        findings.repairable &= both.repairable[own] & (both.suggested[own] == findings.suggested)
        findings.smoothed = np.where(self.spared, findings.smoothed, both.smoothed[own])

    def follow_decisions(self, low: Floats, high: Floats) -> None:
        """People gave each row's text the labels from `low` to `high` among the earlier rows."""
        findings, given = self.findings, self._given
        labels, show = given.labels, given.kind.show
        settled = self._open & ~np.isnan(low)
        agrees = np.fmin(np.abs(labels - low), np.abs(labels - high)) <= findings.tolerance
        agrees &= settled
        findings.p_wrong[agrees], findings.flagged[agrees] = 0, False
        findings.repairable &= ~settled
        findings.suggested[agrees] = labels[agrees]
        findings.smoothed[settled] = labels[settled]
        for row in np.flatnonzero(settled & ~agrees & ~self._foreign & (low == high)).tolist():
            reason = f"A person gave {show(low[row])} to an earlier row with the same text."
            findings.p_wrong[row], findings.reasons[row] = 1, reason
            findings.flagged[row] = findings.repairable[row] = True
            findings.suggested[row] = findings.smoothed[row] = low[row]
        findings.follow_verified()
        for row in np.flatnonzero(findings.flagged & ~np.isnan(findings.verified)).tolist():
            findings.reasons[row] = f"It was verified as {show(findings.verified[row])}."
        if given.held_out is not None:
            findings.repairable &= ~given.held_out

    def new_classes(self, suggested: Floats) -> list[NewClass]:
        """The largest first. `suggested` is what the detector makes of their rows."""
        kind, found = self._given.kind, []
        for at in np.flatnonzero(self._class_rows < MIN_CLASS_ROWS).tolist():
            rows = self._with_class(np.arange(kind.outputs) == at)
            if count := int(rows.sum()):
                ((likeliest, votes),) = Counter(suggested[rows].tolist()).most_common(1)
                like = kind.label(likeliest) if 2 * votes > count and not kind.has_parts else None
                name = kind.class_names[at]
                like = None if like == name else like
                found.append(NewClass(name=name, rows=count, resembles=like))
        return sorted(found, key=lambda each: -each.rows)

    def _disputed(self, checked: Bools) -> Bools:
        """All the `checked` rows if most are doubted, or else the classes that nearly all are."""
        p_wrong, labels = self.findings.p_wrong, self._given.labels
        if checked.sum() < _MIN_ROWS_TO_DISAGREE:
            return np.zeros_like(checked)
        if p_wrong[checked].mean() > _MAX_WRONG or self._off_scale[checked].mean() > _MAX_OFF_SCALE:
            return checked
        given, places, rows = np.unique(labels[checked], return_inverse=True, return_counts=True)
        doubted = np.bincount(places, p_wrong[checked]) > _MAX_WRONG_IN_CLASS * rows
        return checked & np.isin(labels, given[doubted & (rows >= _MIN_ROWS_TO_DISAGREE)])

    def _commonest(self, rows: Bools) -> str:
        counts = Counter(self._given.labels[rows].tolist())
        names = [self._given.kind.show(label) for label, _ in counts.most_common(_MOST_NAMED)]
        if len(counts) > _MOST_NAMED:
            names.append("otherwise")
        return join_phrases(names, "or")

    def _with_class(self, classes: Bools) -> Bools:
        """The rows that are given any of `classes`."""
        if not classes.any():
            return np.zeros(len(self._given), bool)
        labels, places = np.unique(self._given.labels, return_inverse=True)
        return np.asarray(self._given.kind.targets(labels)[:, classes].any(axis=1))[places]
