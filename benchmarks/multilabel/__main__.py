"""Runs what is missing from the results, then prints the tables as Markdown."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks import data
from benchmarks.data import Dataset
from benchmarks.detection import runs
from benchmarks.detection.measures import Answer, Measures, measure
from benchmarks.detection.runs import Results, Run, Variants
from benchmarks.detection.sets import sample
from benchmarks.multilabel import peer, sets
from labelsieve.methods import auto
from labelsieve.methods.interface import MethodInput
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.methods import AutoOptions
from labelsieve.settings import load_settings

_VERIFIED_DRAWS = 3


def _auto(dataset: Dataset, runtime: Runtime) -> Measures:
    found = auto.detect(MethodInput(dataset.examples), AutoOptions(effort="fast"), runtime)
    repaired = np.where(found.repairable, found.suggested, dataset.examples.labels)
    return measure(dataset, Answer(found.p_wrong, found.flagged, repaired))


def _on_samples(dataset: Dataset, runtime: Runtime) -> Variants:
    return {
        f"{rows} rows, draw {draw}": _auto(sample(dataset, rows, draw), runtime)
        for rows in runs.SAMPLE_ROWS
        for draw in range(runs.SAMPLE_DRAWS)
    }


def _with_verified_rows(dataset: Dataset, runtime: Runtime) -> Variants:
    return {
        f"draw {draw}": _auto(data.verify(dataset, runs.VERIFIED_ROWS, draw), runtime)
        for draw in range(_VERIFIED_DRAWS)
    }


def _cleanlab(dataset: Dataset, runtime: Runtime) -> Variants:
    answers = peer.answers(dataset.examples, runtime)
    return {setting: measure(dataset, answer) for setting, answer in answers.items()}


_TOOLS: dict[str, Callable[[Dataset, Runtime], Variants]] = {
    "cleanlab": _cleanlab,
    "auto": lambda dataset, runtime: {"auto": _auto(dataset, runtime)},
    "clean": lambda dataset, runtime: {"auto": _auto(sets.clean(dataset), runtime)},
    "samples": _on_samples,
    "verified": _with_verified_rows,
}


def _tables(results: Results) -> str:
    def figures(tool: str, names: Iterable[str], key: str) -> list[list[float]]:
        return [[each[key] for each in results.read(tool, Run(name)).values()] for name in names]

    def mean(
        tool: str, names: Iterable[str], key: str, pick: Callable[[list[float]], float] = fmean
    ) -> float:
        return fmean(map(pick, figures(tool, names, key)))

    first = [
        "| auto / cleanlab | Wrong | AP | F1 | Wrong after repair |",
        "|---|---|---|---|---|",
    ]
    for title, names in {**{name: [name] for name in sets.NAMES}, "**mean**": sets.NAMES}.items():
        cells = [
            f"{mean('auto', names, key):{form}} / {mean('cleanlab', names, key, best):{form}}"
            for key, form, best in (
                ("ap", ".3f", max),
                ("f1", ".3f", max),
                ("error_after", ".1%", min),
            )
        ]
        wrong = mean("auto", names, "error_before")
        first.append(f"| {title} | {wrong:.1%} | {' | '.join(cells)} |")
    second = [
        "| auto | Clean: flagged | Clean: changed | Worst sample: errors added "
        f"| {runs.VERIFIED_ROWS} verified: AP | F1 | Wrong after repair |",
        "|---|---|---|---|---|---|---|",
    ]
    for name in sets.NAMES:
        samples = results.read("samples", Run(name)).values()
        added = max(each["error_after"] - each["error_before"] for each in samples)
        cells = [f"{mean('clean', [name], key):.1%}" for key in ("flagged", "changed")]
        cells += [
            f"{added:+.1%}",
            *(f"{mean('verified', [name], key):.3f}" for key in ("ap", "f1")),
        ]
        cells.append(f"{mean('verified', [name], 'error_after'):.1%}")
        second.append(f"| {name} | {' | '.join(cells)} |")
    return "\n".join([*first, "", *second])


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.multilabel", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the sets")
    parser.add_argument("--results", type=Path, default=Path("build/multilabel"))
    parser.add_argument("--cache", type=Path, help="for embeddings; by default under --results")
    arguments = parser.parse_args()

    results = Results(arguments.results)
    with tempfile.TemporaryDirectory() as scratch:
        cache = arguments.cache or arguments.results / "embeddings"
        runtime = Runtime.of(load_settings(), cache, Path(scratch))
        for tool, run in _TOOLS.items():
            for name in sets.NAMES:
                print(f"{tool}: {name}", file=sys.stderr, flush=True)
                results.ensure(
                    tool, Run(name), partial(run, sets.load(arguments.data, name), runtime)
                )
    print(_tables(results))


main()
