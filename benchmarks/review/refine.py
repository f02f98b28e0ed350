"""A reviewer with 300 checks to spend: the wrong labels that are left, with either tool."""

from dataclasses import replace

import numpy as np

from benchmarks.data import Dataset
from benchmarks.detection.measures import Answer, Measures
from benchmarks.detection.runs import Variants
from benchmarks.review import audit, detect
from labelsieve.arrays import Floats, Ints
from labelsieve.methods.interface import Detection
from labelsieve.models.runtime import Runtime

CHECKS = 300
ORDERS = ("ranking", "unrepairable")
_BATCH = 100


def with_labelsieve(dataset: Dataset, runtime: Runtime) -> Variants:
    """The audit, then batches down the ranking, refining after each. Then `repair`.

    One variant goes down the whole ranking. The other passes over the rows that `repair` changes.
    """
    examples, right = dataset.examples, _answers(dataset)

    def refined(checked: Ints) -> Detection:
        verified = np.full(len(examples), np.nan)
        verified[checked] = right[checked]
        return detect(replace(examples, verified=verified), runtime)

    audited = audit.sample(dataset, detect(examples, runtime), runtime.seed).positions
    after_audit, variants = refined(audited), {}
    for name in ORDERS:
        checked, found = audited, after_audit
        while len(checked) < CHECKS:
            doubt = np.where(found.repairable & (name == "unrepairable"), -1, found.p_wrong)
            doubt[checked] = -2
            checked = np.concatenate([checked, _top(doubt, _BATCH)])
            found = refined(checked)
        repaired = np.where(found.repairable, found.suggested, examples.labels)
        variants[name] = _left(dataset, repaired, checked)
    return variants


def with_cleanlab(dataset: Dataset, runtime: Runtime) -> Variants:
    """Checks down each setting's ranking, then its relabelling of the other rows that it flags.

    For classes, the best setting's corrections are also learnt before the relabelling.
    """
    from benchmarks.detection.peer import answers

    def after(answer: Answer, checked: Ints) -> Measures:
        return _left(dataset, answer.repaired, checked)

    first = answers(dataset.examples, runtime)
    checked = {name: _top(answer.p_wrong, CHECKS) for name, answer in first.items()}
    variants = {name: after(answer, checked[name]) for name, answer in first.items()}
    if dataset.examples.task == "class" and dataset.examples.labels.any():
        rows = checked[min(variants, key=lambda name: variants[name]["left"])]
        labels = dataset.examples.labels.copy()
        labels[rows] = _answers(dataset)[rows]
        again = answers(replace(dataset.examples, labels=labels), runtime)
        variants |= {f"refitted, {name}": after(answer, rows) for name, answer in again.items()}
    return variants


def _answers(dataset: Dataset) -> Floats:
    """The reviewer keeps a label that is right, and gives the true one otherwise."""
    return np.where(dataset.wrong, dataset.gold, dataset.examples.labels)


def _top(p_wrong: Floats, count: int) -> Ints:
    return np.argsort(-p_wrong, kind="stable")[:count]


def _left(dataset: Dataset, repaired: Floats, checked: Ints) -> Measures:
    labels = repaired.copy()
    labels[checked] = _answers(dataset)[checked]
    return {
        "before": int(dataset.wrong.sum()),
        "after_checks": int(dataset.wrong.sum() - dataset.wrong[checked].sum()),
        "left": int(dataset.wrong_among(labels).sum()),
    }
