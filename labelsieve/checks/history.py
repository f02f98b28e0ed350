"""The checks of new rows against earlier ones: copies, drift, junk and the classes' shares."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import bdtr

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.checks.drift import find_drift, telling_words
from labelsieve.checks.duplicates import find_duplicates
from labelsieve.checks.junk import find_junk
from labelsieve.checks.layout import lay_out
from labelsieve.checks.leaks import find_leaks
from labelsieve.checks.neighbours import Vectors
from labelsieve.checks.results import CheckResult, FoundIssue
from labelsieve.checks.rows import Rows
from labelsieve.schemas.examples import Examples, joined
from labelsieve.schemas.issues import HeldOut
from labelsieve.schemas.reference import ClassShift, NewTopic

_JUNK_TEACHERS = 600
_SHIFT_CHANCE = 1e-3
_SHIFT_RATIO = 2
_MOST_SHIFTS = 10


class HistoryChecks:
    """The new examples come first wherever the two are numbered together."""

    def __init__(self, new: Rows, history: Examples, sample: Ints, vectors: Vectors) -> None:
        """`vectors` describes the new rows, and behind them the `sample` of the history's."""
        self._new, self._history, self._sample = new, history, sample
        self._count = count = len(new.examples)
        self._all = replace(new, examples=joined(new.examples, history))
        groups = self._all.copies.groups
        _, firsts, places = np.unique(groups[:count], return_index=True, return_inverse=True)
        distinct = np.unique(groups[count + sample], return_index=True)[1]
        self._distinct = np.random.default_rng(0).permutation(distinct)
        earlier = count + self._distinct
        self.drift = find_drift(vectors, firsts[places], earlier, new.algebra, new.report)
        self._junk, self._positions = list(self._find_junk()), lay_out(new)

    def of_same_text(self, labels: Floats, ages: Ints) -> Floats:
        """For each new row, the lowest and the highest of the history's `labels` among its exact
        copies. Only the copies of the least age count, and NaN is no label."""
        wordings = self._all.copies.wordings
        earlier, known = wordings[self._count :], ~np.isnan(labels)
        least = np.full(wordings.max() + 1, ages.max())
        np.minimum.at(least, earlier[known], ages[known])
        newest = ages == least[earlier]
        ends = np.full((2, len(least)), np.nan)
        np.fmin.at(ends[0], earlier[newest], labels[newest])
        np.fmax.at(ends[1], earlier[newest], labels[newest])
        return ends[:, wordings[: self._count]]

    @cached_property
    def copying(self) -> Bools:
        groups = self._all.copies.groups
        return np.isin(groups[: self._count], groups[self._count :])

    @cached_property
    def topics(self) -> list[NewTopic]:
        texts, numbers = self._all.examples.texts, self.drift.topics
        earlier = self._count + self._sample[self._distinct]
        members = (np.flatnonzero(numbers == number) for number in range(numbers.max() + 1))
        # Their groups come after those of the copies, which are numbered by examples.
        return [
            NewTopic(group=group, rows=len(rows), words=telling_words(texts, rows, earlier))
            for group, rows in enumerate(members, len(texts))
        ]

    def shifts(self) -> list[ClassShift]:
        """The largest changes first. A class that the history lacks has not shifted: it is new."""
        new, kind = self._new.examples, self._history.kind
        if not new.classes:
            return []
        (counts, rows), (earlier, earlier_rows) = map(_class_counts, (new, self._history))
        # Of all the rows of a class, chance alone would put this share among the new ones.
        total, expected = counts + earlier, rows / (rows + earlier_rows)
        chance = np.minimum(bdtr(counts, total, expected), bdtr(earlier, total, 1 - expected))
        now, then = counts / rows, earlier / earlier_rows
        large = np.maximum(now, then) > _SHIFT_RATIO * np.minimum(now, then)
        shifted = large & (earlier > 0) & (2 * chance * len(total) < _SHIFT_CHANCE)
        return [
            ClassShift(name=kind.class_names[at], earlier_share=then[at], share=now[at])
            for at in np.argsort(-np.abs(now - then), kind="stable")
            if shifted[at]
        ][:_MOST_SHIFTS]

    def result(self, flagged: Bools) -> CheckResult:
        junk, count = self._junk, self._count
        is_junk = {each.example for each in junk}
        leaks = [each for each in find_leaks(self._all) if each.example < count]
        issues = [*self._copies(), *leaks, *junk]
        issues += [each for each in self._outliers() if each.example not in is_junk]
        issues.sort(key=lambda each: (each.example, each.kind))
        held_out, tested = None, self._new.held_out
        if tested.any():
            rows, doubted = int(tested.sum()), int(flagged[tested].sum())
            held_out = HeldOut(rows=rows, flagged=doubted, leaks=len(leaks))
        return CheckResult(issues, (), held_out, self._positions, self._earlier_copies)

    @cached_property
    def _earlier_copies(self) -> dict[int, list[int]]:
        groups, members = self._all.copies.groups, defaultdict(list)
        earlier = groups[self._count :]
        for example in np.flatnonzero(np.isin(earlier, groups[: self._count])).tolist():
            members[int(earlier[example])].append(example)
        return dict(members)

    def _copies(self) -> Iterator[FoundIssue]:
        for issue in find_duplicates(self._all):
            if issue.example >= self._count:
                return
            if earlier := len(self._earlier_copies.get(issue.group or 0, ())):
                among = "1 earlier row" if earlier == 1 else f"{earlier:,} earlier rows"
                yield replace(issue, reason=f"It copies {among}. {issue.reason}")
            else:
                yield issue

    def _outliers(self) -> Iterator[FoundIssue]:
        drift = self.drift
        for row in np.flatnonzero(drift.lone | (drift.topics >= 0)).tolist():
            score = float(drift.scores[row])
            if drift.lone[row]:
                yield FoundIssue(row, "outlier", score, "It is unlike the earlier rows.")
            else:
                topic = self.topics[drift.topics[row]]
                reason = f"It is one of {topic.rows:,} rows on a topic that the earlier rows lack."
                yield FoundIssue(row, "outlier", score, reason, topic.group)

    def _find_junk(self) -> Iterator[FoundIssue]:
        """A few new rows cannot show what is usual, so some earlier ones join them."""
        teachers = self._history.take(self._sample[self._distinct[:_JUNK_TEACHERS]])
        rows = replace(self._new, examples=joined(self._new.examples, teachers))
        return (issue for issue in find_junk(rows) if issue.example < self._count)


def _class_counts(examples: Examples) -> tuple[Ints, int]:
    """The rows of each class, and the labelled rows."""
    labels, counts = np.unique(examples.labels[examples.labelled], return_counts=True)
    return (counts @ examples.kind.targets(labels)).astype(np.int64), int(counts.sum())
