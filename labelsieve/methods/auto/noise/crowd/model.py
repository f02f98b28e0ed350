"""What the crowd models share: from an item's votes and its text to a consensus and a finding.

    log P(true = k | x, votes) = Σ_m share_m · log P_m(true = k | x, votes) + constant

Each P_m is an `estimation` with its own model of the raters, where the formulas and references are.
The sources of evidence learn from what the votes alone say of other items, so no vote counts twice.
"""

from abc import abstractmethod

import numpy as np
from scipy.sparse import csr_array

from labelsieve.arrays import Bools, Floats, Ints, Matrix
from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.evidence.collection import EvidenceCollection
from labelsieve.methods.auto.evidence.source import Evidence
from labelsieve.methods.auto.features.linear import correlation
from labelsieve.methods.auto.findings import Findings, Thresholds
from labelsieve.methods.auto.noise.crowd import report
from labelsieve.methods.auto.noise.crowd.agreement import alpha
from labelsieve.methods.auto.noise.crowd.estimation import CrowdFit, with_verified
from labelsieve.methods.auto.noise.crowd.parameters import TUNED
from labelsieve.methods.auto.noise.crowd.raters import RaterModel
from labelsieve.methods.auto.noise.model import Belief, NoiseModel, sum_by_reason
from labelsieve.methods.auto.optimiser import softmax
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.methods.interface import CrowdResult
from labelsieve.schemas.crowds import Crowd
from labelsieve.schemas.examples import Examples, Ratings


