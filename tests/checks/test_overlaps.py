from dataclasses import replace

import numpy as np

from labelsieve.checks.overlaps import find_overlaps
from labelsieve.labels import kind_of
from labelsieve.schemas.examples import Ratings
from tests.checks.helpers import examples_of, rows_of

EXAMPLES = examples_of([f"Row {row}" for row in range(600)], np.arange(600) % 3)
NOISE = np.random.default_rng(0).normal(0, 0.2, (600, 3)).astype(np.float32)


def overlaps(examples, signal):
    return [each.classes for each in find_overlaps(rows_of(examples, predictions=signal + NOISE))]


def test_only_classes_that_are_found_together_and_not_told_apart_overlap():
    def of(means):
        return overlaps(EXAMPLES, np.array(means, np.float32)[EXAMPLES.labels.astype(int)])

    assert of([[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]]) == [["a", "b"]]
    assert of([[0.6, 0.4, 0], [0.4, 0.6, 0], [0, 0, 1]]) == []
    assert of(np.zeros((3, 3))) == []


def test_classes_that_always_come_together_overlap_but_a_subclass_does_not():
    def of(labels):
        kind = kind_of("multilabel", EXAMPLES.classes)
        numbers = np.array([kind.number(label) for label in labels * 200])
        examples = replace(EXAMPLES, task="multilabel", labels=numbers, label_sets=kind.sets)
        return overlaps(examples, kind.targets(numbers))

    assert of([("a", "b"), ("c",), ()]) == [["a", "b"]]
    assert of([("a", "b"), ("a",), ("c",)]) == []


def test_classes_that_raters_tell_apart_do_not_overlap():
    signal = np.array([[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]], np.float32)[np.arange(600) % 3]
    items = np.repeat(np.arange(600), 3)
    sure = EXAMPLES.labels[items]
    guessed = np.where(sure == 2, 2, np.random.default_rng(0).integers(2, size=len(items)))

    def of(votes):
        return overlaps(replace(EXAMPLES, ratings=Ratings(items, items * 0, votes)), signal)

    assert of(sure) == []
    assert of(guessed) == [["a", "b"]]
