"""The default detector. Begin with `detector.py`."""

from labelsieve.methods.auto.detector import detect
from labelsieve.methods.auto.probe import predict

__all__ = ["detect", "predict"]
