"""The processor time of the checks: beside a first job's, and as the rows grow."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from labelsieve.arrays import Bools
from labelsieve.checks.registry import run_checks
from labelsieve.checks.results import CheckResult
from labelsieve.checks.rows import Rows
from labelsieve.methods import auto
from labelsieve.methods.auto import dataset_checks
from labelsieve.methods.interface import MethodInput
from labelsieve.models.algebra import algebra_for
from labelsieve.models.embedding import embed_layers, unit
from labelsieve.models.language import default_model
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.methods import AutoOptions


def in_a_first_job(examples: Examples, runtime: Runtime) -> tuple[float, float]:
    """The seconds of the checks with their search, and of all of `auto` with no cached vector."""
    spent = []

    def timed(rows: Rows, flagged: Bools, _: None) -> CheckResult:
        start = time.process_time()
        result = run_checks(rows, flagged)
        spent.append(time.process_time() - start)
        return result

    with tempfile.TemporaryDirectory() as cache, patch.object(dataset_checks, "run_checks", timed):
        # With more threads, the checks would run beside the detector.
        cold, start = replace(runtime, cache_dir=Path(cache), threads=1), time.process_time()
        auto.detect(MethodInput(examples), AutoOptions(effort="fast"), cold)
        return spent[0], time.process_time() - start


def alone(examples: Examples, runtime: Runtime) -> tuple[float, float]:
    """The seconds of the checks, and the share of the ten nearest rows that their search finds."""
    texts = [text for (text,) in examples.texts]
    embeddings = embed_layers(texts, default_model(examples.texts), runtime)
    noise = np.random.default_rng(0).normal(size=(len(examples), examples.kind.outputs))
    rows = Rows(
        examples,
        lambda some: unit(embeddings.take(some)[:, -1]),
        lambda some: unit(embeddings.take(some)[:, 0]),
        examples.kind.targets(examples.labels) + noise.astype(np.float32),
        algebra_for(runtime),
        runtime.report,
    )
    with threadpool_limits(1, "blas"):
        start = time.process_time()
        run_checks(rows, np.zeros(len(examples), bool))
        seconds = time.process_time() - start

    assert rows.topics
    assert rows.neighbours
    asked = rows.reference[:: len(rows.reference) // 500]
    likeness = rows.topics(asked) @ rows.topics(rows.reference).T
    nearest = rows.reference[np.argsort(-likeness)[:, 1:11]]
    found = rows.neighbours.rows[asked, :10]
    return seconds, float((nearest[:, :, None] == found[:, None]).any(axis=2).mean())
