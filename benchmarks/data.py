"""Loads the benchmark sets, and plants errors in them.

A set is a folder of `train.csv`, `dev.csv` and `test.csv`, with the columns `text` (or `text_a` and
`text_b`) and `label`, and perhaps `gold`, `confidence` and `group`.
"""

import csv
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.methods.scoring import wrong_labels
from labelsieve.schemas.examples import Examples


@dataclass(frozen=True)
class Dataset:
    """`gold` is kept beside the examples, so that no method can see it."""

    name: str
    examples: Examples
    gold: Floats
    """Equal to the labels in a set that has no `gold` column."""

    @property
    def wrong(self) -> Bools:
        return wrong_labels(self.examples, self.gold)

    def take(self, rows: Ints) -> "Dataset":
        return Dataset(self.name, self.examples.take(rows), self.gold[rows])

    def wrong_among(self, labels: Floats) -> Bools:
        """As `wrong`, for other labels of the same rows. The range stays that of the given ones."""
        return wrong_labels(self.examples, self.examples.labels + (self.gold - labels))


def load(data: Path, name: str, split: str = "train") -> Dataset:
    """Reads one split. Numbers other than 0 and 1 are scores. Classes are numbered as in train."""
    columns = read_columns(data / name / f"{split}.csv")
    train = columns if split == "train" else read_columns(data / name / "train.csv")
    values = sorted({*train["label"], *train.get("gold", ())})
    scored = all(map(_is_number, values)) and not set(values) <= {"0", "1"}
    classes = () if scored else tuple(values)
    if set(train["label"]) == {"1"}:
        classes = ("1", "0")  # Mined pairs: the given class comes first.

    def numbers(cells: list[str]) -> Floats:
        return np.array([float(cell) if scored else classes.index(cell) for cell in cells], float)

    sides = [columns[side] for side in ("text", "text_a", "text_b") if side in columns]
    examples = Examples(
        task="score" if scored else "class",
        texts=list(zip(*sides, strict=True)),
        labels=numbers(columns["label"]),
        classes=classes,
        confidence=np.array(columns["confidence"], float) if "confidence" in columns else None,
        groups=np.unique(columns["group"], return_inverse=True)[1] if "group" in columns else None,
    )
    return Dataset(name, examples, numbers(columns.get("gold", columns["label"])))


def inject(dataset: Dataset, rate: float, seed: int = 0) -> Dataset:
    """Gives `rate` of the rows another class, or a score drawn uniformly from the labels' range."""
    random = np.random.default_rng(seed)
    examples = dataset.examples
    labels = examples.labels.copy()
    rows = random.choice(len(labels), round(rate * len(labels)), replace=False)
    if examples.task == "class":
        count = len(examples.classes)
        labels[rows] = (labels[rows] + random.integers(1, count, len(rows))) % count
    else:
        labels[rows] = random.uniform(labels.min(), labels.max(), len(rows))
    return replace(dataset, examples=replace(examples, labels=labels))


def verify(dataset: Dataset, count: int, seed: int = 0) -> Dataset:
    """Reveals the true label of `count` random rows, as a `verified` column does."""
    rows = np.random.default_rng(seed).choice(len(dataset.gold), count, replace=False)
    verified = np.full(len(dataset.gold), np.nan)
    verified[rows] = dataset.gold[rows]
    return replace(dataset, examples=replace(dataset.examples, verified=verified))


def read_columns(file: Path) -> dict[str, list[str]]:
    with file.open(encoding="utf-8", newline="") as lines:
        header, *rows = csv.reader(lines)
    return {name: [row[index] for row in rows] for index, name in enumerate(header)}


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True
