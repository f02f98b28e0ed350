"""Which rows a verdict's models train on, which they are tested on, and with which seeds."""

import heapq
from dataclasses import dataclass, replace

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.errors import InputError
from labelsieve.evaluation.verdict import wording
from labelsieve.evaluation.verdict.inputs import VerdictInput
from labelsieve.methods.fine_tuning.holdout import families
from labelsieve.models.hardware import resolve_device
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.common import Notice
from labelsieve.schemas.examples import MIN_USABLE_ROWS, Examples
from labelsieve.schemas.verdicts import VerdictRequest

_FEWEST_FOLDS = 5
_FEWEST_TEST_ROWS = 8
_MOST_TEST_ROWS = 25_000
"""More would hardly narrow an interval."""
_MOST_FROZEN_ROWS = 75_000
"""Frozen features take 6 KB a row, and the small head on them gains little from more rows."""


@dataclass(frozen=True)
class Split:
    training: Ints
    test: Ints


@dataclass(frozen=True)
class Experiment:
    pool: Examples
    """The examples, then any test set, then any shuffled pairs. Its labels are for scoring."""
    family: Ints
    splits: list[Split]
    seeds: Ints
    """A row for each split."""
    caveats: list[Notice]
    negatives: int = 0
    """Every arm trains on the same shuffled pairs."""
    left_out: Bools | None = None
    """The rows of a very large pool that are cleaned with the others, but not trained on."""

    @property
    def used(self) -> Bools:
        return np.ones(len(self.pool), bool) if self.left_out is None else ~self.left_out

    @property
    def tested(self) -> Ints:
        return np.concatenate([split.test for split in self.splits])

    def over_pool(self, rows: Ints, labels: Floats) -> Floats:
        """Turns the labels of `rows` into a training label or NaN for each row of the pool."""
        whole = self.pool.labels.copy()
        whole[: len(whole) - self.negatives] = np.nan
        whole[rows] = labels
        return np.where(self.used, whole, np.nan)


def plan_experiment(inputs: VerdictInput, request: VerdictRequest, runtime: Runtime) -> Experiment:
    random, examples = np.random.default_rng(runtime.seed), inputs.examples
    if request.fine_tune and examples.kind.has_parts:
        raise InputError(
            "wrong_task", "A verdict cannot fine-tune on multi-label rows. Leave `fine_tune` out."
        )
    seeds = random.integers(2**31, size=(1, request.seeds or (3 if request.fine_tune else 5)))
    mined = np.ptp(examples.labels[examples.labelled]) == 0
    if inputs.test is not None:
        experiment = _on_test_set(examples, inputs.test, seeds)
    elif request.fine_tune or mined or not _cleans_quickly(inputs, runtime):
        experiment = _on_held_out_rows(inputs, seeds, runtime.seed)
    else:
        # Each seed holds out other rows, which gives five times as many to test on.
        experiment = _on_held_out_rows(inputs, seeds.T, runtime.seed)
    if np.ptp(experiment.pool.labels[experiment.tested]) == 0:
        raise InputError(
            "needs_test_set",
            "All the rows to test on have the same label, so they cannot tell a good model from a "
            "bad one. Give the verdict a test set with more than one label.",
        )
    if mined:
        experiment = _with_shuffled_pairs(experiment, examples, random)
    return _within_limits(experiment, request, random)


def _cleans_quickly(inputs: VerdictInput, runtime: Runtime) -> bool:
    small = len(inputs.examples) <= _MOST_TEST_ROWS
    return small and not inputs.method.fine_tunes_on(resolve_device(runtime))


def _on_held_out_rows(inputs: VerdictInput, seeds: Ints, seed: int) -> Experiment:
    examples = inputs.examples
    truth, caveats = examples.labels, [wording.NOISY_TEST_LABELS]
    if inputs.gold is not None and np.isfinite(inputs.gold).mean() >= 0.5:
        truth, caveats = inputs.gold, []
    if examples.predictions is not None:
        caveats.append(wording.OWN_PREDICTIONS)
    family = families(examples.texts, examples.groups)
    splits = held_out(family, ~np.isnan(truth), len(seeds), seed)
    return Experiment(
        replace(examples, labels=truth), family, splits, seeds[: len(splits)], caveats
    )


