"""The noise model for scores. An outlier says nothing of the truth; an inlier is a little off.

    P(truth | x, label) = P(inlier) · rater_error(truth | label) + P(outlier) · inlier(truth | x)

`score_mixture` gives P(inlier) and the inliers' distribution, and `rater_error` the first term.
Each has its formula and reference. The truth is weighed at even steps on both sides of the label.
"""

import numpy as np

from labelsieve.arrays import Bools, Floats, Matrix
from labelsieve.labels.grid import on_grid
from labelsieve.labels.scale import Scale
from labelsieve.labels.scores import WRONG_SHARE_OF_RANGE
from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.evidence.collection import EvidenceCollection
from labelsieve.methods.auto.features.linear import correlation
from labelsieve.methods.auto.findings import Findings, Thresholds
from labelsieve.methods.auto.noise.model import Belief, NoiseModel, sum_by_reason
from labelsieve.methods.auto.noise.rater_error import (
    Leanings,
    RaterError,
    RepeatedRatings,
    probability_of_ratings,
)
from labelsieve.methods.auto.noise.score_mixture import ScoreMixture, fit_mixtures, log_student
from labelsieve.methods.auto.optimiser import softmax
from labelsieve.methods.auto.parameters import PARAMETERS

_TUNED = PARAMETERS.scores
_STEP = WRONG_SHARE_OF_RANGE / _TUNED.steps_to_wrong
_OFFSETS = np.arange(-_TUNED.candidates_each_side, _TUNED.candidates_each_side + 1) * _STEP


class ScoreNoiseModel(NoiseModel):
    smooths = True
    thresholds = Thresholds(_TUNED.verified_margin)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        sample = context.sample
        self._scale = Scale.of(context.examples.labels)
        self._repeats = RepeatedRatings(context.votes)
        labelled, verified = sample.examples.labelled, ~np.isnan(sample.verified)
        given = self._rescaled(np.where(labelled, sample.examples.labels, sample.verified))
        best = np.where(verified, self._rescaled(sample.verified), given)
        self._mean = given.mean()

        self._evidence = EvidenceCollection(context, best[:, None].astype(np.float32))
        raw = self._raw_predictions(sample)
        self._centres, self._deviations = raw.mean(axis=0), raw.std(axis=0).clip(1e-12)
        predictions = self._predictions(sample)
        self.correlation = max(correlation(e[:, None], given[:, None]) for e in predictions.T)
        self._mixture, self._cautious = fit_mixtures(predictions, given, context.optimiser)
        self._values = values = self._mixture.levels.values
        inliers = self._mixture.inliers(predictions)
        self._scatter = scatter = _scatter(inliers, values)
        self._leanings = Leanings(sample.examples, given - inliers @ values)

        self._exact, self._rating = (
            RaterError.of_exact_labels(scatter),
            RaterError.of_one_rating(scatter),
        )
        self._p_rating = probability_of_ratings(sample.examples, given)
        if (repeat := self._repeats.deviation()) is not None:
            self._exact, self._p_rating = (
                RaterError.of_repeats(scatter, repeat / self._scale.span),
                0,
            )
        if verified.any():
            inliers, anchor, p_inlier = self._inliers(self._mixture, sample, predictions)
            pulls, gaps = (inliers @ values - anchor)[verified], (best - anchor)[verified]
            # The first few rows that a person verifies tend to be the odd ones.
            trust = min(1, verified.sum() / PARAMETERS.verified.trusted_rows)
            self._exact = self._exact.measured(pulls, gaps, trust * p_inlier[verified], scatter)
            self._p_rating *= 1 - trust

    def belief(self, batch: Batch) -> Belief:
        predictions, scale = self._predictions(batch), self._scale
        inliers, anchor, p_inlier = self._inliers(self._mixture, batch, predictions)
        pull = (inliers @ self._values - anchor)[:, None]
        exact = _near(self._exact, pull, 0)
        rated = _near(self._rating, pull, self._leanings.of(batch.examples)[:, None])

        def posterior(near: Matrix, inliers: Matrix, p_inlier: Floats) -> Matrix:
            anywhere = _interpolated(inliers, (self._values - anchor[:, None]) / _STEP)
            mixed = p_inlier[:, None] * near + (1 - p_inlier[:, None]) * anywhere
            return np.asarray(mixed, np.float32)

        cautious_inliers, _, cautious_p_inlier = self._inliers(self._cautious, batch, predictions)
        candidates = anchor[:, None] + _OFFSETS
        given = self._rescaled(batch.examples.labels)[:, None]
        shifts = (predictions * self._mixture.slopes).T
        return Belief(
            posterior(exact + np.float32(self._p_rating) * (rated - exact), inliers, p_inlier),
            posterior(exact, cautious_inliers, cautious_p_inlier),
            scale.low + scale.span * candidates,
            np.abs(candidates - given) < WRONG_SHARE_OF_RANGE,
            _features(pull / self._scatter, anchor[:, None] - self._mean, self._scatter),
            sum_by_reason(self._evidence.reasons, [np.outer(each, _OFFSETS) for each in shifts]),
        )

    def suggest(self, belief: Belief, batch: Batch, findings: Findings) -> Bools:
        # Where the truth may lie on either side of the label, the middle is no suggestion.
        wrong, rows = belief.probabilities * ~belief.right, batch.rows
        above = belief.candidates > batch.examples.labels[:, None]
        upward = (wrong * above).sum(axis=1) > (wrong * ~above).sum(axis=1)
        weights = wrong * (above == upward[:, None]) + 1e-30
        best = (weights * belief.candidates).sum(axis=1) / weights.sum(axis=1)
        findings.suggested[rows] = best
        mean = (belief.probabilities * belief.candidates).sum(axis=1)
        findings.smoothed[rows] = mean.clip(self._scale.low, self._scale.high)
        return np.asarray(np.abs(belief.candidates - best[:, None]) < findings.tolerance)

    def decide(self, findings: Findings) -> None:
        labels, labelled = self.context.examples.labels, self.context.examples.labelled
        findings.suggested = suggested = on_grid(findings.suggested, labels)
        findings.decide(findings.checkable, self.correlation, self.thresholds)
        # A score far off the scale may be a true extreme, if the model points the same way.
        low, high, near = self._scale.low, self._scale.high, findings.tolerance
        extreme = (labels > high) & (suggested > high - near)
        extreme |= (labels < low) & (suggested < low + near)
        findings.repairable &= ~extreme
        scored = findings.checkable & (self.correlation > 0)
        trusted = labelled & (extreme | ~scored)
        findings.smoothed = np.where(trusted, labels, findings.smoothed)
        findings.keep_unflagged(np.where(scored, on_grid(findings.smoothed, labels), labels))

    def corrected_targets(self, belief: Belief, findings: Findings) -> Floats | Matrix:
        return findings.smoothed[self.context.sample.rows, None]

    def _rescaled(self, labels: Floats) -> Floats:
        # Rounded, so that labels in another unit give the same numbers to the last bit.
        return np.round((self._scale.tame(labels) - self._scale.low) / self._scale.span, 9)

    def _raw_predictions(self, batch: Batch) -> Floats:
        return np.hstack([each.scores for each in self._evidence.of(batch)], dtype=np.float64)

    def _predictions(self, batch: Batch) -> Floats:
        """A standardised column for each piece of evidence."""
        standardised = (self._raw_predictions(batch) - self._centres) / self._deviations
        return np.asarray(standardised.clip(-_TUNED.max_prediction, _TUNED.max_prediction))

    def _inliers(
        self, mixture: ScoreMixture, batch: Batch, predictions: Floats
    ) -> tuple[Matrix, Floats, Floats]:
        """The probability of each level, the score to look around, and that of its being inlier."""
        levels, rate = mixture.levels, mixture.outlier_rate
        scores, empty = self._rescaled(batch.examples.labels), ~batch.examples.labelled
        typical, others = self._repeats.others(batch.rows, batch.examples.labels)
        width = max(np.sqrt(self._exact.share) * self._scatter, _STEP)
        widths = width * np.sqrt(1 + 1 / others.clip(1))
        distances = (levels.values - self._rescaled(typical)[:, None]) / widths[:, None]
        agreement = log_student(distances, _TUNED.copy_degrees_of_freedom) * (others > 0)[:, None]
        inliers = softmax(np.log(mixture.inliers(predictions)) + agreement)

        anchor = np.where(empty, inliers @ levels.values, scores).clip(0, 1)
        level = levels.nearest(anchor)
        as_inlier = (1 - rate) * inliers[np.arange(len(level)), level]
        p_inlier = as_inlier / (as_inlier + rate * levels.shares[level])
        p_inlier[empty | (np.abs(scores - anchor) > WRONG_SHARE_OF_RANGE)] = 0
        return inliers, anchor, p_inlier


