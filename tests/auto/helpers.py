from labelsieve.methods import auto
from labelsieve.methods.interface import Problem
from labelsieve.schemas.methods import AutoOptions


def detect(examples, runtime, **options):
    return auto.detect(Problem(examples), AutoOptions(**{"effort": "fast"} | options), runtime)
