"""Measures the audit, review with refinement, and the verdict, with `gold` as the reviewer."""

from labelsieve.methods import load_method
from labelsieve.methods.interface import Detection, MethodInput
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.methods import AutoOptions

METHOD = AutoOptions(effort="fast")


def detect(examples: Examples, runtime: Runtime) -> Detection:
    return load_method(METHOD.name).detect(MethodInput(examples), METHOD, runtime)