def _near(error: RaterError, pull: Floats, leaning: Floats | float) -> Matrix:
    """The probability of each candidate if the label is an inlier."""
    mean = error.share * (pull + leaning) - leaning
    return softmax(-0.5 * ((_OFFSETS - mean) / max(error.deviation, _STEP / 4)) ** 2)


def _scatter(probabilities: Matrix, values: Floats) -> float:
    """How far inliers lie from their predictions."""
    variances = probabilities @ values**2 - (probabilities @ values) ** 2
    return float(np.sqrt(max(variances.mean(), 1e-4)))


def _interpolated(probabilities: Matrix, steps: Floats) -> Floats:
    """Shares each level's probability between the two candidates beside it, `steps` away."""
    rows, count = len(probabilities), len(_OFFSETS)
    position = steps + count // 2
    below = np.floor(position)
    cells = (np.arange(rows)[:, None] * count + below.astype(np.int64)).ravel()
    above = (probabilities * (position - below)).ravel()
    total = np.bincount(cells, probabilities.ravel() - above, rows * count)
    total += np.bincount(cells + 1, above, rows * count)
    return np.asarray(total, np.float64).reshape(rows, count)


def _features(pull: Floats, extremity: Floats, scatter: float) -> list[Matrix]:
    """The truth may be the label itself, or lie further off, or to one side of it."""
    distances = _OFFSETS / scatter
    features = [
        _TUNED.exact_label_scale * (_OFFSETS == 0),
        -np.abs(distances),
        -(distances.clip(-_TUNED.max_distance, _TUNED.max_distance) ** 2) / 2,
        distances,
        distances * pull.clip(-_TUNED.max_pull, _TUNED.max_pull),
        distances * extremity * _TUNED.extremity_scale,
    ]
    shape = len(pull), len(_OFFSETS)
    return [np.broadcast_to(feature, shape).astype(np.float32) for feature in features]
