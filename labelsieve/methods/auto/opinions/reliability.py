"""How reliable a source of opinions is, where no true label is known.

Labels and votes alone cannot say which of the two errs. A prediction from the texts is a third
view of the truth, and with three, each one's correlation with the truth follows:

    ρ² = cov(vote, label) / var(vote) · cov(vote, prediction) / cov(label, prediction)

This is triple collocation (Stoffelen 1998). It holds if the three err independently, so the
prediction should not have learnt the labels' mistakes. It cannot see errors that a source makes in
patterns, which the texts predict: only verified rows show those.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from labelsieve.arrays import Bools, Floats, Matrix
from labelsieve.methods.auto.parameters import PARAMETERS

_TUNED = PARAMETERS.opinions
_TINY = 1e-9
_MAX_LEAD = 0.95
_MIN_LABEL_VARIANCE = 0.05
"""Of the votes' variance. Mined pairs have one label, which is no view of anything."""


@dataclass(frozen=True)
class Reliability:
    overall: float
    """The votes' correlation with the truth."""
    by_class: Floats
    measured: bool
    """False if the texts predict too little to say whether the votes or the labels are better."""

    @classmethod
    def unknown(cls, classes: int, *, measured: bool = False) -> Self:
        return cls(1, np.ones(classes), measured)


def collocate(
    votes: Floats,
    variances: Floats,
    voted: Bools,
    labels: Matrix,
    predictions: Sequence[Floats | Matrix],
) -> Reliability:
    """All arrays hold targets. A row that is not `voted` has its expected vote, because the rows
    that were asked about are no fair sample. The prediction that is kindest to the votes counts."""
    counts = votes[voted].clip(0).sum(axis=0)
    votes, given = _centred(votes), _centred(labels)
    if given.var(axis=0).sum() < _MIN_LABEL_VARIANCE * variances.sum():
        return Reliability.unknown(len(variances), measured=True)
    covariances = (votes * given).mean(axis=0).clip(_TINY)
    agreement = min(covariances.sum() / np.sqrt(variances.sum() * given.var(axis=0).sum()), 1)
    spread = _TUNED.lead_spread * (1 - agreement) / (1 + agreement)

    leads = [
        (_lead(votes, given, prediction, voted, spread), prediction)
        for prediction in map(_centred, predictions)
        if follows(given, [prediction]) or follows(votes[voted], [prediction[voted]])
    ]
    lead, best = max(leads, key=lambda pair: pair[0], default=(0.0, None))
    overall = _correlation(covariances.sum(), variances.sum(), lead)
    by_class = np.full(len(variances), overall)
    if best is not None and len(variances) > 1:
        with_votes, with_labels = ((each * best).sum(axis=0).clip(0) for each in (votes, given))
        by_lead = (with_votes - with_labels) / (with_votes + with_labels + _TINY)
        own = _correlation(covariances, variances, by_lead)
        own -= np.average(own, weights=variances + _TINY)
        by_class += own * counts / (counts + _TUNED.class_prior_votes)
    return Reliability(float(overall), by_class.clip(0, 1), measured=best is not None)


def mix_ups(votes: Floats, voted: Bools, labels: Matrix, prediction: Floats) -> Floats:
    """The least share of each class's rows that the source wrongly gives each other class.

    Take the rows labelled A that it calls B. If it is right, they read more like the rows that all
    call B than the rows that all call A do. `prediction` has learnt from such agreed rows alone.
    """
    counts = labels.T @ votes + _TINY
    margins = (labels.T @ (votes * prediction) - (labels * prediction).T @ votes) / counts
    agreed = labels * votes
    means = agreed.T @ prediction / (agreed.sum(axis=0)[:, None] + _TINY)
    variances = (agreed.T @ prediction**2 / (agreed.sum(axis=0)[:, None] + _TINY) - means**2).clip(
        0
    )
    if_wrong = means - np.diag(means)[:, None]
    gaps = (-if_wrong.T - if_wrong).clip(_TINY)
    deviations = np.sqrt(variances) + np.sqrt(np.diag(variances))[:, None]
    seen = labels[voted].T @ votes[voted]
    rows = np.minimum(seen, np.diag(seen)[:, None]) + _TINY
    position = (margins - if_wrong + deviations / np.sqrt(rows)) / gaps
    most_wins = (position / _TUNED.hard_position).clip(0, 1)
    unproven = np.where((rows > 1) & (np.diag(seen) > 1), 1 - most_wins, 0)
    # A source that hardly ever grants a class to the rows that have it may not know the class.
    sizes = seen.sum(axis=1)
    unproven[(np.diag(seen) + 1) / (sizes + 1) <= _TUNED.min_granted_share] = 1
    return np.asarray(unproven * counts / counts.sum(axis=1, keepdims=True))


def follows(votes: Floats | Matrix, views: Sequence[Floats | Matrix]) -> bool:
    """Whether the votes go with any of the views far more than shuffled votes would."""
    votes = _centred(votes)
    covariance = votes.T @ votes / len(votes)
    for view in map(_centred, views):
        error = np.sqrt(max((covariance * (view.T @ view)).sum(), _TINY))
        if (votes * view).sum() > _TUNED.chance_standard_errors * error:
            return True
    return False


def combined(views: Sequence[Floats | Matrix], targets: Floats | Matrix) -> Floats:
    """The weighted sum of the views that predicts the targets best."""
    columns = np.column_stack([_centred(view).ravel() for view in views])
    weights = np.linalg.lstsq(columns, _centred(targets).ravel(), rcond=1e-6)[0]
    return np.asarray(columns @ weights).reshape(targets.shape)


def _lead(votes: Floats, labels: Floats, prediction: Floats, voted: Bools, spread: float) -> float:
    """(v − l) / (v + l), of the votes' and the labels' covariances with the prediction."""
    with_votes, with_labels = (votes * prediction).sum(axis=1), (labels * prediction).sum(axis=1)
    total = max((with_votes + with_labels).mean(), _TINY)
    lead = (with_votes - with_labels).mean() / total
    influence = with_votes - with_labels - lead * (with_votes + with_labels)
    error = influence[voted].std() / np.sqrt(voted.sum()) / total
    shrunk = lead * spread**2 / (spread**2 + error**2 + _TINY)
    return float(shrunk + _TUNED.benefit_of_doubt * min(error, spread))


def _correlation(covariance: Floats, variance: Floats, lead: Floats | float) -> Floats:
    lead = np.clip(lead, -_MAX_LEAD, _MAX_LEAD)
    return np.asarray(np.sqrt(covariance / (variance + _TINY) * (1 + lead) / (1 - lead)).clip(0, 1))


def _centred(targets: Floats | Matrix) -> Floats:
    return np.asarray(targets - targets.mean(axis=0), np.float64)
