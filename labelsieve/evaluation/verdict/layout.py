"""Lays a verdict's rows out for training and for testing."""

from dataclasses import dataclass, replace

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.errors import InputError
from labelsieve.evaluation.verdict import wording
from labelsieve.evaluation.verdict.inputs import VerdictInput
from labelsieve.evaluation.verdict.splits import FEWEST_TEST_ROWS, Split, held_out
from labelsieve.methods.fine_tuning.holdout import families
from labelsieve.models.hardware import resolve_device
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.common import Notice
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.verdicts import VerdictRequest

_MOST_TEST_ROWS = 25_000
"""More would hardly narrow an interval."""
_MOST_FROZEN_ROWS = 75_000
"""Frozen features take 6 KB a row, and the small head on them gains little from more rows."""


@dataclass(frozen=True)
class Layout:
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
        spread = self.pool.labels.copy()
        spread[: len(spread) - self.negatives] = np.nan
        spread[rows] = labels
        return np.where(self.used, spread, np.nan)


def lay_out(case: VerdictInput, asked: VerdictRequest, runtime: Runtime) -> Layout:
    random, examples = np.random.default_rng(runtime.seed), case.examples
    seeds = random.integers(2**31, size=(1, asked.seeds or (3 if asked.fine_tune else 5)))
    mined = np.ptp(examples.labels[examples.labelled]) == 0
    if case.test is not None:
        layout = _on_test_set(examples, case.test, seeds)
    elif asked.fine_tune or mined or not _cleans_quickly(case, runtime):
        layout = _on_held_out_rows(case, seeds, runtime.seed)
    else:
        # Each seed holds out other rows, which gives five times as many to test on.
        layout = _on_held_out_rows(case, seeds.T, runtime.seed)
    if np.ptp(layout.pool.labels[layout.tested]) == 0:
        raise InputError(
            "needs_test_set",
            "All the rows to test on have the same label, so they cannot tell a good model from a "
            "bad one. Give the verdict a test set with more than one label.",
        )
    if mined:
        layout = _with_shuffled_pairs(layout, examples, random)
    return _within_limits(layout, asked, random)


def _cleans_quickly(case: VerdictInput, runtime: Runtime) -> bool:
    if case.method.name != "auto" or len(case.examples) > _MOST_TEST_ROWS:
        return False
    return case.method.effort == "fast" if case.method.effort else resolve_device(runtime) == "cpu"


def _on_held_out_rows(case: VerdictInput, seeds: Ints, seed: int) -> Layout:
    examples = case.examples
    truth, caveats = examples.labels, [wording.NOISY_TEST_LABELS]
    if case.gold is not None and np.isfinite(case.gold).mean() >= 0.5:
        truth, caveats = case.gold, []
    if examples.predictions is not None:
        caveats.append(wording.OWN_PREDICTIONS)
    family = families(examples.texts, examples.groups)
    splits = held_out(family, ~np.isnan(truth), len(seeds), seed)
    return Layout(replace(examples, labels=truth), family, splits, seeds[: len(splits)], caveats)


def _on_test_set(examples: Examples, test: Examples, seeds: Ints) -> Layout:
    pool = _joined(examples, test)
    family, own = families(pool.texts, None), len(examples)
    repeated = np.isin(family[own:], family[:own]) & test.labelled
    rows = np.flatnonzero(test.labelled & ~repeated)
    if len(rows) < FEWEST_TEST_ROWS:
        raise InputError(
            "too_few_test_rows",
            f"The test set needs at least {FEWEST_TEST_ROWS} labelled rows whose texts are not in "
            f"the job's dataset, and has {len(rows)}.",
        )
    caveats = [wording.repeated_test_rows(int(repeated.sum()))] if repeated.any() else []
    return Layout(pool, family, [Split(np.arange(own), own + rows)], seeds, caveats)


def _with_shuffled_pairs(layout: Layout, examples: Examples, random: np.random.Generator) -> Layout:
    """Mined pairs all have one class, and a model needs the other too."""
    from labelsieve.methods.fine_tuning.augment import shuffled_negatives  # It loads torch.

    rows = layout.splits[0].training
    texts = shuffled_negatives([examples.texts[row] for row in rows], layout.family[rows], random)
    labels = np.full(len(texts), 1 - np.nanmax(examples.labels))
    pool = _joined(layout.pool, Examples("class", texts, labels))
    return replace(layout, pool=pool, negatives=len(texts))


def _within_limits(layout: Layout, asked: VerdictRequest, random: np.random.Generator) -> Layout:
    if len(layout.splits) > 1:
        return layout
    (split,) = layout.splits
    test = np.sort(random.permutation(split.test)[:_MOST_TEST_ROWS])
    layout = replace(layout, splits=[Split(split.training, test)])
    if asked.fine_tune:
        return layout
    pool = np.arange(len(layout.pool))
    training = np.concatenate([split.training, pool[len(pool) - layout.negatives :]])
    kept = np.concatenate([test, random.permutation(training)[:_MOST_FROZEN_ROWS]])
    sampled = [wording.sampled(_MOST_FROZEN_ROWS)] if len(training) > _MOST_FROZEN_ROWS else []
    return replace(layout, left_out=~np.isin(pool, kept), caveats=layout.caveats + sampled)


def _joined(first: Examples, second: Examples) -> Examples:
    labels = np.concatenate([first.labels, second.labels])
    return Examples(first.task, [*first.texts, *second.texts], labels, first.classes)
