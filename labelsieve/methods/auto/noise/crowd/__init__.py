"""The noise models for a crowd, where an example is an item that several raters voted on."""

from labelsieve.methods.auto.noise.crowd.kinds import ClassCrowdModel, ScoreCrowdModel
from labelsieve.methods.auto.noise.model import NoiseModel

CROWD_MODELS: dict[str, type[NoiseModel]] = {"classes": ClassCrowdModel, "scores": ScoreCrowdModel}
"""By the names that the kinds of label use."""
