"""What one run is: its data and its method, described so that equal runs are made only once."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.data import Dataset, inject, load
from benchmarks.papers.profiles import Profile
from labelsieve.arrays import Bools, Ints
from labelsieve.methods.interface import MethodInput
from labelsieve.methods.recipes import make
from labelsieve.schemas.common import Schema, Strategy
from labelsieve.schemas.examples import Examples, Texts
from labelsieve.schemas.methods import MethodOptions
from labelsieve.schemas.recipes import RatingsRecipe, SyntheticPairsRecipe

_TOPICS = 27
"""As many as the paper's discharge summaries have sections."""


class Setup(Schema):
    dataset: str
    rows: int
    options: MethodOptions
    strategy: Strategy = "discard"
    noise: float = 0
    """The share of labels to corrupt, or of mined pairs that are to be false."""
    misaligned: bool = False
    """Make the false mined pairs by giving true ones another partner, in the test set too."""
    oracle: bool = False
    """Leave the corrupted rows out, as a perfect detector would."""
    added: Literal["synthetic", "ratings", "sick"] | None = None
    added_rows: int = 0
    pretrained: "Setup | None" = None
    tested_on: str | None = None
    """The dataset that validates and tests, where that is another one."""

    def but(self, **changes: object) -> "Setup":
        return self.model_copy(update=changes)

    @property
    def key(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude_unset=True).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Prepared:
    problem: MethodInput
    noisy: Bools
    """The rows whose label was replaced, even by a near one: the paper's noisy subset."""
    test: Examples


def prepare(setup: Setup, profile: Profile, data: Path, seed: int) -> Prepared:
    """Every seed trains on the same sample of scores, and corrupts other rows of it."""
    whole = load(data, setup.dataset)
    if whole.examples.task == "class":
        sample = _mined_sample(whole, setup, seed)
    else:
        sample = inject(_take(whole, np.arange(len(whole.gold))[: setup.rows]), setup.noise, seed)
    if setup.oracle:
        sample = _take(sample, np.flatnonzero(sample.examples.labels == sample.gold))

    tested_on = setup.tested_on or setup.dataset
    validation = None
    if (data / tested_on / "dev.csv").exists():
        validation = _first(load(data, tested_on, "dev").examples, profile.validation_rows)
    joint = _added_rows(setup, whole.examples, data, seed)
    test = _first(load(data, tested_on, "test").examples, profile.test_rows)
    if setup.misaligned:
        true = test.take(np.flatnonzero(test.labels == 0))
        texts = [*true.texts, *_misaligned(true.texts)]
        test = Examples("class", texts, np.repeat([0.0, 1.0], len(true)), true.classes)
    if validation is None and not setup.options.model_dump()["early_stopping"]:
        validation = test  # It chooses nothing then, and gives the test figure after each epoch.
    return Prepared(
        MethodInput(sample.examples, setup.strategy, validation, joint),
        noisy=sample.examples.labels != sample.gold,
        test=test,
    )


def _first(examples: Examples, count: int) -> Examples:
    return examples.take(np.arange(len(examples))[:count])


def _take(dataset: Dataset, rows: Ints) -> Dataset:
    return Dataset(dataset.name, dataset.examples.take(rows), dataset.gold[rows])


def _mined_sample(mined: Dataset, setup: Setup, seed: int) -> Dataset:
    """Unless `misaligned`, it is drawn so that the wanted share of it is really false."""
    random = np.random.default_rng(seed)
    count = round(setup.noise * setup.rows)
    if setup.misaligned:
        drawn = _take(mined, random.choice(np.flatnonzero(~mined.wrong), setup.rows, replace=False))
        texts = [*_misaligned(drawn.examples.texts[:count]), *drawn.examples.texts[count:]]
        gold = (np.arange(setup.rows) < count).astype(float)
        return Dataset(mined.name, replace(drawn.examples, texts=texts), gold)
    false = random.choice(np.flatnonzero(mined.wrong), count, replace=False)
    true = random.choice(np.flatnonzero(~mined.wrong), setup.rows - count, replace=False)
    return _take(mined, random.permutation(np.concatenate([false, true])))


def _misaligned(pairs: Texts) -> Texts:
    return [(pair[0], pairs[at - 1][1]) for at, pair in enumerate(pairs)]


def _added_rows(setup: Setup, whole: Examples, data: Path, seed: int) -> Examples | None:
    if setup.added is None:
        return None
    if setup.added == "sick":
        return _first(load(data, "sick").examples, setup.added_rows)
    unused = whole.take(np.arange(setup.rows, len(whole)))
    if setup.added == "ratings":
        return _converted_ratings(unused, setup.added_rows, seed)
    return _synthetic_pairs(unused, setup.added_rows, seed)


def _converted_ratings(stars: Examples, count: int, seed: int) -> Examples:
    """Reduces one to five stars to two classes without the neutral rows, and converts them back."""
    polar = stars.take(np.flatnonzero(stars.labels != 3)[:count])
    binary = Examples(
        "class", polar.texts, (polar.labels > 3).astype(float), ("negative", "positive")
    )
    return replace(polar, labels=np.array(make(RatingsRecipe(), binary, seed).labels, dtype=float))


def _synthetic_pairs(source: Examples, count: int, seed: int) -> Examples:
    """The texts come without topics, so clusters of their words stand in."""
    source = _first(source, 3 * count)
    words = TfidfVectorizer().fit_transform(" ".join(row) for row in source.texts)
    topics = KMeans(_TOPICS, random_state=0).fit_predict(words)
    rows = make(SyntheticPairsRecipe(rows=count), replace(source, groups=topics), seed).rows
    texts = [(str(first), str(second)) for first, second, _ in rows]
    return Examples("score", texts, np.array([score for _, _, score in rows], dtype=float))
