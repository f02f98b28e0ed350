"""Out-of-sample predictions that were made elsewhere: by the user, or by `fine_tuning`."""

from labelsieve.arrays import Floats, Matrix
from labelsieve.methods.auto.context import Batch, Context
from labelsieve.methods.auto.evidence.source import Evidence, EvidenceSource


class StoredPredictions(EvidenceSource):
    @staticmethod
    def find(context: Context) -> Floats | None:
        raise NotImplementedError

    @classmethod
    def applies(cls, context: Context) -> bool:
        return cls.find(context) is not None

    def __init__(self, context: Context, targets: Matrix) -> None:
        predictions = self.find(context)
        assert predictions is not None
        self._predictions = predictions

    def score(self, batch: Batch) -> list[Evidence]:
        # Nothing is known of such a model, so beside other evidence it has to earn its weight.
        return [Evidence(self._predictions[batch.rows], "prediction", prior_weight=0)]


class UserPredictions(StoredPredictions):
    reason = "Your predictions point to {suggested}, not {given}."

    @staticmethod
    def find(context: Context) -> Floats | None:
        return context.examples.predictions


class FineTunedModel(StoredPredictions):
    @staticmethod
    def find(context: Context) -> Floats | None:
        return context.fine_tuned
