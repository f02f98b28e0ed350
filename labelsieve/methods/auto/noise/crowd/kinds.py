"""The crowd model of each kind of label."""

from collections import Counter

import numpy as np
import scipy  # It loads `ndimage` on use, which most jobs never do.
from scipy.sparse import csr_array
from scipy.special import expit

from labelsieve.arrays import Bools, Floats, Matrix
from labelsieve.labels.scale import Scale
from labelsieve.methods.auto.evidence.source import Evidence
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.noise.crowd import report
from labelsieve.methods.auto.noise.crowd.class_raters import AccuracyModel, ConfusionModel
from labelsieve.methods.auto.noise.crowd.estimation import with_verified
from labelsieve.methods.auto.noise.crowd.model import CrowdModel
from labelsieve.methods.auto.noise.crowd.parameters import TUNED
from labelsieve.methods.auto.noise.crowd.raters import RaterModel
from labelsieve.methods.auto.noise.crowd.score_raters import LeaningModel
from labelsieve.methods.auto.noise.model import Belief
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.schemas.examples import Ratings

_NAMED_CLASSES, _NAMED_SCORES = 4, 10


class ClassCrowdModel(CrowdModel):
    """Two models of the raters that fail differently.

    Confusions reveal a class that raters tend to miss. But where classes are bands of a scale, such
    as rude and not, they move the line between them, and then do worse than the majority. With one
    accuracy for every class, the line stays where the raters draw it.
    """

    def corrected_targets(self, belief: Belief, findings: Findings) -> Matrix:
        return with_verified(belief.probabilities, self._candidates, self.context.sample.verified)

    def _rater_models(self, ratings: Ratings, teaching: Bools) -> list[tuple[float, RaterModel]]:
        classes, share = len(self.context.examples.classes), TUNED.one_coin_share
        return [
            (share, AccuracyModel(ratings, teaching, classes)),
            (1 - share, ConfusionModel(ratings, teaching, classes)),
        ]

    def _calibrated(self, probabilities: Matrix) -> Matrix:
        top = np.arange(len(probabilities)), probabilities.argmax(axis=1)
        first, rest = probabilities[top], probabilities.copy()
        rest[top] = 0
        others = rest.sum(axis=1).clip(1e-30)
        softened = np.maximum(others, expit(TUNED.softening * np.log(others / first)))
        rest *= (softened / others)[:, None]
        rest[top] = 1 - softened
        return rest

    def _targets(self, probabilities: Matrix) -> Matrix:
        return probabilities

    def _logits(self, found: list[Evidence]) -> list[Matrix]:
        floor = PARAMETERS.classes.probability_floor / len(self._candidates)
        raw = [np.log(e.scores + floor) if e.form == "prediction" else e.scores for e in found]
        return [np.asarray(each - each.mean(axis=1, keepdims=True), np.float32) for each in raw]

    def _agree(self, first: Floats, second: Floats) -> Bools:
        return np.asarray(first == second)

    def _best(self, probabilities: Matrix) -> Floats:
        return np.asarray(probabilities.argmax(axis=1), np.float64)

    def _rival(self, wrong: Matrix, given: Floats) -> Floats:
        return self._best(wrong)

    def _encode(self, labels: Floats) -> csr_array:
        cells = (np.ones(len(labels)), (np.arange(len(labels)), labels.astype(np.int64)))
        return csr_array(cells, (len(labels), len(self._candidates)))

    def _habits(self, checked: report.CheckedRatings, truth: Floats) -> dict[int, report.Habit]:
        return report.confusions(checked, self.context.examples.classes, truth)

    def _name_votes(self, votes: Floats) -> str:
        tally, show = Counter(votes.tolist()).most_common(), self.context.examples.kind.show
        named = [f"{count:,} for {show(label)}" for label, count in tally[:_NAMED_CLASSES]]
        if rest := sum(count for _, count in tally[_NAMED_CLASSES:]):
            named.append(f"{rest:,} for others")
        return f"Votes: {', '.join(named)}."


