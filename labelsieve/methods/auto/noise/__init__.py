"""The noise models, which turn evidence and votes into a belief about each row's true label."""

from labelsieve.methods.auto.noise.classes import ClassNoiseModel
from labelsieve.methods.auto.noise.crowd import CROWD_MODELS
from labelsieve.methods.auto.noise.mined import MinedPairModel, is_mined
from labelsieve.methods.auto.noise.model import NoiseModel
from labelsieve.methods.auto.noise.multilabel import MultiLabelModel
from labelsieve.methods.auto.noise.scores import ScoreNoiseModel
from labelsieve.schemas.examples import Examples

_MODELS: dict[str, type[NoiseModel]] = {
    "classes": ClassNoiseModel,
    "scores": ScoreNoiseModel,
    "multilabel": MultiLabelModel,
}
"""By the names that the kinds of label use."""


def noise_model_for(examples: Examples) -> type[NoiseModel]:
    kind = examples.kind
    if examples.ratings is not None and kind.noise_model in CROWD_MODELS:
        return CROWD_MODELS[kind.noise_model]
    mined = not kind.has_parts and is_mined(examples)
    return MinedPairModel if mined else _MODELS[kind.noise_model]
