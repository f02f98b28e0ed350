"""Prints the tables of docs/crowds.md: python -m benchmarks.crowds --shared ../shared"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.crowds.sets import SETS, CrowdSet
from labelsieve.arrays import Floats
from labelsieve.methods import auto
from labelsieve.methods.interface import MethodInput
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.methods import AutoOptions
from labelsieve.settings import Settings


def measure(crowd: CrowdSet, runtime: Runtime, *, with_peers: bool) -> dict[str, str]:
    """Accuracy for classes, and the root of the mean squared error for scores."""
    examples, gold = crowd.examples, crowd.gold
    found = auto.detect(MethodInput(examples), AutoOptions(effort="fast"), runtime).crowd
    assert found is not None

    def best(answers: list[Floats]) -> str:
        if examples.classes:
            return f"{max(np.mean(each == gold) for each in answers):.3f}"
        return f"{min(np.sqrt(np.mean((each - gold) ** 2)) for each in answers):.3f}"

    right = np.abs(found.consensus - gold) <= examples.kind.tolerance(examples.labels)
    row = {"Majority" if examples.classes else "Median": best([examples.labels])}
    if not examples.classes and (votes := examples.ratings):
        row["Mean"] = best([np.bincount(votes.items, votes.labels) / np.bincount(votes.items)])
    elif with_peers:
        from benchmarks.crowds import peers  # They are slow to import.

        row |= {name: best(each) for name, each in peers.answers(examples, runtime).items()}
    row["labelsieve"] = best([found.consensus])
    row["Confidence, right"] = f"{found.confidence.mean():.2f}, {right.mean():.2f}"
    if crowd.spammers is not None:
        random = [each.rater for each in found.raters if each.standing == "random"]
        named = crowd.spammers[[examples.rater_names.index(name) for name in random]]
        row["Spammers found, others accused"] = (
            f"{named.sum()} of {crowd.spammers.sum():,}, {(~named).sum()}"
        )
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, required=True)
    parser.add_argument("--cache", type=Path, help="keeps the embeddings between runs")
    parser.add_argument("--only", default="", help="the sets whose name matches this pattern")
    parser.add_argument("--peers", action="store_true", help="also run crowd-kit and cleanlab")
    arguments = parser.parse_args()
    tables: dict[str, dict[str, dict[str, str]]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        runtime = Runtime.of(Settings(), arguments.cache or Path(scratch), Path(scratch))
        for name, load in SETS.items():
            if re.search(arguments.only, name):
                crowd = load(arguments.shared)
                row = measure(crowd, runtime, with_peers=arguments.peers)
                tables.setdefault(crowd.examples.task, {})[name] = row
                print(name, *row.values(), sep=" | ", file=sys.stderr)
    for rows in tables.values():
        columns = list({name: None for row in rows.values() for name in row})
        print(f"\n| Set | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
        for name, row in rows.items():
            print(f"| {name} | {' | '.join(row.get(column, '') for column in columns)} |")


if __name__ == "__main__":
    main()
