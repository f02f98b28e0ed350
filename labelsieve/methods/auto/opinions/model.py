"""The belief about each row once opinions are counted, on the rows that have them and on the rest.

    P(truth = c | row, label, votes) ∝ P(truth = c | row, label) · Π_sources P(vote | truth = c)

The votes correct the first factor, through what the texts of their rows teach. `fit` has the
likelihood, and `reliability` what keeps a source from being taken for perfect.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

from labelsieve.arrays import Bools, Floats, Matrix
from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.features.linear import FoldWeights
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.noise.model import Belief, Posterior
from labelsieve.methods.auto.opinions.fit import VoteFit
from labelsieve.methods.auto.opinions.voter import Voter
from labelsieve.methods.auto.optimiser import softmax
from labelsieve.methods.auto.parameters import PARAMETERS

_TUNED = PARAMETERS.opinions
_MIN_SHARED_ROWS = 10


class OpinionModel:
    def __init__(
        self, unaided: Posterior, context: Context, votes: Floats, refits: int = _TUNED.refits
    ) -> None:
        """`votes` has a row for each example and a column for each source."""
        self._unaided, self._context, self.votes = unaided, context, votes
        sample = next(context.batches())  # This fills in the sample's plain predictions.
        belief = self._unaided_belief(sample)
        self.voters = [
            Voter(context, belief, column, own)
            for column, own in enumerate(votes[sample.rows].T)
            if not np.isnan(own).all()
        ]
        self.used = [voter for voter in self.voters if voter.standing == "used"]
        self.trust = 0.0
        """From 0 to 1: how far the opinions may be relied on against the labels."""
        self.of_sample = belief
        """The belief about the sample, as if the opinions were fully trusted."""
        self.unaided_p_wrong = np.zeros(len(votes))
        """Of the rows that `belief` has been asked about."""
        self._relearnt: FoldWeights | None = None
        if not self.used:
            return
        for voter in self.used:
            voter.teach()
        before, after = self._solve(belief)
        for _ in range(refits):
            for voter in self.used:
                voter.measure(before)
            self._weigh_shared_mistakes()
            self._relearn(belief, after)
            before, after = self._solve(belief)
        self.of_sample = replace(belief, probabilities=after)
        self.trust = self._trust(belief, after)

    @property
    def voted(self) -> Bools:
        """The examples that have a vote that counts."""
        return np.asarray(~np.isnan(self.votes[:, [v.column for v in self.used]]).all(axis=1))

    @property
    def overruled_rows(self) -> int:
        """Of the sample, if the opinions were fully trusted."""
        return int((self.of_sample.p_wrong > 0.5)[self._context.sample.examples.labelled].sum())

    def belief(self, batch: Batch) -> Belief:
        belief = self._unaided_belief(batch)
        self.unaided_p_wrong[batch.rows] = belief.p_wrong
        if not self.used:
            return belief
        aided = self._probabilities(belief, batch)[1]
        weight = _TUNED.untrusted_weight + (1 - _TUNED.untrusted_weight) * self.trust
        return replace(
            belief,
            probabilities=belief.probabilities + weight * (aided - belief.probabilities),
            cautious=belief.cautious + self.trust * (aided - belief.cautious),
        )

    def aided(self, batch: Batch) -> Belief:
        """As if the opinions were fully trusted."""
        belief = self._unaided_belief(batch)
        if not self.used:
            return belief
        return replace(belief, probabilities=self._probabilities(belief, batch)[1])

    def _unaided_belief(self, batch: Batch) -> Belief:
        if batch.examples.kind.has_parts:  # A set must be named to be among the candidates.
            examples = replace(batch.examples, opinions=self.votes[batch.rows])
            batch = replace(batch, examples=examples)
        return self._unaided(batch)

    def _solve(self, belief: Belief) -> tuple[Matrix, Matrix]:
        sample = self._context.sample
        taught = self._with_taught(belief, sample)
        self._fit = VoteFit(taught, sample, self.used, len(taught.features) - len(belief.features))
        self._fit.solve(self._context.optimiser)
        return self._probabilities(belief, sample)

    def _with_taught(self, belief: Belief, batch: Batch) -> Belief:
        taught = [each for voter in self.used for each in voter.features(belief, batch)]
        if self._relearnt and batch.features is not None:
            predicted = self._relearnt.predict(batch.features, batch.folds)
            taught.append(self.used[0].model.feature(belief, predicted))
        return replace(belief, features=[*belief.features, *taught])

    def _probabilities(self, belief: Belief, batch: Batch) -> tuple[Matrix, Matrix]:
        """Before and after each row's own votes are counted."""
        before = self._fit.predict(self._with_taught(belief, batch), batch.examples)
        logits = np.log(before)
        for voter in self.used:
            votes = self.votes[batch.rows, voter.column]
            rows = np.flatnonzero(~np.isnan(votes))
            likelihood = voter.model.log_likelihood(voter.values, belief.take(rows), votes[rows])
            logits[rows] += voter.weight * likelihood
        return before, self.used[0].model.widened(belief, softmax(logits))

    def _relearn(self, belief: Belief, probabilities: Matrix) -> None:
        """Corrected labels teach better than the given ones did, which corrects more labels."""
        if ridge := self._context.ridge:
            model, verified = self.used[0].model, self._context.sample.verified
            targets = model.expected(belief, probabilities)
            known = ~np.isnan(verified)[:, None]
            self._relearnt = ridge.fit(np.where(known, model.targets(verified), targets))

    def _weigh_shared_mistakes(self) -> None:
        """Two sources that agree more than their reliabilities explain count as fewer than two."""
        copies = dict.fromkeys(self.used, 1.0)
        for first, second in combinations(self.used, 2):
            if (both := first.voted & second.voted).sum() >= _MIN_SHARED_ROWS:
                one, other = (v.targets[both] - v.targets[both].mean(0) for v in (first, second))
                observed = (one * other).sum() / max(
                    np.linalg.norm(one) * np.linalg.norm(other), 1e-9
                )
                explained = first.model.reliability.overall * second.model.reliability.overall
                shared = max(observed - explained, 0) / max(1 - explained, _TUNED.hidden_errors)
                copies[first] += shared * both.sum() / first.voted.sum()
                copies[second] += shared * both.sum() / second.voted.sum()
        for voter, count in copies.items():
            voter.weight = float(1 / count)

    def _trust(self, unaided: Belief, aided: Matrix) -> float:
        """On a nearly clean file, most disagreements are the opinions' own errors.

        Three things can show that they are not: there are too many of them, the labels themselves
        prove as much noise, or people who verified such rows sided with the opinions.
        """
        context, wrong = self._context, ~unaided.right
        labels, verified = context.sample.examples.labels, context.sample.verified
        labelled = context.sample.examples.labelled
        noise = max((aided * wrong).sum(axis=1)[labelled].mean(), 1e-9)
        wins = min((unaided.cautious * wrong).sum(axis=1)[labelled].mean() / noise, 1)
        if any(voter.model.reliability.measured for voter in self.used):
            best = max(voter.model.reliability.overall for voter in self.used)
            hidden = self.hidden_errors * np.interp(best, *_TUNED.hidden_by_reliability)
            wins = max(wins, 1 - hidden / noise)

        tolerance, won, settled = context.examples.kind.tolerance(context.examples.labels), 0, 0
        for voter in self.used:
            vote_right = np.abs(voter.votes - verified) <= tolerance
            label_right = np.abs(labels - verified) <= tolerance
            # Random errors are allowed for already, so only the votes that would win are tested.
            outvoted = voter.voted & labelled & ((aided * wrong).sum(axis=1) > 0.5)
            won += (outvoted & vote_right & ~label_right).sum()
            settled += (outvoted & (vote_right != label_right)).sum()
        prior = _TUNED.prior_disagreements
        return float(np.interp((prior * wins + won) / (prior + settled), *_TUNED.trust_by_wins))

    @property
    def hidden_errors(self) -> float:
        """Where one class has nearly all the rows, there are fewer hard ones to err on."""
        model = self.used[0].model
        if not model.hides_errors:
            return 0
        shares = self.used[0].targets[self.used[0].voted].mean(axis=0)
        return _TUNED.hidden_errors * min(1, 2 * float((shares * (1 - shares)).sum()))


def suggest_estimates(belief: Belief, batch: Batch, findings: Findings, agrees: Bools) -> Bools:
    """A score with a vote is known well enough to be given its best estimate, however near that is.

    `agrees` and the result are as for `NoiseModel.suggest`, whose suggestion stays if it is safer.
    """
    examples, rows = findings.examples, batch.rows
    estimates = examples.kind.nearest(findings.smoothed[rows], examples.labels)
    near = np.abs(belief.candidates - estimates[:, None]) < findings.tolerance
    safer = (belief.probabilities * (near.astype(np.float32) - agrees)).sum(axis=1) > 0
    safer &= findings.voted[rows] & (estimates != batch.examples.labels)
    findings.suggested[rows[safer]] = estimates[safer]
    return np.where(safer[:, None], near, agrees)
