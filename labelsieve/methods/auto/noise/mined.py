"""The noise model for mined pairs, which all carry the one label "these two match".

With no second class to learn from, a pair is placed between the likeness of texts paired at
random (0) and that of the dataset's good pairs (1):

    p_wrong = sigmoid(steepness · (midpoint − position) + a · numbers that differ + b · length)

Random pairs stand in for the missing class as in Vahtola et al. (2022), "Modeling noise in
paraphrase detection".
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from labelsieve.arrays import Bools, Ints, Matrix
from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.evidence.predictions import UserPredictions
from labelsieve.methods.auto.features.corpus import LENGTH, LIKENESS, NUMBERS_THAT_DIFFER, Corpus
from labelsieve.methods.auto.features.kernel import CHUNK_ROWS
from labelsieve.methods.auto.noise.classes import CategoricalModel
from labelsieve.methods.auto.noise.model import Belief
from labelsieve.methods.auto.noise.pair_sides import Sides
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.schemas.examples import MIN_CLASS_ROWS, Examples

_TUNED = PARAMETERS.mined
_REASON = "The two texts are much {} alike than those of most pairs here."


def is_mined(examples: Examples) -> bool:
    """A row or two of another class are too few to learn from, and so change nothing."""
    if not examples.classes or not examples.paired:
        return False
    others = examples.labels[examples.labelled] != mined_class(examples)
    return bool(others.sum() < MIN_CLASS_ROWS)


def mined_class(examples: Examples) -> int:
    return int(np.bincount(examples.labels[examples.labelled].astype(np.int64)).argmax())


class MinedPairModel(CategoricalModel):
    uses_kernel = False
    calibrated = False
    thresholds = replace(CategoricalModel.thresholds, min_flagged=_TUNED.min_flagged, bold=False)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        examples = context.examples
        self._sides = sides = Sides.of(examples.classes, mined_class(context.sample.examples))
        self._own, self._other = np.eye(self._classes, dtype=np.float32)[[sides.given, sides.other]]
        self._likeness, self._safe = None, sides.certain
        if context.corpus and examples.predictions is None:
            self._likeness = _Likeness(context.corpus, context.sample.rows)
            meaning = ("match", "little") if sides.matching else ("do not match", "much")
            self._safe &= self._likeness.proven
            advice = "" if self._safe else " None is surely wrong, so none is repaired unaided."
            context.warnings["mined_pairs"] = (
                f"The pairs have one label, {examples.kind.show(sides.given)}. It is taken to mean "
                f"that the texts {meaning[0]}, and pairs are ranked by how {meaning[1]} alike they "
                f"are.{advice}"
            )
        informative = self._likeness is None or self._likeness.informative or not sides.matching
        # There is none to measure. These give the skills `none`, `weak` and `good`.
        usable = informative and sides.other != sides.given
        self.correlation = usable * (1.0 if self._safe else PARAMETERS.learnability.min_correlation)

    def belief(self, batch: Batch) -> Belief:
        if self._likeness is None:
            # With one label only, there is nothing to calibrate the user's predictions against.
            assert batch.examples.predictions is not None
            predicted = batch.examples.predictions.astype(np.float32)
            return self._belief(
                batch, predicted, predicted, [], {UserPredictions.reason: predicted}
            )
        p_wrong, cosines, measures = self._likeness.of(batch.rows)
        if not self._sides.matching:
            # These pairs show nothing of how alike true matches are, so the scale is the cosine's.
            p_wrong = expit(_TUNED.copy_steepness * (cosines - _TUNED.copy_cosine))
        own = np.outer(1 - p_wrong, self._own)
        probabilities = own + np.outer(p_wrong, self._other)
        cautious = probabilities if self._safe else np.broadcast_to(self._own, own.shape)
        features = [np.outer(measure, self._own) for measure in measures.T]
        reason = _REASON.format("less" if self._sides.matching else "more")
        return self._belief(batch, probabilities, cautious, features, {reason: probabilities})

    def _can_repair_to(self) -> Bools:
        allowed = super()._can_repair_to()
        allowed[self._sides.other] |= self._sides.certain
        return allowed


class _Likeness:
    def __init__(self, corpus: Corpus, sample: Ints) -> None:
        rows = sample[: _TUNED.max_rows]
        self._corpus, self._rarity = corpus, corpus.word_rarity(rows)
        self._given = given = corpus.describe(rows, self._rarity).measures
        shuffled = corpus.describe(rows, self._rarity, np.roll(rows, 1)).measures
        self._random = shuffled[:, :LIKENESS].mean(axis=0)
        gap = np.quantile(given[:, :LIKENESS], _TUNED.good_quantile, axis=0) - self._random
        self._gap = gap.clip(_TUNED.min_gap)
        self._deviation = given.std(axis=0).clip(PARAMETERS.features.min_measure_deviation)
        lead = (given[:, 0].mean() - self._random[0]) / self._deviation[0]
        least = max(_TUNED.min_lead, _TUNED.lead_standard_errors / np.sqrt(len(rows)))
        self.informative = bool(lead > least)
        # Pairs as unlike as random ones prove that some are misaligned. Loose paraphrases do not.
        quantile = _TUNED.random_quantile
        proven = (given[:, 0] < np.quantile(shuffled[:, 0], quantile)).mean() / quantile
        doubted = (self._p_mismatch(given) > _TUNED.repair_probability).mean()
        self.proven = bool(
            doubted <= max(_TUNED.max_unproven_share, proven / _TUNED.min_proven_ratio)
        )

    def of(self, rows: Ints) -> tuple[Matrix, Matrix, Matrix]:
        """Each pair's probability of not matching, its cosine, and its standardised measures."""
        chunks = np.split(rows, range(CHUNK_ROWS, len(rows), CHUNK_ROWS))
        measures = np.vstack([self._corpus.describe(c, self._rarity).measures for c in chunks])
        standardised = (measures - self._given.mean(axis=0)) / self._deviation
        return self._p_mismatch(measures), measures[:, 0], standardised

    def _p_mismatch(self, measures: Matrix) -> Matrix:
        weights = np.array(_TUNED.likeness_weights, np.float32)
        position = (measures[:, :LIKENESS] - self._random) / self._gap @ weights
        doubt = _TUNED.number_weight * measures[:, NUMBERS_THAT_DIFFER]
        doubt += _TUNED.length_weight * (measures[:, LENGTH] - self._given[:, LENGTH].mean())
        return np.asarray(expit(_TUNED.steepness * (_TUNED.midpoint - position) + doubt))