class CrowdModel(NoiseModel):
    thresholds = Thresholds(verified_margin=0)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        examples, sample = context.examples, context.sample
        self._ratings = ratings = _every_vote(context.given)
        assert examples.ratings is not None
        rated = np.isin(np.arange(len(examples)), examples.ratings.items)
        self._own = rated | ~context.given.labelled
        """The crowd's items. The rows of a separate test set have a label and no ratings."""
        # A lone vote can be held against nothing but the text, which may be the one that errs.
        teaching = examples.labelled & (np.bincount(ratings.items, minlength=len(examples)) > 1)
        self._measured = bool(
            teaching.sum() >= TUNED.min_repeated_items
            or (~np.isnan(sample.verified)).sum() >= PARAMETERS.verified.trusted_rows
        )
        models = self._rater_models(ratings, teaching)
        self._parts = [(share, CrowdFit(raters, context)) for share, raters in models]
        self._raters = models[0][1]
        self._candidates = self._raters.candidates

        no_evidence = np.zeros((0, len(sample.rows), len(self._candidates)), np.float32)
        self._fit(no_evidence, 0)
        by_votes = softmax(self._log_posterior(no_evidence, sample.rows))
        targets = self._targets(with_verified(by_votes, self._candidates, sample.verified))
        self._evidence = EvidenceCollection(context, targets)
        found = self._evidence.of_sample
        self.correlation = max(correlation(each.scores, targets) for each in found)
        raw = self._logits(found)
        self._scaling = [(each.mean(axis=0), max(each.std(axis=0).mean(), 1e-6)) for each in raw]
        self._kinds = len(found) if self.correlation else 0
        """Of evidence, in use."""
        if self._kinds:
            self._fit(self._standardised(found), TUNED.rounds)

        self._consensus, self._confidence = np.zeros((2, len(examples)))
        self._text_agrees = np.zeros(len(examples), bool)
        """With the suggestion, more than with the majority."""
        p_right, others = np.zeros((2, len(ratings.items)))
        self._checked = report.CheckedRatings(ratings.raters + 1, ratings.labels, p_right, others)

    def belief(self, batch: Batch) -> Belief:
        evidence = self._standardised(self._evidence.of(batch))
        logits = self._log_posterior(evidence[: self._kinds], batch.rows)
        self._check_ratings(batch, logits)
        probabilities = self._calibrated(softmax(logits))
        candidates = np.broadcast_to(self._candidates, probabilities.shape)
        right = self._agree(candidates, batch.examples.labels[:, None])
        weights = np.zeros(len(evidence), np.float32)
        weights[: self._kinds] = np.sum([share * each.weights for share, each in self._parts], 0)
        support = sum_by_reason(self._evidence.reasons, weights[:, None, None] * evidence)
        return Belief(probabilities, probabilities, candidates, right, list(evidence), support)

    def suggest(self, belief: Belief, batch: Batch, findings: Findings) -> Bools:
        rows, given, probabilities = batch.rows, batch.examples.labels, belief.probabilities
        stands = batch.examples.labelled & (not self._measured)
        if batch.examples.held_out is not None:
            stands |= batch.examples.labelled & batch.examples.held_out
        consensus = self._shown(self._best(probabilities), given)
        gain = self._chance(consensus, probabilities) - self._chance(given, probabilities)
        stands |= batch.examples.labelled & ~self._agree(consensus, given) & (gain < TUNED.min_gain)
        consensus = np.where(stands, given, consensus)
        self._consensus[rows] = consensus
        self._confidence[rows] = self._chance(consensus, probabilities)
        rival = self._rival(probabilities * ~belief.right, given)
        suggested = np.where(self._agree(consensus, given), rival, consensus)
        findings.suggested[rows], findings.smoothed[rows] = suggested, consensus
        mends = self._agree(belief.candidates, suggested[:, None])
        odds = np.sum(list(belief.support.values()), axis=0)
        self._text_agrees[rows] = _mean(odds, mends) > _mean(odds, belief.right) + TUNED.text_lead
        return mends

    def decide(self, findings: Findings) -> None:
        checked, findings.cut = findings.checkable, 0.5
        overruled = ~self._agree(self._consensus, self.context.given.labels)
        doubted = self.context.given.labelled & (overruled | (self._confidence < TUNED.sure))
        findings.p_wrong[~checked] = 0
        findings.flagged, findings.repairable = checked & doubted, checked & overruled
        findings.keep_unflagged(self._consensus)
        findings.skill = "good" if self._measured else "weak"
        for row in np.flatnonzero(doubted).tolist():
            text = findings.reasons[row] if self._text_agrees[row] else ""
            findings.reasons[row] = self._reason(row, overruled[row], text)
        if not self._measured:
            self.context.warnings["few_repeated_items"] = (
                f"Fewer than {TUNED.min_repeated_items} items have two ratings, which is too few "
                "to show how often the raters err, so no majority is overruled. Have more items "
                "rated twice."
            )

    def crowd(self, findings: Findings) -> CrowdResult:
        ratings, given, own = self._ratings, self.context.given, self._own
        verified = ~np.isnan(findings.verified)
        consensus = np.where(verified, findings.verified, self._consensus)
        confidence = np.where(verified, 1, self._confidence).clip(0, 1)
        habits = self._habits(self._checked, consensus[ratings.items])
        raters = report.describe_raters(self._checked, given.rater_names, self._encode, habits)
        assert given.ratings is not None
        summary = Crowd(
            items=int(own.sum()),
            ratings=len(given.ratings.items),
            raters=len(raters),
            alpha=alpha(ratings.items, self._encode(ratings.labels)),
            overruled=int((own & given.labelled & ~self._agree(consensus, given.labels)).sum()),
            unsure=int((own & (confidence < TUNED.sure)).sum()),
            random_raters=sum(each.standing == "random" for each in raters),
        )
        return CrowdResult(consensus, confidence, raters, summary)

    def _chance(self, labels: Floats, probabilities: Matrix) -> Floats:
        """That each label is right."""
        agreeing = self._agree(self._candidates, labels[:, None])
        return np.asarray((probabilities * agreeing).sum(axis=1), np.float64)

    def _fit(self, evidence: Matrix, rounds_before: int) -> None:
        for done in range(rounds_before, rounds_before + TUNED.rounds):
            self.context.runtime.report.progress("weighing the raters", done, 2 * TUNED.rounds)
            for _, estimate in self._parts:
                estimate.improve(evidence)

    def _log_posterior(self, evidence: Matrix, rows: Ints) -> Matrix:
        parts = [
            share * (each.log_prior(evidence) + each.log_likelihood(rows))
            for share, each in self._parts
        ]
        return np.asarray(np.sum(parts, axis=0))

    def _standardised(self, found: list[Evidence]) -> Matrix:
        parts = zip(self._logits(found), self._scaling, strict=True)
        return np.stack([(raw - mean) / unit for raw, (mean, unit) in parts], dtype=np.float32)

    def _check_ratings(self, batch: Batch, logits: Matrix) -> None:
        """It needs the model's own logits, for only from them can a vote be taken out again."""
        for chunk in self._raters.chunks(batch.rows):
            at, whole = chunk.ratings, logits[chunk.place][chunk.owners]
            own = sum(share * each.raters.log_likelihood(chunk) for share, each in self._parts)
            verified = batch.verified[chunk.place][chunk.owners]
            belief, without = (
                with_verified(softmax(each), self._candidates, verified)
                for each in (whole, whole - own)
            )
            self._checked.p_right[at] = self._chance(self._ratings.labels[at], belief).clip(0, 1)
            self._checked.others[at] = self._best(without)

    def _reason(self, row: int, overruled: bool, text: str) -> str:
        """It is yet to be filled in, so braces in a class's name are doubled."""
        if not self._own[row]:
            return text or "The rated items point to {suggested}, not {given}."
        start = self._raters.starts[row]
        votes = self._name_votes(self._ratings.labels[start : start + self._raters.sizes[row]])
        if overruled and not text:
            text = "Weighed by how their raters do on other items, they point to {suggested}."
        need = "It needs another rating." if self._confidence[row] < TUNED.sure else ""
        return " ".join(filter(None, [votes.replace("{", "{{").replace("}", "}}"), text, need]))

    def _calibrated(self, probabilities: Matrix) -> Matrix:
        return probabilities

    def _shown(self, consensus: Floats, given: Floats) -> Floats:
        return consensus

    @abstractmethod
    def _rater_models(self, ratings: Ratings, teaching: Bools) -> list[tuple[float, RaterModel]]:
        """Each with its share."""

    @abstractmethod
    def _targets(self, probabilities: Matrix) -> Matrix:
        """What the sources of evidence learn."""

    @abstractmethod
    def _logits(self, found: list[Evidence]) -> list[Matrix]:
        """Items × candidates for each piece of evidence, in any unit."""

    @abstractmethod
    def _agree(self, first: Floats, second: Floats) -> Bools:
        """Whether one label is right if the other is true."""

    @abstractmethod
    def _best(self, probabilities: Matrix) -> Floats:
        """The best label under each row of probabilities."""

    @abstractmethod
    def _rival(self, wrong: Matrix, given: Floats) -> Floats:
        """The best label in case the given one is wrong. `wrong` is 0 where that is right."""

    @abstractmethod
    def _encode(self, labels: Floats) -> csr_array:
        """A row for each label, so that the squared distance of two rows is their disagreement."""

    @abstractmethod
    def _habits(self, checked: report.CheckedRatings, truth: Floats) -> dict[int, report.Habit]: ...

    @abstractmethod
    def _name_votes(self, votes: Floats) -> str:
        """An item's votes, as a sentence."""


def _every_vote(examples: Examples) -> Ratings:
    """A label that has no ratings behind it counts as the vote of an unknown rater."""
    ratings = examples.ratings
    assert ratings is not None
    plain = np.setdiff1d(np.flatnonzero(examples.labelled), ratings.items)
    at = np.searchsorted(ratings.items, plain)
    return Ratings(
        np.insert(ratings.items, at, plain),
        np.insert(ratings.raters, at, -1),
        np.insert(ratings.labels, at, examples.labels[plain]),
    )


def _mean(values: Matrix, among: Bools) -> Floats:
    return np.asarray((values * among).sum(axis=1) / among.sum(axis=1).clip(1))
