"""Gathers what a run trains and validates on."""

from dataclasses import dataclass, replace

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.errors import InputError
from labelsieve.methods.fine_tuning.augment import reworded_copies, shuffled_negatives
from labelsieve.methods.fine_tuning.holdout import families, hold_out
from labelsieve.methods.interface import MethodInput
from labelsieve.models.runtime import Reporter, Runtime
from labelsieve.schemas.examples import Examples, Texts, hide_held_out
from labelsieve.schemas.methods import ClassTrainingOptions, TrainingOptions

_HARMLESS_OVERLAP = 0.05


@dataclass(frozen=True)
class Pool:
    """The examples followed by the joint dataset's, and the rows made for training them."""

    texts: Texts
    labels: Floats
    """A verified label replaces the given one."""
    verified: Bools
    confidence: Floats
    """From 0 to 1."""
    training: Ints
    """The rows that have a label and are neither test rows nor set aside for validation."""
    validation: Examples | None
    copies: Texts
    sources: Ints
    """The row that each copy was made from, which is always one of `training`."""
    negatives: Texts = ()
    negative_class: int = 0


def gather(inputs: MethodInput, options: TrainingOptions, runtime: Runtime) -> Pool:
    _check_other_datasets(inputs)
    random = np.random.default_rng(runtime.seed)
    parts = [each for each in (inputs.examples, inputs.joint) if each is not None]
    texts = [row for each in parts for row in each.texts]
    labels = np.concatenate([_best_labels(each) for each in parts])
    verified = np.concatenate([_verified(each) for each in parts])
    learnable = np.concatenate([_best_labels(hide_held_out(each)) for each in parts])
    own = replace(inputs.examples, labels=learnable[: len(inputs.examples)])

    family = families(texts, own.groups)
    held_out = np.zeros(len(texts), dtype=bool)
    validation = inputs.validation
    if validation is not None:
        validation = validation.take(np.flatnonzero(validation.labelled))
        _warn_of_overlap(texts, validation, runtime.report)
    elif options.early_stopping:
        held_out = hold_out(own, family, options.validation_share, random)
        validation = _held_out_rows(own, held_out, runtime.report)
    training = np.flatnonzero(~held_out & ~np.isnan(learnable))

    copies, sources = reworded_copies([texts[row] for row in training], options, runtime, random)
    pool = Pool(
        texts=texts,
        labels=labels,
        verified=verified,
        confidence=np.where(verified, 1.0, np.concatenate([_confidence(each) for each in parts])),
        training=training,
        validation=validation,
        copies=copies,
        sources=training[sources],
    )
    positive = _positive_class(hide_held_out(inputs.examples), options, runtime.report)
    return pool if positive is None else _with_negatives(pool, positive, family, random)


def _check_other_datasets(inputs: MethodInput) -> None:
    own = inputs.examples
    for role in ("validation", "joint", "pretraining"):
        other: Examples | None = getattr(inputs, role)
        if other is None:
            continue
        if other.task != own.task or not other.labelled.any():
            raise InputError(
                "datasets_differ",
                f"The {role} dataset needs {own.task} labels, as the dataset itself has.",
            )
        count = len(own.texts[0])
        if len(other.texts[0]) != count and role != "pretraining":
            kind = {1: "one text", 2: "a pair of texts"}.get(count, f"{count} texts")
            raise InputError(
                "datasets_differ",
                f"The {role} dataset needs {kind} in each row, as the dataset itself has.",
            )


def _warn_of_overlap(texts: Texts, validation: Examples, report: Reporter) -> None:
    """The rows stay, because published splits often share a few, and are scored with them."""
    trained_on = set(texts)
    shared = sum(row in trained_on for row in validation.texts)
    if shared > _HARMLESS_OVERLAP * len(validation):
        report.warn(
            "validation_overlap",
            f"{shared:,} of the {len(validation):,} validation rows are also training rows, which "
            "favours the epoch that has memorised most. Take them out of one of the two.",
        )


def _verified(examples: Examples) -> Bools:
    if examples.verified is None:
        return np.zeros(len(examples), dtype=bool)
    return ~np.isnan(examples.verified)


def _best_labels(examples: Examples) -> Floats:
    if examples.verified is None:
        return examples.labels
    return np.where(_verified(examples), examples.verified, examples.labels)


def _confidence(examples: Examples) -> Floats:
    """Min-max scaled. An empty cell gets the median, and where all are alike each is trusted."""
    given = examples.confidence
    if given is None or np.isnan(given).all() or np.nanmin(given) == np.nanmax(given):
        return np.ones(len(examples))
    filled = np.where(np.isnan(given), np.nanmedian(given), given)
    return np.asarray((filled - filled.min()) / np.ptp(filled))


def _held_out_rows(own: Examples, held_out: Bools, report: Reporter) -> Examples | None:
    if held_out.any():
        return own.take(np.flatnonzero(held_out[: len(own)] & own.labelled))
    report.warn(
        "no_validation",
        "No rows could be held out without splitting a group or starving a class, so the last "
        "epoch's model is kept. Give a validation dataset to choose the best one.",
    )
    return None


def _positive_class(examples: Examples, options: TrainingOptions, report: Reporter) -> int | None:
    """The class to train against shuffled pairs, if any: the only one, or the commoner of two."""
    if not isinstance(options, ClassTrainingOptions):
        return None
    possible = examples.paired and len(examples.classes) == 2
    if options.negatives and not possible:
        raise InputError(
            "negatives_need_pairs",
            "Shuffled negatives need pairs of texts with one or two classes. Remove `negatives`.",
        )
    if not possible:
        return None
    counts = np.bincount(examples.labels[examples.labelled].astype(np.int64), minlength=2)
    if counts.all() and not options.negatives:
        return None
    positive = int(counts.argmax())
    if counts.all() or not options.negatives:
        report.warn(
            "shuffled_negatives",
            f"The pairs labelled {examples.classes[positive]!r} are taken as matches, and are "
            f"trained against as many shuffled pairs labelled {examples.classes[1 - positive]!r}. "
            "The shuffled pairs are in no finding and no export.",
        )
    return positive


def _with_negatives(pool: Pool, positive: int, family: Ints, random: np.random.Generator) -> Pool:
    """Each side of the split is shuffled on its own, so that no text crosses it."""
    rows = pool.training[pool.labels[pool.training] == positive]
    negatives = shuffled_negatives([pool.texts[row] for row in rows], family[rows], random)
    if not negatives:
        raise InputError(
            "no_negatives",
            "Shuffling gives no unrelated pair, because the rows share one group or one text. "
            "Remove the group column, or add pairs that don't match.",
        )
    validation = pool.validation
    if validation is not None and (validation.labels == positive).all():
        more = shuffled_negatives(
            validation.texts, families(validation.texts, validation.groups), random
        )
        texts = [*validation.texts, *more]
        labels = np.concatenate([validation.labels, np.full(len(more), 1.0 - positive)])
        validation = Examples(validation.task, texts, labels, validation.classes)
    return replace(pool, validation=validation, negatives=negatives, negative_class=1 - positive)
