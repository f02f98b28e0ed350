"""Turns the odds of each class into a belief about a row's set of classes.

    P(true = t | x, votes) ∝ lift(t) · Π_c P(t_c | x) · Π_votes P(vote_c | t_c)

`flips` fits the last two factors. The lift is how much more often the file has a set than those
factors expect, which is how the model knows that some classes go together and others never do.

A hard task hides its noise: labels that the model cannot predict may be wrong or just hard. So the
usual belief adds, to the error rates that the labels prove, more the less the model explains. The
cautious belief adds none, and allows that the model errs even where it is sure.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from labelsieve.arrays import Bools, Floats, Matrix
from labelsieve.labels.multilabel import MultiLabel
from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.evidence.collection import EvidenceCollection
from labelsieve.methods.auto.evidence.source import Evidence
from labelsieve.methods.auto.features.linear import correlation
from labelsieve.methods.auto.findings import Findings, Thresholds
from labelsieve.methods.auto.noise.model import Belief, NoiseModel
from labelsieve.methods.auto.noise.multilabel.belief import Candidates, SetBelief
from labelsieve.methods.auto.noise.multilabel.flips import FlipFit, FlipRates, unexplained
from labelsieve.methods.auto.noise.multilabel.parameters import TUNED
from labelsieve.methods.auto.optimiser import softmax
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.schemas.examples import MIN_CLASS_ROWS

_NEVER = np.float32(30)
"""Log odds that nothing overturns."""


class MultiLabelModel(NoiseModel):
    thresholds = Thresholds(PARAMETERS.classes.verified_margin)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        sample, votes, kind = context.sample, context.votes, context.examples.kind
        assert isinstance(kind, MultiLabel)
        self._kind, labels, verified = kind, sample.examples.labels, sample.verified
        rows, classes = kind.sets.cells(votes.labels)
        cells = np.ones(len(rows), np.float32), (votes.items[rows], classes)
        self._ones = csr_array(cells, shape=(len(votes.sizes), kind.outputs))
        given = kind.targets(np.where(np.isnan(labels), verified, labels))
        taught = kind.targets(np.where(np.isnan(verified), labels, verified))
        counts = given.sum(axis=0, dtype=np.float64)
        self._shares = shares = (counts + 0.5) / (len(given) + 1)
        self._tiny = np.maximum(counts, taught.sum(axis=0)) < MIN_CLASS_ROWS
        self._may_be_empty = not (given.any(axis=1) & taught.any(axis=1)).all()

        self._evidence = EvidenceCollection(context, taught)
        found = self._evidence.of_sample
        self.correlation = max(correlation(each.scores, given) for each in found)
        self._fit(found, given)
        chances = expit(self._logits(found)[0])
        recognised = ((chances > 0.5) * given).sum(axis=0)
        self._unlearnt = recognised < np.minimum(PARAMETERS.classes.min_accepted_rows, counts / 2)
        left = unexplained(chances, shares)
        self._blunders = TUNED.blunders * left
        proven, hidden = self._model.rates, TUNED.hidden_noise * left**2
        odds = shares / (1 - shares)
        self._rates = FlipRates(
            _with_odds(
                proven.added, hidden * odds**TUNED.attraction + TUNED.slips * odds.clip(max=1)
            ),
            _with_odds(proven.dropped, hidden + TUNED.slips),
        )
        self._count_sets(chances, given)

    def belief(self, batch: Batch) -> SetBelief:
        logits, by_reason = self._logits(self._evidence.of(batch))
        examples, (ones, votes) = batch.examples, self._votes(batch)
        labelled = examples.labelled[:, None]
        odds = logits + self._rates.log_odds(ones, votes)
        start = np.where(labelled, self._kind.targets(examples.labels) > 0, odds > 0)
        odds = _fixed(odds, start, self._tiny)
        others = [] if examples.opinions is None else list(examples.opinions.T)
        doubt = np.where(start, -odds, odds) + 3 * _NEVER * self._differs(batch.verified, start)
        doubt += TUNED.opinion_bonus * sum(self._differs(each, start) for each in others)
        sets = Candidates.of(start, doubt, TUNED.doubted_classes)

        lift, blunders = self._lift(sets, batch), self._blunders
        has, lacks = (
            np.log((1 - blunders) * expit(sign * logits) + (blunders * share).astype(np.float32))
            for sign, share in ((1, self._shares), (-1, 1 - self._shares))
        )
        cautious = has - lacks + self._model.rates.log_odds(ones, votes)
        cautious = _fixed(cautious, start, self._tiny | self._unlearnt)
        adds = (sets.signs > 0) @ sets.changes
        return SetBelief(
            probabilities=softmax(sets.gains(odds) + lift),
            cautious=softmax(sets.gains(cautious) + lift),
            candidates=self._numbers(sets, [*others, examples.labels], batch.verified),
            right=labelled & (np.arange(lift.shape[1]) == 0),
            features=[adds, sets.changes.sum(axis=0) - adds, lift.clip(-5, 5)],
            support={reason: sets.gains(part) for reason, part in by_reason.items()},
            sets=sets,
        )

    def suggest(self, belief: Belief, batch: Batch, findings: Findings) -> Bools:
        assert isinstance(belief, SetBelief)
        best = np.where(belief.right, -1, belief.probabilities).argmax(axis=1)
        chosen = np.asarray(np.arange(belief.right.shape[1]) == best[:, None])
        # A set is numbered for good, so only those are that may be shown.
        shown = np.flatnonzero(belief.p_wrong >= self.thresholds.min_flagged)
        has = belief.sets.take(shown).means(chosen[shown].astype(np.float32)) > 0.5
        findings.suggested[batch.rows] = batch.examples.labels
        findings.suggested[batch.rows[shown]] = self._kind.numbers_of(has)
        return chosen

    def decide(self, findings: Findings) -> None:
        findings.decide(findings.checkable, self.correlation, self.thresholds)
        findings.keep_unflagged(self.context.examples.labels)

    def corrected_targets(self, belief: Belief, findings: Findings) -> Matrix:
        assert isinstance(belief, SetBelief)
        verified = self.context.sample.verified
        believed = belief.expected(belief.probabilities)
        return np.where(np.isnan(verified)[:, None], believed, self._kind.targets(verified))

    def _fit(self, found: list[Evidence], given: Matrix) -> None:
        tuned = PARAMETERS.classes
        first = slice(max(tuned.min_rows, tuned.max_cells // given.shape[1]))
        self._class_scales = [
            (each.scores.mean(axis=0), each.scores.std(axis=0).clip(1e-6)) for each in found
        ]
        features = np.stack([each[first] for _, each in self._features(found)], dtype=np.float32)
        means = features.mean(axis=(1, 2))
        features -= means[:, None, None]
        # The features are much alike, and the fit would crawl if they were not decorrelated.
        whitener = _whitener(features.reshape(len(features), -1))
        fit = FlipFit(np.tensordot(whitener, features, 1), given[first], self._shares)
        self._model = model = fit.solve(self.context.optimiser)
        self._weights = model.weights @ whitener
        self._bias = model.bias - self._weights @ means

    def _features(self, found: list[Evidence]) -> Iterator[tuple[str | None, Matrix | Floats]]:
        """Each is rows × classes, and comes with the reason of its source."""
        scales = self._class_scales
        for reason, each, (mean, deviation) in zip(
            self._evidence.reasons, found, scales, strict=True
        ):
            yield reason, (each.scores - mean) / deviation
            if each.form in ("estimate", "prediction"):
                chance = each.scores.clip(0, 1)
                yield reason, each.scores
                yield reason, np.log((chance + TUNED.floor) / (1 - chance + TUNED.floor))
                # Its lead over the best other class: most rows have some class, and few have many.
                second, best = np.hsplit(np.partition(each.scores, -2, axis=1)[:, -2:], 2)
                yield reason, each.scores - np.where(each.scores == best, second, best)
        yield None, np.broadcast_to(logit(self._shares), found[0].scores.shape)

    def _logits(self, found: list[Evidence]) -> tuple[Matrix, dict[str, Matrix]]:
        """The log odds of each class from the text alone, and the parts of the sources in them."""
        parts: dict[str | None, Matrix] = {}
        for weight, (reason, feature) in zip(self._weights, self._features(found), strict=True):
            parts[reason] = parts.get(reason, 0) + weight * feature.astype(np.float32)
        logits = (sum(parts.values()) + self._bias).clip(-_NEVER / 2, _NEVER / 2)
        return logits, {reason: part for reason, part in parts.items() if reason is not None}

    def _votes(self, batch: Batch) -> tuple[Matrix, Matrix]:
        """How many votes name each class, and of how many: the row's own, and its copies'."""
        votes, examples = self.context.votes, batch.examples
        items, shared = votes.item_of_row[batch.rows], votes.informative(batch.rows)
        ones = np.where(
            shared[:, None], self._ones[items].toarray(), self._kind.targets(examples.labels)
        )
        return ones, np.where(shared, votes.sizes[items], examples.labelled).astype(np.float32)[
            :, None
        ]

    def _numbers(self, sets: Candidates, votes: list[Floats], verified: Floats) -> Floats:
        numbers = np.full((len(verified), sets.changes.shape[1]), -1.0)
        for vote in votes:
            same = sets.distances(self._kind.targets(vote)) == 0
            np.copyto(numbers, vote[:, None], where=same & ~np.isnan(vote)[:, None])
        # A verified set that is none of the candidates takes the place of the nearest.
        rows = np.flatnonzero(~np.isnan(verified))
        nearest = sets.take(rows).distances(self._kind.targets(verified[rows])).argmin(axis=1)
        numbers[rows, nearest] = verified[rows]
        return numbers

    def _differs(self, numbers: Floats, start: Bools) -> Bools:
        return np.asarray((self._kind.targets(numbers) != start) & ~np.isnan(numbers)[:, None])

    def _count_sets(self, chances: Matrix, given: Matrix) -> None:
        """How often each set is given in the sample, and how often independent classes would be."""
        rates, start = self._model.rates, given > 0
        named = (chances * (1 - rates.dropped) + (1 - chances) * rates.added).astype(np.float32)
        odds = logit(named)
        sets = Candidates.of(start, np.where(start, -odds, odds), TUNED.doubted_classes)
        likelihood = np.exp(np.log1p(-named).sum(axis=1, keepdims=True) + sets.sums(odds))
        self._hashes, places = np.unique(sets.hashes(), return_inverse=True)
        places = places.reshape(likelihood.shape)
        self._expected = np.bincount(places.ravel(), likelihood.ravel())
        self._seen = np.bincount(places[:, 0], minlength=len(self._hashes))
        self._counted = np.zeros(len(self.context.examples), bool)
        self._counted[self.context.sample.rows] = self.context.sample.examples.labelled

    def _lift(self, sets: Candidates, batch: Batch) -> Matrix:
        hashes = sets.hashes()
        places = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
        known = self._hashes[places] == hashes
        seen = self._seen[places] * known
        seen[:, 0] -= self._counted[batch.rows]  # A label must not vouch for itself.
        lift = np.log((seen + 1) / (self._expected[places] * known + 1)).astype(np.float32)
        return np.asarray(lift - _NEVER * ((sets.sizes == 0) & (not self._may_be_empty)))


def _whitener(centred: Matrix) -> Matrix:
    deviations = centred.std(axis=1, dtype=np.float64).clip(1e-3)
    alike = centred @ centred.T / centred.shape[1] / np.outer(deviations, deviations)
    lower = np.linalg.cholesky(alike + TUNED.jitter * np.eye(len(alike)))
    return np.asarray(np.linalg.inv(lower) / deviations, np.float32)


def _with_odds(rate: Floats, odds: Floats | float) -> Floats:
    """A vote must still say something, so errors stay under a half."""
    return np.asarray(rate + (1 - rate) * odds / (1 + odds)).clip(max=0.45)


def _fixed(odds: Matrix, start: Bools, classes: Bools) -> Matrix:
    """Leaves the `classes` as they are in `start`."""
    return np.where(classes, np.where(start, _NEVER, -_NEVER), odds)
