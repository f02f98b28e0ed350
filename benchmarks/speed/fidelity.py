"""What the speed-ups that change a result cost: int8, length buckets and the frozen word table."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import mean
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.data import load
from benchmarks.detection.runs import Run
from benchmarks.speed.bench import Bench, Figure
from labelsieve.methods import auto, baseline
from labelsieve.methods.interface import MethodInput
from labelsieve.models.embedding import encoder, onnx_backend
from labelsieve.models.training import batches
from labelsieve.schemas.methods import AutoOptions, BaselineOptions

_RUNS = (Run("sick", 0.2), Run("trec-weak"), Run("opusparcus-en"), Run("vader-tweets-1rater"))
_SEEDS = (0, 1)


def measure(bench: Bench) -> Iterator[Figure]:
    quick = _mean_ap(bench, "int8")
    with (
        patch.object(encoder, "_PROVEN_IN_INT8", ()),
        patch.object(onnx_backend, "_LEAST_COSINE", 2),
    ):
        yield Figure("mean AP, int8 / float32", quick, _mean_ap(bench, "float32"), "")
    quick = _mean_r(bench, freeze=True)
    with patch.object(batches, "_BATCHES_PER_BUCKET", 1):
        plain = _mean_r(bench, freeze=False)
    yield Figure("validation r, buckets and a frozen word table / neither", quick, plain, "")


def _mean_ap(bench: Bench, cache: str) -> float:
    runtime = replace(bench.runtime, cache_dir=bench.runtime.cache_dir / cache, device="cpu")
    precisions = []
    for dataset in (run.load(bench.data) for run in _RUNS):
        found = auto.detect(MethodInput(dataset.examples), AutoOptions(effort="fast"), runtime)
        precisions.append(float(average_precision_score(dataset.wrong, found.p_wrong)))
    return mean(precisions)


def _mean_r(bench: Bench, freeze: bool) -> float:
    training, validation = (
        load(bench.data, "stsb", split).examples.take(np.arange(rows))
        for split, rows in (("train", 800), ("dev", 500))
    )
    problem = MethodInput(training, validation=validation)
    options = BaselineOptions(epochs=2, freeze_word_embeddings=freeze)
    runs: list[Any] = [
        baseline.detect(problem, options, replace(bench.runtime, seed=seed)).details
        for seed in _SEEDS
    ]
    return mean(float(details["validation"]["pearson"]) for details in runs)
