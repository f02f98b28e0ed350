"""The noise model for classes: a mixture of three `transitions` models that fail differently.

    P(true = k | x, votes) = Σ_m share_m · P_m(true = k | x) · Π_votes T_m[k, vote] / normaliser

Two are flexible: one expects errors to fall uniformly, one lets some classes be confused more. They
see isolated errors, but learn the mistakes that rules and raters make in patterns. The third reads
only prototype evidence. It is too simple to learn such a pattern, so it sees it as noise.
`transitions` has the formula of each, and the references.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from labelsieve.arrays import Bools, Floats, Ints, Matrix
from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.evidence.collection import EvidenceCollection
from labelsieve.methods.auto.evidence.source import Evidence
from labelsieve.methods.auto.features.linear import correlation
from labelsieve.methods.auto.findings import Findings, Thresholds
from labelsieve.methods.auto.noise.model import (
    Belief,
    NoiseModel,
    sum_by_reason,
)
from labelsieve.methods.auto.noise.ordinal import OrdinalModel, class_ranks
from labelsieve.methods.auto.noise.transitions import TransitionFit, TransitionModel
from labelsieve.methods.auto.parameters import PARAMETERS, TransitionPrior
from labelsieve.schemas.examples import MIN_CLASS_ROWS

_TUNED = PARAMETERS.classes
_NAMED_CLASSES = 5


class CategoricalModel(NoiseModel):
    """What all noise models over classes do with a belief."""

    thresholds = Thresholds(_TUNED.verified_margin)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._classes = len(context.examples.classes)
        self._one_hot = context.examples.kind.targets

    def suggest(self, belief: Belief, batch: Batch, findings: Findings) -> Bools:
        best = np.where(belief.right, -1, belief.probabilities).argmax(axis=1)
        findings.suggested[batch.rows] = best
        return np.asarray(belief.candidates == best[:, None])

    def decide(self, findings: Findings) -> None:
        labels = self.context.examples.labels
        _, index, counts = np.unique(labels, return_inverse=True, return_counts=True)
        checked = findings.checkable & (counts[index] >= MIN_CLASS_ROWS)
        findings.decide(checked, self.correlation, self.thresholds)
        self._spare_unlearnt_classes(findings, checked)
        findings.repairable &= self._can_repair_to()[findings.suggested.astype(np.int64)]
        findings.keep_unflagged(labels)

    def _can_repair_to(self) -> Bools:
        """A class that hardly any row has may be a typo."""
        sample = self.context.sample
        given, verified = (
            self._one_hot(each).sum(axis=0) for each in (sample.examples.labels, sample.verified)
        )
        return np.asarray((given >= MIN_CLASS_ROWS) | (verified > 0))

    def corrected_targets(self, belief: Belief, findings: Findings) -> Floats | Matrix:
        verified = self._one_hot(self.context.sample.verified)
        return np.where(verified.any(axis=1, keepdims=True), verified, belief.probabilities)

    def _belief(
        self,
        batch: Batch,
        probabilities: Matrix,
        cautious: Matrix,
        features: list[Matrix],
        support: dict[str, Matrix],
    ) -> Belief:
        candidates = np.broadcast_to(np.arange(float(self._classes)), probabilities.shape)
        right = candidates == batch.examples.labels[:, None]
        return Belief(probabilities, cautious, candidates, right, features, support)

    def _spare_unlearnt_classes(self, findings: Findings, checked: Bools) -> None:
        """A class that the model hardly ever accepts may be one that it failed to learn."""
        given = self.context.examples.labels
        flags = np.bincount(given[findings.flagged].astype(np.int64), minlength=self._classes)
        sizes = np.bincount(given[checked].astype(np.int64), minlength=self._classes)
        accepted = sizes - flags
        confirmed = given[checked & findings.voted & ~findings.flagged].astype(np.int64)
        unknown = np.bincount(confirmed, minlength=self._classes) < MIN_CLASS_ROWS
        unknown &= (flags > accepted) & (accepted < _TUNED.min_accepted_rows)
        names = []
        for unlearnt in np.flatnonzero(unknown):
            rows = np.flatnonzero(findings.flagged & (given == unlearnt))
            worst_first = rows[np.argsort(-findings.p_wrong[rows], kind="stable")]
            findings.flagged[worst_first[(sizes[unlearnt] - 1) // 2 :]] = False
            findings.repairable[rows] = False
            names.append(self.context.examples.kind.show(float(unlearnt)))
        self.context.warnings.pop("unlearnt_classes", None)  # An earlier epoch's.
        if names:
            more = f" and {len(names) - _NAMED_CLASSES} more" if names[_NAMED_CLASSES:] else ""
            self.context.warnings["unlearnt_classes"] = (
                f"The model recognises too few rows of {', '.join(names[:_NAMED_CLASSES])}{more} "
                "to check them. Under half of such a class is flagged, and none of it is repaired. "
                "Look at those rows yourself."
            )


@dataclass(frozen=True)
class _Component:
    inputs: list[int]
    """The positions of the logits that it reads."""
    model: TransitionModel
    cautious: TransitionModel

    def posteriors(self, logits: list[Matrix], votes: Matrix) -> Matrix:
        """That of the usual fit, and that of the cautious one."""
        evidence = np.stack([logits[at] for at in self.inputs])
        return np.stack([fit.posterior(evidence, votes) for fit in (self.model, self.cautious)])


class ClassNoiseModel(CategoricalModel):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        sample, votes = context.sample, context.votes
        cells = (np.ones(len(votes.items), np.float32), (votes.items, votes.labels.astype(int)))
        self._counts = csr_array(cells, shape=(len(votes.sizes), self._classes))
        labels = np.where(sample.examples.labelled, sample.examples.labels, sample.verified)
        given = self._one_hot(labels)

        self._evidence = EvidenceCollection(context, given)
        found = self._evidence.of_sample
        raw = list(self._raw_logits(found))
        self._deviations = [max(each.std(), 1e-6) for each in raw]
        self._sample_logits = logits = self._standardised(raw)
        self._correlations = [correlation(each, given) for each in logits[: len(found)]]
        flexible = [at for at, each in enumerate(found) if each.form != "prototype"]
        best = max(flexible, key=self._correlations.__getitem__)
        self.correlation = self._correlations[best]
        self._fit_components(found, labels, given)
        self._ordinal = self._fit_ordinal(logits[best], labels.astype(np.int64))
        if self._ordinal:
            self.correlation = self._ordinal.correlation
        self._means = [logits[at].mean(axis=0) for at in self._confusion.inputs]

    def belief(self, batch: Batch) -> Belief:
        logits = self._sample_logits
        if batch is not self.context.sample:
            logits = self._standardised(self._raw_logits(self._evidence.of(batch)))
        inputs, weights = self._confusion.inputs, self._confusion.model.weights
        if self._ordinal:
            given = self._one_hot(batch.examples.labels)
            probabilities, cautious = self._ordinal.posteriors([logits[at] for at in inputs], given)
        else:
            votes = self._votes(batch)
            parts = [share * each.posteriors(logits, votes) for share, each in self._mixture]
            probabilities, cautious = np.sum(parts, axis=0)
        features = [logits[at] - mean for at, mean in zip(inputs, self._means, strict=True)]
        support = sum_by_reason(
            [self._evidence.reasons[at] for at in inputs],
            [weight * logits[at] for at, weight in zip(inputs, weights, strict=True)],
        )
        return self._belief(batch, probabilities, cautious, features, support)

    def _fit_ordinal(self, scores: Matrix, given: Ints) -> OrdinalModel | None:
        context = self.context
        ranks = class_ranks(context.examples.classes, given, scores)
        if ranks is None:
            return None
        first, *_, last = map(context.examples.kind.show, np.argsort(ranks))
        context.warnings["ordered_classes"] = (
            f"The classes look ordered, from {first} to {last}, so they are treated as a scale. "
            "Where neighbouring levels overlap, a label that is one level off is not flagged."
        )
        logits = [self._sample_logits[at] for at in self._confusion.inputs]
        return OrdinalModel(ranks, logits, given, context.optimiser)

    def _fit_components(self, found: list[Evidence], labels: Floats, given: Matrix) -> None:
        logits, classes, optimiser = self._sample_logits, labels.astype(int), self.context.optimiser
        # Where the texts fall into clusters that lie far apart, the task is not hard.
        apart = any(
            _separation(each.scores) > _TUNED.min_separation
            for each in found
            if each.form == "estimate"
        )
        prior_weights = [each.prior_weight for each in found]
        prior_weights += [each.prior_weight for each in found if each.form == "estimate"]

        def solve(recipe: tuple[TransitionPrior, list[int]]) -> _Component:
            prior, inputs = recipe
            weights = np.array([prior_weights[at] for at in inputs], np.float64)
            weights += not weights.any()
            evidence = np.stack([logits[at] for at in inputs])
            fit = partial(TransitionFit, evidence, weights / weights.sum(), classes, prior)
            model = fit().solve(optimiser)
            return _Component(
                inputs, model, model if apart else fit(cautious=True).solve(optimiser)
            )

        def drift(component: _Component) -> float:
            moved = (component.posteriors(logits, given)[0] - given).mean(axis=0)
            return float(np.abs(moved).sum() / 2)

        flexible = [at for at, each in enumerate(found) if each.form != "prototype"]
        prototypes = [at for at, each in enumerate(found) if each.form == "prototype"]
        # The logarithms sharpen the uniform model, but would hide confusions from the other one.
        logarithms = list(range(len(found), len(logits)))
        recipes = [
            (_TUNED.confusion_prior, flexible),
            (_TUNED.uniform_prior, flexible + logarithms),
        ]
        recipes += [(_TUNED.prototype_prior, prototypes)] if prototypes else []
        self._confusion, uniform, *others = self.context.algebra.each(solve, recipes)
        mixture = [(_TUNED.uniform_share, uniform), (1 - _TUNED.uniform_share, self._confusion)]
        for prototype in others:
            more_drift = drift(prototype) - drift(self._confusion)
            share = max(
                float(np.interp(more_drift, *_TUNED.prototype_share_by_drift)),
                float(np.interp(len(given), *_TUNED.prototype_share_by_rows)),
            )
            # A prototype that tells the classes apart far worse than the rest would doubt all rows.
            told = max(self._correlations[at] for at in prototypes) / max(self.correlation, 1e-9)
            share *= min(1, told / _TUNED.min_prototype_ratio)
            mixture = [*((part * (1 - share), each) for part, each in mixture), (share, prototype)]
        self._mixture = mixture

    def _raw_logits(self, found: list[Evidence]) -> Iterator[Matrix]:
        """One for each piece of evidence, and then the logarithm of each estimate."""
        for each in found:
            if each.form == "prediction":
                yield _centred(np.log(each.scores + _TUNED.probability_floor / self._classes))
            else:
                yield _centred(each.scores)
        for each in found:
            if each.form == "estimate":
                yield _centred(np.log(each.scores.clip(0) + _TUNED.estimate_floor / self._classes))

    def _standardised(self, raw: Iterable[Matrix]) -> list[Matrix]:
        return [each / deviation for each, deviation in zip(raw, self._deviations, strict=True)]

    def _votes(self, batch: Batch) -> Matrix:
        """How many votes each class has: the row's own, and those of its copies."""
        votes = self.context.votes
        everyone: Matrix = self._counts[votes.item_of_row[batch.rows]].toarray()
        own = self._one_hot(batch.examples.labels)
        return np.where(votes.informative(batch.rows)[:, None], everyone, own)


def _separation(scores: Matrix | Floats) -> float:
    """The best class's lead over the second, as mean / deviation. One normal cloud gives 1.3."""
    second, first = np.partition(scores - scores.mean(axis=0), -2, axis=1)[:, -2:].T
    return float((first - second).mean() / max((first - second).std(), 1e-9))


def _centred(scores: Matrix | Floats) -> Matrix:
    """Only the differences between a row's classes matter."""
    return np.asarray(scores - scores.mean(axis=1, keepdims=True), np.float32)
