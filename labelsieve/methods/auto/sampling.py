"""Which rows are left out together, and which rows the models learn from."""

from dataclasses import dataclass

import numpy as np

from labelsieve.arrays import Ints
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.methods.fine_tuning.holdout import families
from labelsieve.schemas.examples import Examples, Texts

_TUNED = PARAMETERS.sampling


@dataclass(frozen=True)
class SamplingPlan:
    items: Ints
    """Training rows with the same text share a number. A held-out row has its own."""
    folds: Ints
    """A row is scored by models that learnt from the other folds alone."""
    sample: Ints
    """The rows to learn from. Each has a given or a verified label, and none is held out."""

    @property
    def largest_fold(self) -> float:
        """Its share of the sample. One giant group makes it large."""
        return float(np.bincount(self.folds[self.sample]).max() / len(self.sample))


def plan_sampling(examples: Examples, seed: int) -> SamplingPlan:
    """The training rows get the plan that they would get if there were no held-out rows."""
    if examples.held_out is None:
        return _plan_training(examples, seed)
    training, held_out = np.flatnonzero(~examples.held_out), np.flatnonzero(examples.held_out)
    plan = _plan_training(examples.take(training), seed)
    items, folds = np.empty((2, len(examples)), np.int64)
    items[training], folds[training] = plan.items, plan.folds
    items[held_out] = plan.items.max() + 1 + np.arange(len(held_out))
    # A held-out row joins the fold of its copies and its group, or their labels would vouch for it.
    family = families(examples.texts, examples.groups)
    fold_of_family = np.arange(family.max() + 1) % (plan.folds.max() + 1)
    fold_of_family[family[training]] = plan.folds
    folds[held_out] = fold_of_family[family[held_out]]
    return SamplingPlan(items, folds, training[plan.sample])


def _plan_training(examples: Examples, seed: int) -> SamplingPlan:
    random = np.random.default_rng(seed)
    items = _number_items(examples.texts)
    count = _TUNED.small_folds if len(examples) < _TUNED.small_rows else _TUNED.folds
    folds = _deal(examples, families(examples.texts, examples.groups), count, random)
    return SamplingPlan(items, folds, _sample(examples, items, random))


def _number_items(texts: Texts) -> Ints:
    """Case and spacing make no difference."""
    numbers: dict[int, int] = {}
    keys = (hash(tuple(" ".join(text.casefold().split()) for text in row)) for row in texts)
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)


def occurrence(keys: Ints) -> Ints:
    """How many earlier entries have the same key."""
    order = np.argsort(keys, kind="stable")
    found = np.empty(len(keys), np.int64)
    found[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return found


def _deal(examples: Examples, sets: Ints, count: int, random: np.random.Generator) -> Ints:
    """Deals the sets out in order of label, so that every fold gets its share of each."""
    labels = examples.labels[np.unique(sets, return_index=True)[1]]
    order = np.lexsort((random.random(len(labels)), labels))
    return np.argsort(order)[sets] % count


def _sample(examples: Examples, items: Ints, random: np.random.Generator) -> Ints:
    verified = np.zeros(len(examples), bool)
    if examples.verified is not None:
        verified = ~np.isnan(examples.verified)
    teaches = examples.labelled if examples.new is None else examples.labelled & ~examples.new
    rows = random.permutation(np.flatnonzero(teaches | verified))
    rows = rows[(occurrence(items[rows]) < _TUNED.max_copies) | verified[rows]]

    size = min(_TUNED.max_rows, _TUNED.max_cells // examples.kind.outputs)
    wanted = verified[rows] & (np.cumsum(verified[rows]) <= size // 2)
    if examples.opinions is not None:
        opined = ~np.isnan(examples.opinions[rows]).all(axis=1)
        wanted |= opined & (np.cumsum(opined) <= size // 4)
    if (strata := examples.kind.strata(examples.labels[rows])) is not None:
        wanted |= occurrence(strata) < min(
            _TUNED.min_class_rows, size // (2 * examples.kind.outputs)
        )
    return random.permutation(rows[np.argsort(~wanted, kind="stable")[:size]])
