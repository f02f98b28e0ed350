"""What the ratings show of each rater.

Accuracy is the expected share of right votes. Its interval is Wilson's, on as many ratings as the
votes are worth: one on an item whose truth is in doubt counts for less. Whether a rater follows the
items is the slope of their votes on what the other votes and the text say. For classes that slope
is informedness (Powers 2011), which is 0 for any way of answering that ignores the item.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.methods.auto.noise.crowd.parameters import TUNED
from labelsieve.schemas.crowds import Rater, RaterConfusion

Standing = Literal["random", "weak", "reliable", "too_few"]
_ORDER: list[Standing] = ["random", "weak", "reliable", "too_few"]
_SENTENCES: dict[Standing, str] = {
    "random": "Seems to answer without regard to the item.",
    "weak": "Is right less often than the crowd.",
    "reliable": "Is right about as often as the crowd, or more.",
    "too_few": "Has too few ratings to judge.",
}
_Z = float(ndtri(0.975))
_CONFUSIONS = 3


@dataclass(frozen=True)
class CheckedRatings:
    """Each array has an entry per rating."""

    raters: Ints
    """Counted from 1. Unknown raters are 0."""
    votes: Floats
    p_right: Floats
    others: Floats
    """The best estimate of the item's label without this vote."""

    def total(self, values: Floats | Bools | None = None) -> Floats:
        """For each rater."""
        return np.asarray(np.bincount(self.raters, values), np.float64)


@dataclass(frozen=True)
class Habit:
    sentence: str = ""
    confusions: Sequence[RaterConfusion] = ()
    leaning: float | None = None


def describe_raters(
    checked: CheckedRatings,
    names: Sequence[str],
    encode: Callable[[Floats], csr_array],
    habits: dict[int, Habit],
) -> list[Rater]:
    """The worst first. `encode` gives a row for each label: its one-hot class, or its score."""
    counts = checked.total()
    accuracy, low, high = _accuracy(checked)
    slope, error = _following(checked, encode(checked.votes), encode(checked.others))
    # The crowd's own level is that of the rater behind the middle rating.
    enough = counts >= TUNED.min_ratings
    usual_slope, usual_accuracy = (
        float(np.median(each[checked.raters][enough[checked.raters]])) if enough.any() else 0.0
        for each in (slope, accuracy)
    )
    usual_slope = max(usual_slope, TUNED.min_usual_slope)
    margin = TUNED.standard_errors * error
    ignores = np.abs(slope) < np.maximum(margin, usual_slope / 10)
    random = ignores & (slope < usual_slope / 3) & (slope + margin < usual_slope)
    weak = high < usual_accuracy - TUNED.min_shortfall
    follows = slope > _Z * error
    ranks = np.select(
        [~enough, random, weak, follows | (low > usual_accuracy / 2 + 0.25)], [3, 0, 1, 2], 3
    )

    raters = []
    for at in np.lexsort((-counts, high, ranks)).tolist():
        if at == 0 or not counts[at]:
            continue
        standing, habit = _ORDER[ranks[at]], habits.get(at, Habit())
        told = habit.sentence if standing in ("weak", "reliable") else ""
        raters.append(
            Rater(
                rater=names[at - 1],
                ratings=int(counts[at]),
                accuracy=round(accuracy[at], 4),
                low=round(low[at], 4),
                high=round(high[at], 4),
                standing=standing,
                confusions=list(habit.confusions),
                leaning=habit.leaning,
                description=f"{_SENTENCES[standing]} {told}".strip(),
            )
        )
    return raters


def confusions(checked: CheckedRatings, classes: Sequence[str], truth: Floats) -> dict[int, Habit]:
    """`truth` is the consensus of each rating's item. A mistake that was made once is no habit."""
    size = len(classes)
    rows = checked.raters * size + truth.astype(np.int64)
    seen, seen_counts = np.unique(rows, return_counts=True)
    wrong = checked.votes != truth
    cells, counts = np.unique(rows[wrong] * size + checked.votes[wrong], return_counts=True)
    cells, counts = cells[counts > 1].astype(np.int64), counts[counts > 1]
    shares = counts / seen_counts[np.searchsorted(seen, cells // size)]
    found: dict[int, list[RaterConfusion]] = {}
    sentences: dict[int, str] = {}
    for at in np.argsort(-counts, kind="stable").tolist():
        rater, true, given = map(
            int, (cells[at] // size**2, cells[at] // size % size, cells[at] % size)
        )
        listed = found.setdefault(rater, [])
        if len(listed) < _CONFUSIONS:
            share = round(shares[at], 4)
            listed.append(RaterConfusion(true=classes[true], given=classes[given], share=share))
            if counts[at] >= TUNED.min_habit_ratings and share >= TUNED.min_habit_share:
                sentences.setdefault(
                    rater,
                    f"Gives “{classes[given]}” to {share:.0%} of the items that are "
                    f"“{classes[true]}”.",
                )
    return {rater: Habit(sentences.get(rater, ""), listed) for rater, listed in found.items()}


def leanings(checked: CheckedRatings, span: float) -> dict[int, Habit]:
    counts, errors = checked.total().clip(1), checked.votes - checked.others
    means = checked.total(errors) / counts
    least = np.maximum(TUNED.min_leaning * span, _Z * errors.std() / np.sqrt(counts))
    habits = {}
    for rater, mean in enumerate(means.tolist()):
        size, way = float(f"{abs(mean):.2g}"), "higher" if mean > 0 else "lower"
        sentence = f"Scores {size:g} {way} than the others, on average."
        habits[rater] = Habit(sentence * bool(abs(mean) > least[rater]), (), float(f"{mean:.3g}"))
    return habits


def _accuracy(checked: CheckedRatings) -> tuple[Floats, Floats, Floats]:
    right, counts = checked.p_right, checked.total().clip(1)
    accuracy = checked.total(right) / counts
    # The information that doubt about the truth takes away (Louis 1982).
    unknown = np.maximum(accuracy * (1 - accuracy), right.mean() * (1 - right.mean())).clip(1e-9)
    worth = (counts - checked.total(right * (1 - right)) / unknown).clip(1e-3)
    pull = _Z**2 / worth
    centre = (accuracy + pull / 2) / (1 + pull)
    half = _Z * np.sqrt((accuracy * (1 - accuracy)).clip(0) / worth + pull / worth / 4) / (1 + pull)
    return accuracy, (centre - half).clip(0, accuracy), (centre + half).clip(accuracy, 1)


def _following(
    checked: CheckedRatings, votes: csr_array, others: csr_array
) -> tuple[Floats, Floats]:
    """Each rater's slope, and its standard error if they were a usual rater."""
    counts, ratings = checked.total().clip(1), len(checked.raters)
    members = csr_array((np.ones(ratings), (checked.raters, np.arange(ratings))))

    def covariation(left: csr_array, right: csr_array) -> Floats:
        means = (members @ left).multiply(members @ right).sum(axis=1) / counts
        return np.asarray(checked.total(left.multiply(right).sum(axis=1)) - means)

    spread = covariation(others, others).clip(1e-9)
    scatter = (votes.power(2).sum() - (votes.sum(axis=0) ** 2).sum() / ratings) / ratings
    return covariation(votes, others) / spread, np.sqrt(
        max(scatter, 1e-4) / min(votes.shape[1], TUNED.max_directions) / spread
    )
