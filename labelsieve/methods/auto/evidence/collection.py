"""All the sources that apply to a job, fitted and asked together."""

from labelsieve.arrays import Matrix
from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.evidence import SOURCES
from labelsieve.methods.auto.evidence.source import Evidence


class EvidenceCollection:
    def __init__(self, context: Context, targets: Matrix) -> None:
        self._sources = [source(context, targets) for source in SOURCES if source.applies(context)]
        self._sample = context.sample
        scored = [(source, source.score(context.sample)) for source in self._sources]
        self.of_sample = [evidence for _, found in scored for evidence in found]
        self.reasons = [source.reason for source, found in scored for _ in found]
        """One for each piece of evidence."""

    def of(self, batch: Batch) -> list[Evidence]:
        if batch is self._sample:
            return self.of_sample
        return [evidence for source in self._sources for evidence in source.score(batch)]
