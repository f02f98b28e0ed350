"""How like a text is to the mean text of each class, and to the class's name and description.

A model this simple cannot learn a labelling rule, so it sees the errors that a rule makes.
"""

import re
from collections.abc import Mapping

import numpy as np

from labelsieve.arrays import Ints, Matrix
from labelsieve.labels.classes import label_key
from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.evidence.source import Evidence, EvidenceSource
from labelsieve.methods.auto.features.kernel import CHUNK_ROWS
from labelsieve.methods.auto.features.linear import prototypes
from labelsieve.methods.auto.parameters import PARAMETERS
from labelsieve.models.embedding import embed_layers, unit

_WORD_BREAK = re.compile(r"[_/.:-]+|(?<=[a-z])(?=[A-Z])")


def describe_classes(descriptions: Mapping[str, str], context: Context) -> dict[str, str]:
    """The descriptions by the names that the dataset gives its classes."""
    names = {label_key(name): name for name in context.examples.classes}
    if unknown := [name for name in descriptions if label_key(name) not in names]:
        more = f" and {len(unknown) - 1} more" if unknown[1:] else ""
        context.warnings["unknown_class_described"] = (
            f"`class_descriptions` has “{unknown[0]}”{more}, but the dataset has no such class. "
            "Check the spelling."
        )
    return {names[label_key(n)]: text for n, text in descriptions.items() if n not in unknown}


class ClassCentres(EvidenceSource):
    @classmethod
    def applies(cls, context: Context) -> bool:
        examples = context.examples
        return context.corpus is not None and len(examples.classes) > 0 and not examples.paired

    def __init__(self, context: Context, targets: Matrix) -> None:
        assert context.corpus is not None
        self._corpus, sample = context.corpus, context.sample
        self._origin = self._corpus.all_layers(sample.rows[:CHUNK_ROWS]).mean(axis=0)
        vectors = self._vectors(sample)
        self._centres = prototypes(vectors, sample.folds, targets)

        names = [_WORD_BREAK.sub(" ", name) for name in sample.examples.classes]
        for at, name in enumerate(sample.examples.classes):
            if description := context.class_descriptions.get(name, "").strip():
                names[at] += f": {description}"
        # Among the user's own embeddings, a name has no place.
        layers = np.zeros((len(names), *self._origin.shape), np.float32)
        if encoder := self._corpus.model:
            layers = embed_layers(names, encoder, context.runtime).take(slice(None))
        layers[:, 0] = 0  # Only in the last layer is a word comparable with a sentence.
        self._names = unit((layers - layers.mean(axis=0)).reshape(len(names), -1)).T
        centre, named = self._centres.predict(vectors, sample.folds), vectors @ self._names
        self._name_means = named.mean(axis=0)

        # Names that mean nothing, such as 0 and 1, do not agree with the centres.
        by_name = named - self._name_means
        by_name = np.asarray(by_name - by_name.mean(axis=1, keepdims=True), np.float32)
        agreement = (centre * by_name).sum()
        self._name_weight = (
            PARAMETERS.centres.name_weight * max(agreement, 0) / max((by_name**2).sum(), 1e-9)
        )
        self._sample, self._of_sample = sample, self._evidence(centre, named)

    def score(self, batch: Batch) -> list[Evidence]:
        if batch is self._sample:
            return self._of_sample
        vectors = self._vectors(batch)
        return self._evidence(self._centres.predict(vectors, batch.folds), vectors @ self._names)

    def _evidence(self, centre: Matrix, named: Matrix) -> list[Evidence]:
        name = named - self._name_means
        return [
            Evidence(centre),
            Evidence(name, prior_weight=0),
            Evidence(centre + self._name_weight * name, "prototype"),
        ]

    def _vectors(self, batch: Batch) -> Matrix:
        layers = self._corpus.all_layers(batch.rows)
        return unit((layers - self._origin).reshape(len(layers), -1))


class PairCentres(EvidenceSource):
    """The class of a pair is not what its texts are about, but how they differ and agree."""

    @classmethod
    def applies(cls, context: Context) -> bool:
        examples = context.examples
        return context.corpus is not None and len(examples.classes) > 0 and examples.paired

    def __init__(self, context: Context, targets: Matrix) -> None:
        assert context.corpus is not None
        self._corpus, sample = context.corpus, context.sample
        self._origin = self._relations(sample.rows[:CHUNK_ROWS]).mean(axis=0)
        self._centres = prototypes(self._vectors(sample), sample.folds, targets)

    def score(self, batch: Batch) -> list[Evidence]:
        return [Evidence(self._centres.predict(self._vectors(batch), batch.folds), "prototype")]

    def _relations(self, rows: Ints) -> Matrix:
        left, right = (self._corpus.layers(rows, side).reshape(len(rows), -1) for side in (0, 1))
        return np.stack([np.abs(left - right), left * right], axis=1)

    def _vectors(self, batch: Batch) -> Matrix:
        parts = unit(self._relations(batch.rows) - self._origin)
        return unit(parts.reshape(len(parts), -1))
