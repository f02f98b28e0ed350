"""Weighs an item's votes and its text together.

    P(true = k | x, votes) ∝ P(true = k | x) · Π_votes P(vote | true = k, rater)

`prior` has the first factor, and `confusions` and `leanings` the second. They are fitted in turn
by expectation and maximisation, as in Raykar et al. (2010), "Learning from crowds". The sources of
evidence learn from what the votes alone say of other items, so no vote is counted twice.
"""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from typing import ClassVar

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
from labelsieve.methods.auto.noise.crowd.confusions import ConfusionModel
from labelsieve.methods.auto.noise.crowd.leanings import LeaningModel
from labelsieve.methods.auto.noise.crowd.parameters import TUNED
from labelsieve.methods.auto.noise.crowd.prior import ItemPrior
from labelsieve.methods.auto.noise.crowd.raters import Chunk, RaterModel
from labelsieve.methods.auto.noise.model import Belief, NoiseModel, sum_by_reason
from labelsieve.methods.auto.optimiser import softmax
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.methods.interface import CrowdResult
from labelsieve.schemas.crowds import Crowd
from labelsieve.schemas.examples import Ratings

_NAMED_VOTES = 5


class CrowdModel(NoiseModel):
    thresholds: ClassVar[Thresholds] = Thresholds(verified_margin=0)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        examples, sample = context.examples, context.sample
        assert examples.ratings is not None
        self._ratings = ratings = examples.ratings
        items = len(examples)
        self._verified = np.full(items, np.nan) if examples.verified is None else examples.verified
        sizes = np.bincount(ratings.items, minlength=items)
        # A lone vote can be held against nothing but the text, which may be the one that errs.
        teaching = sizes + ~np.isnan(self._verified) > 1
        if examples.held_out is not None:
            teaching &= ~examples.held_out
        self._measured = teaching.sum() >= TUNED.min_repeated_items
        self._raters = raters = self._rater_model(ratings, teaching)
        self._candidates = raters.candidates

        self._fit(np.zeros((0, len(sample.rows), len(self._candidates)), np.float32))
        by_votes = softmax(self._log_prior(sample.rows) + self._votes(sample.rows))
        targets = self._targets(self._with_verified(by_votes, sample.rows))
        self._evidence = EvidenceCollection(context, targets)
        found = self._evidence.of_sample
        self.correlation = max((correlation(each.scores, targets) for each in found), default=0)
        raw = self._logits(found)
        self._means = [each.mean(axis=0) for each in raw]
        self._deviations = [max(each.std(axis=0).mean(), 1e-6) for each in raw]
        if self.correlation:
            self._fit(self._standardised(found))
        self._consensus, self._confidence = np.zeros((2, items))
        self._p_right, self._others = np.zeros((2, len(ratings.items)))
        self._texts_lead = np.zeros(items, bool)

    def belief(self, batch: Batch) -> Belief:
        evidence = self._standardised(self._evidence.of(batch))
        weights = self._prior.weights if self.correlation else np.zeros(len(evidence))
        votes = self._votes(batch.rows)
        prior = self._prior.logits(evidence[: len(self._prior.weights)])
        probabilities = softmax(prior + votes)
        candidates = np.broadcast_to(self._candidates, probabilities.shape)
        support = sum_by_reason(self._evidence.reasons, weights[:, None, None] * evidence)
        right = self._agree(candidates, batch.examples.labels[:, None])
        return Belief(probabilities, probabilities, candidates, right, list(evidence), support)

    def suggest(self, belief: Belief, batch: Batch, findings: Findings) -> Bools:
        rows, given, probabilities = batch.rows, batch.examples.labels, belief.probabilities
        consensus = self._estimate(probabilities)
        if not self._measured:
            consensus = np.where(np.isnan(given), consensus, given)
        consensus = self._settle(consensus, given)
        agreeing = self._agree(belief.candidates, consensus[:, None])
        self._consensus[rows], self._confidence[rows] = consensus, (probabilities * agreeing).sum(1)
        overruled = ~self._agree(consensus, given)
        rival = self._rival(probabilities * ~belief.right, given)
        findings.suggested[rows] = suggested = np.where(overruled, consensus, rival)
        findings.smoothed[rows] = consensus
        lead = self._agree(belief.candidates, suggested[:, None])
        odds = np.sum(list(belief.support.values()), axis=0)
        self._texts_lead[rows] = _mean(odds, lead) > _mean(odds, belief.right)
        self._check_ratings(rows, self._with_verified(probabilities, rows))
        return lead

    def decide(self, findings: Findings) -> None:
        examples, checked = self.context.examples, findings.checkable
        findings.p_wrong[~checked] = 0
        findings.repairable = checked & ~self._agree(self._consensus, examples.labels)
        findings.flagged = findings.repairable | (checked & (self._confidence < TUNED.sure))
        findings.keep_unflagged(self._consensus)
        findings.skill = "good" if self._measured else "weak"
        for row in np.flatnonzero(findings.flagged).tolist():
            text = findings.reasons[row] if self._texts_lead[row] else ""
            findings.reasons[row] = self._reason(row, findings.repairable[row], text)

    def crowd(self, findings: Findings) -> CrowdResult:
        ratings, examples = self._ratings, self.context.examples
        verified = ~np.isnan(findings.verified)
        consensus = np.where(verified, findings.verified, self._consensus)
        confidence = np.where(verified, 1, self._confidence).clip(0, 1)
        checked = report.Checked(ratings.raters + 1, ratings.labels, self._p_right, self._others)
        habits = self._habits(checked, consensus[ratings.items])
        raters = report.describe_raters(checked, examples.rater_names, self._encode, habits)
        summary = Crowd(
            items=len(examples),
            ratings=len(ratings.items),
            raters=len(raters),
            alpha=alpha(ratings.items, self._encode(ratings.labels)),
            overruled=int((examples.labelled & ~self._agree(consensus, examples.labels)).sum()),
            unsure=int((confidence < TUNED.sure).sum()),
            random_raters=sum(each.standing == "random" for each in raters),
        )
        return CrowdResult(consensus, confidence, raters, summary)

    def _fit(self, evidence: Matrix) -> None:
        """`evidence` is that of the sample. Other items have the sample's mean for a prior."""
        raters, sample, report = self._raters, self.context.sample.rows, self.context.runtime.report
        self._prior = prior = ItemPrior(len(evidence), len(self._candidates))
        first = slice(max(TUNED.chunk_cells // len(self._candidates), PARAMETERS.classes.min_rows))
        teaching = np.flatnonzero(raters.teaching)
        tuning = next(raters.chunks(sample[raters.teaching[sample]], TUNED.tuning_cells))
        self._place = np.full(len(raters.teaching), len(sample))
        self._place[sample] = np.arange(len(sample))
        for done in range(TUNED.rounds):
            report.progress("weighing the raters", done, TUNED.rounds)
            prior.fit(evidence[:, first], self._votes(sample[first]), self.context.optimiser)
            of_sample = softmax(prior.logits(evidence))
            self._log_priors = np.log(np.vstack([of_sample, of_sample.mean(axis=0)]))
            if not len(tuning.rows):
                return
            raters.learn(self._beliefs(teaching))
            raters.tune(tuning, self._log_prior(tuning.rows))

    def _log_prior(self, rows: Ints) -> Matrix:
        return np.asarray(self._log_priors[self._place[rows]])

    def _beliefs(self, rows: Ints) -> Iterator[tuple[Chunk, Matrix]]:
        for chunk in self._raters.chunks(rows):
            votes = chunk.by_item(self._raters.log_likelihood(chunk))
            yield (
                chunk,
                self._with_verified(softmax(self._log_prior(chunk.rows) + votes), chunk.rows),
            )

    def _votes(self, rows: Ints) -> Matrix:
        """The log likelihood of each item's votes."""
        raters = self._raters
        return np.vstack(
            [each.by_item(raters.log_likelihood(each)) for each in raters.chunks(rows)]
        )

    def _with_verified(self, probabilities: Matrix, rows: Ints) -> Matrix:
        known = np.flatnonzero(~np.isnan(self._verified[rows]))
        nearest = np.abs(self._candidates - self._verified[rows[known], None]).argmin(axis=1)
        probabilities = probabilities.copy()
        probabilities[known] = 0
        probabilities[known, nearest] = 1
        return probabilities

    def _standardised(self, found: list[Evidence]) -> Matrix:
        parts = zip(self._logits(found), self._means, self._deviations, strict=True)
        return np.stack(
            [(raw - mean) / deviation for raw, mean, deviation in parts], dtype=np.float32
        )

    def _check_ratings(self, rows: Ints, probabilities: Matrix) -> None:
        for chunk in self._raters.chunks(rows):
            at, belief = chunk.ratings, probabilities[chunk.place][chunk.owners]
            right = self._agree(self._candidates, self._ratings.labels[at, None])
            self._p_right[at] = (belief * right).sum(axis=1).clip(0, 1)
            without = np.log(belief.clip(1e-30)) - self._raters.log_likelihood(chunk)
            self._others[at] = self._estimate(softmax(without))

    def _reason(self, row: int, overruled: bool, text: str) -> str:
        """It is yet to be filled in, so braces in a class's name are doubled."""
        start, show = self._raters.starts[row], self.context.examples.kind.show
        tally = Counter(self._ratings.labels[start : start + self._raters.sizes[row]].tolist())
        named = [f"{count} for {show(label)}" for label, count in tally.most_common(_NAMED_VOTES)]
        votes = ", ".join(named + ["and others"] * (len(tally) > _NAMED_VOTES))
        sentences = [f"Votes: {votes}.".replace("{", "{{").replace("}", "}}")]
        if overruled and not text:
            sentences.append("Weighed by how their raters do elsewhere, they point to {suggested}.")
        sentences.append(text)
        if self._confidence[row] < TUNED.sure:
            sentences.append("It needs another rating.")
        return " ".join(filter(None, sentences))

    def _settle(self, consensus: Floats, given: Floats) -> Floats:
        """The consensus as it is shown."""
        return consensus

    @abstractmethod
    def _rater_model(self, ratings: Ratings, teaching: Bools) -> RaterModel: ...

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
    def _estimate(self, probabilities: Matrix) -> Floats:
        """The best label under each row of probabilities."""

    @abstractmethod
    def _rival(self, wrong: Matrix, given: Floats) -> Floats:
        """The best label in case the given one is wrong. `wrong` is 0 where that is right."""

    @abstractmethod
    def _encode(self, labels: Floats) -> csr_array:
        """A row for each label, so that the squared distance of two rows is their disagreement."""

    @abstractmethod
    def _habits(self, checked: report.Checked, truth: Floats) -> dict[int, report.Habit]: ...


class ClassCrowdModel(CrowdModel):
    def corrected_targets(self, belief: Belief, findings: Findings) -> Matrix:
        return self._with_verified(belief.probabilities, self.context.sample.rows)

    def _rater_model(self, ratings: Ratings, teaching: Bools) -> RaterModel:
        return ConfusionModel(ratings, teaching, len(self.context.examples.classes))

    def _targets(self, probabilities: Matrix) -> Matrix:
        return probabilities

    def _logits(self, found: list[Evidence]) -> list[Matrix]:
        floor = PARAMETERS.classes.probability_floor / len(self._candidates)
        raw = [np.log(e.scores + floor) if e.form == "prediction" else e.scores for e in found]
        return [np.asarray(each - each.mean(axis=1, keepdims=True), np.float32) for each in raw]

    def _agree(self, first: Floats, second: Floats) -> Bools:
        return np.asarray(first == second)

    def _estimate(self, probabilities: Matrix) -> Floats:
        return np.asarray(probabilities.argmax(axis=1), np.float64)

    def _rival(self, wrong: Matrix, given: Floats) -> Floats:
        return self._estimate(wrong)

    def _encode(self, labels: Floats) -> csr_array:
        cells = (np.ones(len(labels)), (np.arange(len(labels)), labels.astype(np.int64)))
        return csr_array(cells, (len(labels), len(self._candidates)))

    def _habits(self, checked: report.Checked, truth: Floats) -> dict[int, report.Habit]:
        return report.confusions(checked, self.context.examples.classes, truth)


class ScoreCrowdModel(CrowdModel):
    smooths = True

    def __init__(self, context: Context) -> None:
        self._tolerance = context.examples.kind.tolerance(context.examples.labels)
        super().__init__(context)

    def corrected_targets(self, belief: Belief, findings: Findings) -> Floats:
        return findings.smoothed[self.context.sample.rows, None]

    @property
    def _span(self) -> float:
        return float(self._candidates[-1] - self._candidates[0])

    def _rater_model(self, ratings: Ratings, teaching: Bools) -> RaterModel:
        return LeaningModel(ratings, teaching)

    def _targets(self, probabilities: Matrix) -> Matrix:
        return probabilities @ np.linspace(0, 1, TUNED.levels, dtype=np.float32)[:, None]

    def _logits(self, found: list[Evidence]) -> list[Matrix]:
        """Evidence tilts the prior, which shifts a normal curve and keeps its width."""
        tilt = np.linspace(-1, 1, TUNED.levels)
        return [np.asarray(each.scores * tilt, np.float32) for each in found]

    def _agree(self, first: Floats, second: Floats) -> Bools:
        return np.asarray(np.abs(first - second) <= self._tolerance * (1 + 1e-9))

    def _estimate(self, probabilities: Matrix) -> Floats:
        return np.asarray(probabilities @ self._candidates / probabilities.sum(axis=1).clip(1e-30))

    def _rival(self, wrong: Matrix, given: Floats) -> Floats:
        # Where the truth may lie on either side of the label, the middle is no suggestion.
        above = self._candidates > given[:, None]
        upward = (wrong * above).sum(axis=1) > (wrong * ~above).sum(axis=1)
        return self._rounded(self._estimate(wrong * (above == upward[:, None])))

    def _settle(self, consensus: Floats, given: Floats) -> Floats:
        """The model knows nothing finer than a level, so a median within one of it stands."""
        near = np.abs(consensus - given) < self._span / (TUNED.levels - 1)
        return np.where(near, given, self._rounded(consensus))

    def _rounded(self, scores: Floats) -> Floats:
        return np.round(scores, 2 - int(np.floor(np.log10(self._span))))

    def _encode(self, labels: Floats) -> csr_array:
        low, high = self._candidates[[0, -1]]
        return csr_array((labels.clip(low, high) - low)[:, None] / self._span)

    def _habits(self, checked: report.Checked, truth: Floats) -> dict[int, report.Habit]:
        return report.leanings(checked, self._span)


def _mean(values: Matrix, among: Bools) -> Floats:
    return np.asarray((values * among).sum(axis=1) / among.sum(axis=1).clip(1))
