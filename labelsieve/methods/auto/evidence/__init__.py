"""The sources of evidence about a row's label. A new one is a module, and a line in `SOURCES`."""

from labelsieve.methods.auto.evidence.centres import ClassCentres, PairCentres
from labelsieve.methods.auto.evidence.entailment import Entailment
from labelsieve.methods.auto.evidence.kernel_ridge import KernelRidge
from labelsieve.methods.auto.evidence.predictions import FineTunedModel, UserPredictions
from labelsieve.methods.auto.evidence.source import EvidenceSource

SOURCES: list[type[EvidenceSource]] = [
    KernelRidge,
    ClassCentres,
    PairCentres,
    Entailment,
    FineTunedModel,
    UserPredictions,
]
