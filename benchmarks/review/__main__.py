"""Runs whatever has no result yet, and prints the tables."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.detection.measures import Measures
from benchmarks.detection.runs import Results, Run, Variants
from benchmarks.review import audit, detect, plan, refine
from benchmarks.review.report import report
from benchmarks.review.verdict import verdict
from labelsieve.models.runtime import Runtime
from labelsieve.settings import load_settings

Steps = Iterator[tuple[str, Run, Callable[[], Variants]]]


def _audits(data: Path, runtime: Runtime) -> Steps:
    def simulate(run: Run) -> Measures:
        dataset = run.load(data)
        return audit.simulate(dataset, detect(dataset.examples, runtime))

    for run in plan.AUDITED:
        yield "audit", run, _alone(partial(simulate, run))


def _reviews(data: Path, runtime: Runtime) -> Steps:
    for run in (*plan.CLASS_SETS, *plan.SCORE_SETS):
        dataset = run.load(data)
        yield "review-cleanlab", run, partial(refine.with_cleanlab, dataset, runtime)
        for seed in plan.review_seeds(run):
            review = partial(refine.with_labelsieve, dataset, replace(runtime, seed=seed))
            yield f"review-{seed}", run, review


def _verdicts(data: Path, runtime: Runtime) -> Steps:
    for trial in plan.TRIALS:
        for seed in range(trial.seeds):
            judge = partial(
                verdict, data, trial.run, trial.on_test_set, replace(runtime, seed=seed)
            )
            yield trial.tool(seed), trial.run, _alone(judge)


def _alone(measure: Callable[[], Measures]) -> Callable[[], Variants]:
    return lambda: {"all": measure()}


def main() -> None:
    parts = {"audit": _audits, "refine": _reviews, "verdict": _verdicts}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.review")
    parser.add_argument("data", type=Path, help="the folder of the benchmark sets")
    parser.add_argument("results", type=Path, help="kept between runs; what is there is not redone")
    parser.add_argument("--only", action="append", choices=parts)
    parser.add_argument("--cache", type=Path, help="of embeddings; by default, among the results")
    asked, settings = parser.parse_args(), load_settings()
    results = Results(asked.results)
    with tempfile.TemporaryDirectory() as scratch:
        runtime = Runtime.of(settings, asked.cache or asked.results / "cache", Path(scratch))
        for part in asked.only or parts:
            for tool, run, compute in parts[part](asked.data, runtime):
                print(f"{tool}: {run}", file=sys.stderr)
                results.ensure(tool, run, compute)
    print(report(results))


if __name__ == "__main__":
    main()
