"""Finds a set by its name, including those that are made from another set's file."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.data import Dataset
from labelsieve.arrays import Ints
from labelsieve.schemas.examples import Examples

_PREFERENCE_PAIRS = 400
_SENTIMENTS = ("very negative", "negative", "neutral", "positive", "very positive")


def load(folder: Path, name: str) -> Dataset:
    """Looks in `folder`, and then in `more-data` beside it."""
    source, derive = _DERIVED.get(name, (name, data.load))
    parent = folder if (folder / source).exists() else folder.parent / "more-data"
    return replace(derive(parent, source), name=name)


def sample(dataset: Dataset, count: int, seed: int) -> Dataset:
    return _take(dataset, np.random.default_rng(seed).permutation(len(dataset.gold))[:count])


def _take(dataset: Dataset, rows: Ints) -> Dataset:
    return replace(dataset, examples=dataset.examples.take(rows), gold=dataset.gold[rows])


def _as_classes(folder: Path, name: str) -> Dataset:
    scored = data.load(folder, name)
    labels = scored.gold - scored.gold.min()
    return Dataset(name, Examples("class", scored.examples.texts, labels, _SENTIMENTS), labels)


def _one_rating(folder: Path, name: str) -> Dataset:
    """The first rating of each item. The files are shuffled."""
    items = data.read_columns(folder / name / "train.csv")["item"]
    return _take(data.load(folder, name), np.sort(np.unique(items, return_index=True)[1]))


def _a_or_b(folder: Path, name: str) -> Dataset:
    """Preference pairs in random order, with the side that was chosen for a label."""
    columns = data.read_columns(folder / name / "train.csv")
    pairs = list(zip(columns["chosen"], columns["rejected"], strict=True))[:_PREFERENCE_PAIRS]
    right = np.array([cell.lower() == "true" for cell in columns["gold"][: len(pairs)]])
    sides = np.random.default_rng(0).integers(2, size=len(pairs)).astype(float)
    texts = [pair[::-1] if side else pair for pair, side in zip(pairs, sides, strict=True)]
    examples = Examples("class", texts, sides, ("A", "B"))
    return Dataset(name, examples, np.where(right, sides, 1 - sides))


_DERIVED: dict[str, tuple[str, Callable[[Path, str], Dataset]]] = {
    "sst5-classes": ("sst5", _as_classes),
    "pandalm-ab": ("pandalm-llm", _a_or_b),
    "weather-1rater": ("weather-raters", _one_rating),
    "medical-treat-1rater": ("medical-treat-raters", _one_rating),
}