def _on_test_set(examples: Examples, test: Examples, seeds: Ints) -> Experiment:
    pool = _joined(examples, test)
    family, own = families(pool.texts, None), len(examples)
    repeated = np.isin(family[own:], family[:own]) & test.labelled
    rows = np.flatnonzero(test.labelled & ~repeated)
    if len(rows) < _FEWEST_TEST_ROWS:
        raise InputError(
            "too_few_test_rows",
            f"The test set needs at least {_FEWEST_TEST_ROWS} labelled rows whose texts are not in "
            f"the job's dataset, and has {len(rows)}.",
        )
    caveats = [wording.repeated_test_rows(int(repeated.sum()))] if repeated.any() else []
    return Experiment(pool, family, [Split(np.arange(own), own + rows)], seeds, caveats)


def _with_shuffled_pairs(
    experiment: Experiment, examples: Examples, random: np.random.Generator
) -> Experiment:
    """Mined pairs all have one class, and a model needs the other too."""
    from labelsieve.methods.fine_tuning.augment import shuffled_negatives  # It loads torch.

    rows = experiment.splits[0].training
    texts = shuffled_negatives(
        [examples.texts[row] for row in rows], experiment.family[rows], random
    )
    labels = np.full(len(texts), 1 - np.nanmax(examples.labels))
    pool = _joined(experiment.pool, Examples(examples.task, texts, labels))
    return replace(experiment, pool=pool, negatives=len(texts))


def _within_limits(
    experiment: Experiment, request: VerdictRequest, random: np.random.Generator
) -> Experiment:
    if len(experiment.splits) > 1:
        return experiment
    (split,) = experiment.splits
    test = np.sort(random.permutation(split.test)[:_MOST_TEST_ROWS])
    experiment = replace(experiment, splits=[Split(split.training, test)])
    if request.fine_tune:
        return experiment
    pool = np.arange(len(experiment.pool))
    training = np.concatenate([split.training, pool[len(pool) - experiment.negatives :]])
    kept = np.concatenate([test, random.permutation(training)[:_MOST_FROZEN_ROWS]])
    sampled = [wording.sampled(_MOST_FROZEN_ROWS)] if len(training) > _MOST_FROZEN_ROWS else []
    return replace(experiment, left_out=~np.isin(pool, kept), caveats=experiment.caveats + sampled)


def _joined(first: Examples, second: Examples) -> Examples:
    labels = np.concatenate([first.labels, second.labels])
    texts = [*first.texts, *second.texts]
    return Examples(first.task, texts, labels, first.classes, label_sets=first.label_sets)


def held_out(family: Ints, testable: Bools, count: int, seed: int) -> list[Split]:
    """`count` splits with no test row in common. Each holds out a fifth of the rows, or less."""
    fold = _folds(family, max(count, _FEWEST_FOLDS), seed)
    splits = [
        Split(np.flatnonzero(fold != number), np.flatnonzero((fold == number) & testable))
        for number in range(count)
    ]
    tested = np.concatenate([split.test for split in splits])
    too_few = min(len(split.training) for split in splits) < MIN_USABLE_ROWS
    if too_few or len(np.unique(family[tested])) < 2 or len(tested) < _FEWEST_TEST_ROWS:
        raise InputError(
            "needs_test_set",
            "Too few rows can be held out without splitting a group or the copies of a text. "
            "Give the verdict a test set.",
        )
    return [split for split in splits if len(split.test)]


def _folds(family: Ints, count: int, seed: int) -> Ints:
    """Deals whole families in random order, each to the fold that has the fewest rows so far."""
    sizes = np.bincount(family)
    fold_of = np.zeros(len(sizes), np.int64)
    smallest = [(0, fold) for fold in range(count)]
    for each in np.random.default_rng(seed).permutation(len(sizes)).tolist():
        rows, fold = smallest[0]
        fold_of[each] = fold
        heapq.heapreplace(smallest, (rows + int(sizes[each]), fold))
    return fold_of[family]
