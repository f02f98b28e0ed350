"""Loads the multi-label sets, whose classes are joined by `|`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.data import Dataset, read_columns
from labelsieve.labels import kind_of
from labelsieve.schemas.examples import Examples

NAMES = ("nlupp-banking", "convabuse", "brighter-de")


def load(folder: Path, name: str) -> Dataset:
    """Leaves out the column of raters, as a job with no options does."""
    columns = read_columns(folder / name / "train.csv")
    classes = sorted(
        {each for cell in columns["label"] + columns["gold"] for each in cell.split("|")}
    )
    kind = kind_of("multilabel", classes)
    labels, gold = (
        np.array([kind.number(cell) for cell in columns[role]], float) for role in ("label", "gold")
    )
    texts = [(text.strip(),) for text in columns["text"]]
    examples = Examples("multilabel", texts, labels, kind.class_names, label_sets=kind.sets)
    return Dataset(name, examples, gold)


def clean(dataset: Dataset) -> Dataset:
    return replace(dataset, examples=replace(dataset.examples, labels=dataset.gold))