class ScoreCrowdModel(CrowdModel):
    smooths = True

    def corrected_targets(self, belief: Belief, findings: Findings) -> Floats:
        return findings.smoothed[self.context.sample.rows, None]

    @property
    def _span(self) -> float:
        return float(self._candidates[-1] - self._candidates[0])

    def _rater_models(self, ratings: Ratings, teaching: Bools) -> list[tuple[float, RaterModel]]:
        medians = Scale.of(self.context.examples.labels)
        reach = TUNED.max_reach * medians.span or np.inf
        tame = ratings.labels[np.abs(ratings.labels - medians.mean) <= reach]
        model = LeaningModel(ratings, teaching, tame)
        tolerance = self.context.examples.kind.tolerance
        self._tolerance = tolerance(self.context.examples.labels) or tolerance(model.candidates)
        return [(1, model)]

    def _calibrated(self, probabilities: Matrix) -> Matrix:
        """The votes cannot tell a level from the next, so the prior's spikes are chance."""
        return np.asarray(scipy.ndimage.gaussian_filter1d(probabilities, sigma=1, axis=1))

    def _targets(self, probabilities: Matrix) -> Matrix:
        return probabilities @ np.linspace(0, 1, TUNED.levels, dtype=np.float32)[:, None]

    def _logits(self, found: list[Evidence]) -> list[Matrix]:
        """Evidence tilts the prior, which shifts a normal curve and keeps its width."""
        tilt = np.linspace(-1, 1, TUNED.levels)
        return [np.asarray(each.scores * tilt, np.float32) for each in found]

    def _agree(self, first: Floats, second: Floats) -> Bools:
        return np.asarray(np.abs(first - second) <= self._tolerance * (1 + 1e-9))

    def _best(self, probabilities: Matrix) -> Floats:
        """The mean, unless the belief has two peaks and the mean lies between them."""
        windows = self._agree(self._candidates, self._candidates[:, None]).astype(np.float32)
        masses, mean = probabilities @ windows, self._mean(probabilities)
        peak = self._mean(probabilities * windows[masses.argmax(axis=1)])
        loss = self._chance(peak, probabilities) - self._chance(mean, probabilities)
        return np.where(loss > TUNED.max_mean_loss, peak, mean)

    def _mean(self, probabilities: Matrix) -> Floats:
        return np.asarray(probabilities @ self._candidates / probabilities.sum(axis=1).clip(1e-30))

    def _rival(self, wrong: Matrix, given: Floats) -> Floats:
        # Where the truth may lie on either side of the label, the middle is no suggestion.
        above = self._candidates > given[:, None]
        upward = (wrong * above).sum(axis=1) > (wrong * ~above).sum(axis=1)
        return self._rounded(self._mean(wrong * (above == upward[:, None])))

    def _shown(self, consensus: Floats, given: Floats) -> Floats:
        """The model knows nothing finer than a level, so a median at its level stands."""
        near = np.abs(consensus - given) < self._span / (TUNED.levels - 1) / 2
        return np.where(near, given, self._rounded(consensus))

    def _rounded(self, scores: Floats) -> Floats:
        return np.round(scores, 2 - int(np.floor(np.log10(self._span))))

    def _encode(self, labels: Floats) -> csr_array:
        low, high = self._candidates[[0, -1]]
        return csr_array((labels.clip(low, high) - low)[:, None] / self._span)

    def _habits(self, checked: report.CheckedRatings, truth: Floats) -> dict[int, report.Habit]:
        return report.leanings(checked, self._span)

    def _name_votes(self, votes: Floats) -> str:
        shown = list(map(self.context.examples.kind.show, np.sort(votes)))
        if len(shown) > _NAMED_SCORES:
            return f"Its {len(shown):,} votes run from {shown[0]} to {shown[-1]}."
        return f"Votes: {', '.join(shown)}."
