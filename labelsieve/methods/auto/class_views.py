"""The kinds of evidence about a row's class. Each view has a number for every row and class."""

import re

import numpy as np

from labelsieve.arrays import Matrix
from labelsieve.methods.auto.beliefs import Batch
from labelsieve.methods.auto.descriptions import Corpus
from labelsieve.methods.auto.evidence import Evidence
from labelsieve.methods.auto.features import CHUNK_ROWS
from labelsieve.methods.auto.linear import prototypes
from labelsieve.models.embedding import embed_layers, unit
from labelsieve.models.runtime import Runtime

_WORD_BREAK = re.compile(r"[_/.:-]+|(?<=[a-z])(?=[A-Z])")
_NAME_WEIGHT = 0.5


class ClassViews:
    """Learns from the sample, whose labels are `given`. No view of a row has seen its label."""

    def __init__(self, evidence: Evidence, given: Matrix) -> None:
        sample = evidence.sample
        self._floor = 0.3 / given.shape[1]
        self._kernel = evidence.ridge and evidence.ridge.fit(given)
        # The class of a pair is not what its texts are about, so it has no centre.
        self._centres = None
        if evidence.corpus and not sample.examples.paired:
            self._centres = _Centres(evidence.corpus, sample, given, evidence.runtime)
        self._spreads = {name: max(view.std(), 1e-6) for name, view in self._raw(sample).items()}

    def of(self, batch: Batch) -> dict[str, Matrix]:
        return {name: view / self._spreads[name] for name, view in self._raw(batch).items()}

    def _raw(self, batch: Batch) -> dict[str, Matrix]:
        views = self._centres.views(batch) if self._centres else {}
        if self._kernel and batch.features is not None:
            views["kernel"] = self._kernel.predict(batch.features, batch.folds)
            views["log kernel"] = np.log(views["kernel"].clip(0) + self._floor)
        if batch.examples.predictions is not None:
            views["outside"] = np.log(batch.examples.predictions + self._floor / 30)
        return {name: _level(view) for name, view in views.items()}


class _Centres:
    """How like a text is to the mean text of each class, and to its name."""

    def __init__(self, corpus: Corpus, sample: Batch, given: Matrix, runtime: Runtime) -> None:
        self._corpus = corpus
        self._origin = corpus.layers(sample.rows[:CHUNK_ROWS], 0).mean(axis=0)
        vectors = self._vectors(sample)
        self._centres = prototypes(vectors, sample.folds, given)

        names = [_WORD_BREAK.sub(" ", name) for name in sample.examples.classes]
        layers = embed_layers(names, corpus.model, runtime).take(slice(None))
        layers[:, 0] = 0  # Only in the last layer is a word comparable with a sentence.
        self._names = unit((layers - layers.mean(axis=0)).reshape(len(names), -1)).T
        by_name = vectors @ self._names
        self._usual = by_name.mean(axis=0)

        # Names that mean nothing, such as 0 and 1, do not agree with the centres.
        by_name = _level(by_name - self._usual)
        agreement = (self._centres.predict(vectors, sample.folds) * by_name).sum()
        self._name_weight = _NAME_WEIGHT * max(agreement, 0) / max((by_name**2).sum(), 1e-9)

    def views(self, batch: Batch) -> dict[str, Matrix]:
        vectors = self._vectors(batch)
        centre = self._centres.predict(vectors, batch.folds)
        name = vectors @ self._names - self._usual
        return {"centre": centre, "name": name, "named centre": centre + self._name_weight * name}

    def _vectors(self, batch: Batch) -> Matrix:
        layers = self._corpus.layers(batch.rows, 0)
        return unit((layers - self._origin).reshape(len(layers), -1))


def _level(view: Matrix) -> Matrix:
    """Only the differences between a row's classes matter."""
    return np.asarray(view - view.mean(axis=1, keepdims=True), np.float32)
