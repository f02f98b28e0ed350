"""Kernel ridge regression on the frozen encoder's embeddings and the words."""

from labelsieve.arrays import Matrix
from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.evidence.source import Evidence, EvidenceSource


class KernelRidge(EvidenceSource):
    @classmethod
    def applies(cls, context: Context) -> bool:
        return context.ridge is not None

    def __init__(self, context: Context, targets: Matrix) -> None:
        assert context.ridge is not None
        self._weights = context.ridge.fit(targets)

    def score(self, batch: Batch) -> list[Evidence]:
        assert batch.features is not None
        return [Evidence(self._weights.predict(batch.features, batch.folds), "estimate")]
