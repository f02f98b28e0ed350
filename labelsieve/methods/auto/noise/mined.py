"""The noise model for mined pairs, which all carry the one label "these two match".

With no second class to learn from, a pair is placed between the likeness of texts paired at
random (0) and that of the dataset's good pairs (1):

    p_wrong = sigmoid(steepness · (midpoint − position) + a · numbers that differ + b · length)

Random pairs stand in for the missing class as in Vahtola et al. (2022), "Modeling noise in
paraphrase detection".
"""

from collections.abc import Iterable

import numpy as np
from scipy.special import expit

from labelsieve.arrays import Ints, Matrix
from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.evidence.predictions import UserPredictions
from labelsieve.methods.auto.features.corpus import LENGTH, LIKENESS, NUMBERS_THAT_DIFFER, Corpus
from labelsieve.methods.auto.features.kernel import CHUNK_ROWS
from labelsieve.methods.auto.noise.classes import CategoricalModel
from labelsieve.methods.auto.noise.model import Belief
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.schemas.examples import MIN_CLASS_ROWS, Examples

_TUNED = PARAMETERS.mined
_REASON = "The two texts are much less alike than those of most pairs here."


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

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        matching = mined_class(context.sample.examples)
        self._match, self._mismatch = np.eye(self._classes, dtype=np.float32)[
            [matching, int(not matching)]
        ]
        self._likeness = _Likeness(context.corpus, context.sample.rows) if context.corpus else None
        self.learnable = self._likeness is None or self._likeness.informative

    def belief(self, batch: Batch) -> Belief:
        if self._likeness is None:
            # With one label only, there is nothing to calibrate the user's predictions against.
            assert batch.examples.predictions is not None
            predicted = batch.examples.predictions.astype(np.float32)
            return self._belief(batch, predicted, [], {UserPredictions.reason: predicted})
        p_wrong, measures = self._likeness.of(batch.rows)
        probabilities = np.outer(1 - p_wrong, self._match) + np.outer(p_wrong, self._mismatch)
        features = [np.outer(measure, self._match) for measure in measures.T]
        return self._belief(batch, probabilities, features, {_REASON: probabilities})

    def warnings(self) -> Iterable[tuple[str, str]]:
        examples = self.context.examples
        if self._likeness:
            yield (
                "mined_pairs",
                f"The pairs have one label, “{examples.classes[mined_class(examples)]}”. It is "
                "taken to mean that the texts match, and pairs are ranked by how little alike they "
                "are.",
            )
        yield from super().warnings()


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

    def of(self, rows: Ints) -> tuple[Matrix, Matrix]:
        """Each pair's chance of not matching, and its standardised measures."""
        chunks = np.split(rows, range(CHUNK_ROWS, len(rows), CHUNK_ROWS))
        measures = np.vstack([self._corpus.describe(c, self._rarity).measures for c in chunks])
        weights = np.array(_TUNED.likeness_weights, np.float32)
        position = (measures[:, :LIKENESS] - self._random) / self._gap @ weights
        doubt = _TUNED.number_weight * measures[:, NUMBERS_THAT_DIFFER]
        doubt += _TUNED.length_weight * (measures[:, LENGTH] - self._given[:, LENGTH].mean())
        p_wrong = expit(_TUNED.steepness * (_TUNED.midpoint - position) + doubt)
        return p_wrong, (measures - self._given.mean(axis=0)) / self._deviation
