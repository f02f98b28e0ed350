"""Runs what is missing from the results, then prints the tables as Markdown."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from benchmarks import data
from benchmarks.data import Dataset
from benchmarks.detection import peer, runs, sets
from benchmarks.detection.measures import Answer, Measures, measure
from benchmarks.detection.runs import Results, Variants
from benchmarks.detection.tables import tables
from labelsieve.methods import auto
from labelsieve.methods.interface import MethodInput
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.methods import AutoOptions
from labelsieve.settings import load_settings

Tool = Callable[[Dataset, Runtime], Variants]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.detection", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the sets")
    parser.add_argument("--results", type=Path, default=Path("build/detection"))
    parser.add_argument("--cache", type=Path, help="for embeddings; by default under --results")
    parser.add_argument("--thorough", action="store_true", help="also fine-tune, which is slow")
    parser.add_argument("--tuning", action="store_true", help="leave the held-out sets alone")
    arguments = parser.parse_args()

    work: list[tuple[str, Tool, tuple[runs.Run, ...]]] = [
        ("fast", lambda *given: {"auto": _auto("fast", *given)}, runs.EVERY),
        ("samples", _on_samples, runs.EVERY),
        ("verified", _with_verified_rows, runs.VERIFIED),
        ("cleanlab", _cleanlab, tuple(run for run in runs.EVERY if run not in runs.HARD)),
    ]
    if arguments.thorough:
        work.append(("thorough", lambda *given: {"auto": _auto("thorough", *given)}, runs.THOROUGH))

    settings, results = load_settings(), Results(arguments.results)
    with tempfile.TemporaryDirectory() as scratch:
        cache = arguments.cache or arguments.results / "embeddings"
        runtime = Runtime.of(settings, cache, Path(scratch))
        for name, tool, wanted in work:
            for run in wanted:
                if arguments.tuning and run.name in runs.HELD_OUT:
                    continue
                print(f"{name}: {run}", file=sys.stderr, flush=True)
                results.ensure(name, run, partial(tool, run.load(arguments.data), runtime))
    print(tables(results))


def _auto(effort: Literal["fast", "thorough"], dataset: Dataset, runtime: Runtime) -> Measures:
    found = auto.detect(MethodInput(dataset.examples), AutoOptions(effort=effort), runtime)
    repaired = np.where(found.repairable, found.suggested, dataset.examples.labels)
    return measure(dataset, Answer(found.p_wrong, found.flagged, repaired, found.smoothed))


def _with_verified_rows(dataset: Dataset, runtime: Runtime) -> Variants:
    return {
        f"draw {draw}": _auto("fast", data.verify(dataset, runs.VERIFIED_ROWS, draw), runtime)
        for draw in range(runs.VERIFIED_DRAWS)
    }


def _on_samples(dataset: Dataset, runtime: Runtime) -> Variants:
    return {
        f"{rows} rows, draw {draw}": _auto("fast", sets.sample(dataset, rows, draw), runtime)
        for rows in runs.SAMPLE_ROWS
        for draw in range(runs.SAMPLE_DRAWS)
    }


def _cleanlab(dataset: Dataset, runtime: Runtime) -> Variants:
    answers = peer.answers(dataset.examples, runtime)
    return {setting: measure(dataset, answer) for setting, answer in answers.items()}


main()
