"""Runs the checks and prints the tables as Markdown."""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.checks import cost, peer, sets
from benchmarks.checks.measures import Marks, Shares
from benchmarks.detection import sets as public_sets
from labelsieve.checks.results import CheckResult
from labelsieve.methods import auto
from labelsieve.methods.interface import MethodInput
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.methods import AutoOptions
from labelsieve.settings import load_settings

Table = Iterator[Sequence[str]]

_MAX_OTHER_COPIES, _MAX_OTHER_ODD = 0.03, 0.01
_CLEAN_ROWS = 4000


def main() -> None:
    tables = {"planted": _planted, "clean": _clean, "cost": _cost, "scale": _scale}
    parser = argparse.ArgumentParser("python -m benchmarks.checks", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the sets")
    parser.add_argument("--cache", type=Path, default=Path("build/checks"), help="for embeddings")
    parser.add_argument("--table", choices=tables, action="append", help="by default, all")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        runtime = Runtime.of(load_settings(), arguments.cache, Path(scratch))
        for name in arguments.table or tables:
            for number, cells in enumerate(tables[name](arguments.data, runtime)):
                print(f"| {' | '.join(cells)} |", flush=True)
                if number == 0:
                    print("|---" * len(cells) + "|")
            print()


def _check(examples: Examples, runtime: Runtime) -> CheckResult:
    checks = auto.detect(MethodInput(examples), AutoOptions(effort="fast"), runtime).checks
    assert checks
    return checks


def _planted(folder: Path, runtime: Runtime) -> Table:
    yield "Set", "Tool", "Copies; others", "Outliers; junk; others", "Split class"
    for name in (sets.GIVEN, *sets.DONORS):
        planted = sets.load(folder, name)
        result = _check(planted.examples, runtime)
        ours = Shares.of(Marks.of(result, len(planted.faults)), planted.faults)
        listed = [set(each.classes) for each in result.overlaps]
        twins = "first" if listed[:1] == [set(planted.twins)] else "missed"
        yield name, "labelsieve", *ours.cells(), twins if planted.twins else ""
        tried = [Shares.of(each, planted.faults) for each in peer.marks(planted.examples, runtime)]
        yield "", "Datalab", *tried[0].cells(), ""
        yield "", "Datalab, tuned", *_tuned(tried).cells(), ""


def _tuned(tried: list[Shares]) -> Shares:
    """The thresholds that find most on this very set, within the limits on other rows."""
    copies = max(tried, key=lambda each: (each.other_copies <= _MAX_OTHER_COPIES) * each.copies)
    odd = max(
        tried, key=lambda each: (each.other_odd <= _MAX_OTHER_ODD) * (each.outliers + each.junk)
    )
    return replace(odd, copies=copies.copies, other_copies=copies.other_copies)


def _clean(folder: Path, runtime: Runtime) -> Table:
    yield "Set", "Exact copies", "Near copies", "Outliers", "Junk", "Overlaps"
    for name in sets.CLEAN:
        examples = public_sets.sample(public_sets.load(folder, name), _CLEAN_ROWS, 0).examples
        result = _check(examples, runtime)
        marks = Marks.of(result, len(examples))
        exact = sum(each.kind == "duplicate" and each.score == 1 for each in result.issues)
        counts = exact, marks.duplicate.sum() - exact, marks.outlier.sum(), marks.junk.sum()
        yield name, *(f"{each / len(examples):.1%}" for each in counts), str(len(result.overlaps))


def _cost(folder: Path, runtime: Runtime) -> Table:
    yield "Set", "Checks", "All of `auto`", "Share"
    checks, job = cost.in_a_first_job(sets.load(folder, sets.GIVEN).examples, runtime)
    yield sets.GIVEN, f"{checks:.1f} s", f"{job:.1f} s", f"{checks / job:.0%}"


def _scale(folder: Path, runtime: Runtime) -> Table:
    yield "Rows", "Checks", "Nearest ten found"
    large = sets.mixture(folder, 100_000)
    for rows in (1000, 3000, 10_000, 30_000, 100_000):
        seconds, found = cost.alone(large.take(np.arange(rows)), runtime)
        yield f"{rows:,}", f"{seconds:.2f} s", f"{found:.0%}"


main()
