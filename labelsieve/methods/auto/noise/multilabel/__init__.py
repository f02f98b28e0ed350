"""The noise model for rows that have any number of classes."""

from labelsieve.methods.auto.noise.multilabel.model import MultiLabelModel

__all__ = ["MultiLabelModel"]
