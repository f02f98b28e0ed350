"""Shows that a change to the code leaves the results as they were.

Run it before the change to record them, and again after it to compare. It goes through the public
functions alone, so one copy of this file serves any two commits. Quantised embeddings differ
between processors, so record and compare on one machine.
"""

import argparse
import csv
import hashlib
import json
import math
import os
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import labelsieve

Rows = list[dict[str, Any]]
TOLERANCE = 1e-6
_TIMINGS = {"seconds", "rows_per_second"}


def _verify(rows: Rows) -> None:
    for number, row in enumerate(rows):
        row["verified"] = row["gold"] if number % 10 == 0 else ""


def _empty_and_repeat(rows: Rows) -> None:
    rows += [row | {"label": other["label"]} for row, other in zip(rows, rows[40:80], strict=False)]
    for row in rows[::25]:
        row["label"] = ""


def _predict_classes(rows: Rows) -> None:
    draw, classes = random.Random(0), sorted({row["label"] for row in rows})
    for row in rows:
        odds = [draw.random() + 2 * (name == row["gold"]) for name in classes]
        row |= {f"p_{name}": each / sum(odds) for name, each in zip(classes, odds, strict=True)}


def _predict_scores(rows: Rows) -> None:
    draw = random.Random(0)
    for row in rows:
        row["p_score"] = draw.gauss(float(row["gold"]), 0.7)


@dataclass(frozen=True)
class Sample:
    folder: str
    rows: int = 500
    options: dict[str, Any] = field(default_factory=dict)
    edit: Callable[[Rows], None] = lambda _: None


def _trained(name: str) -> dict[str, Any]:
    return {"method": {"name": name, "epochs": 1}}


_VERIFIED = {"verified": "verified"}
SAMPLES = {
    "classes": Sample("data/trec-weak", 2100),
    "many classes": Sample("data/banking77", 900),
    "classes, copies and gaps": Sample("data/yoruba", edit=_empty_and_repeat),
    "classes, verified": Sample("data/trec-weak", options=_VERIFIED, edit=_verify),
    "classes, predictions": Sample("data/trec-weak", edit=_predict_classes),
    "classes of pairs, raters": Sample("more-data/rte-crowd", options={"rater": "rater"}),
    "mined pairs": Sample("data/opusparcus-en"),
    "mined pairs, verified": Sample("data/opusparcus-en", options=_VERIFIED, edit=_verify),
    "mined pairs, confidence and groups": Sample(
        "data/parabank-scored", options={"confidence": "confidence", "group": "group"}
    ),
    "scores, copies and gaps": Sample("data/vader-amazon-1rater", edit=_empty_and_repeat),
    "scores, raters": Sample("more-data/politeness-1rater", options={"rater": "rater"}),
    "scores, verified": Sample("data/vader-tweets-1rater", options=_VERIFIED, edit=_verify),
    "scores, predictions": Sample("data/vader-tweets-1rater", edit=_predict_scores),
    "scores of pairs": Sample("data/stsb", options={"strategy": "smooth"}),
    "thorough": Sample("data/trec-weak", 90, {"method": {"effort": "thorough"}}),
    "two-step": Sample("data/stsb", 150, _trained("two-step")),
    "noise-layer": Sample("data/trec-weak", 150, _trained("noise-layer")),
    "confidence-layer": Sample(
        "data/parabank-scored", 100, _trained("confidence-layer") | {"confidence": "confidence"}
    ),
    "baseline": Sample("data/vader-tweets-1rater", 100, _trained("baseline")),
}


def run(sample: Sample, shared: Path, scratch: Path) -> dict[str, Any]:
    with (shared / sample.folder / "train.csv").open(encoding="utf-8", newline="") as lines:
        rows = random.Random(0).sample(list(csv.DictReader(lines)), sample.rows)
    sample.edit(rows)
    with (scratch / "rows.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    predictions = [column for column in rows[0] if column.startswith("p_")]
    options: dict[str, Any] = {**sample.options, "predictions": predictions or None}
    result = labelsieve.clean(scratch / "rows.csv", label="label", progress=False, **options)
    findings = sorted(result.findings(), key=lambda finding: finding.row)
    return {
        "findings": [finding.model_dump(exclude={"texts"}) for finding in findings],
        "summary": result.summary.model_dump(),
        "warnings": [warning.model_dump() for warning in result.warnings],
        "export": hashlib.sha256(result.save(scratch / "cleaned.csv").read_bytes()).hexdigest(),
    }


def differences(before: Any, after: Any, where: str = "") -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted((before.keys() | after.keys()) - _TIMINGS):
            yield from differences(before.get(key), after.get(key), f"{where}.{key}")
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from differences(pair[0], pair[1], f"{where}[{index}]")
    elif isinstance(before, float) and isinstance(after, float):
        if not math.isclose(before, after, rel_tol=0, abs_tol=TOLERANCE):
            yield f"{where}: {before} became {after}"
    elif before != after:
        yield f"{where}: {before!r} became {after!r}"


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.regression", description=__doc__)
    parser.add_argument("--shared", type=Path, required=True, help="holds data/ and more-data/")
    parser.add_argument("--results", type=Path, default=Path("build/regression"))
    parser.add_argument("--only", default="", help="the samples whose name contains this")
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    changed = 0
    for name in filter(lambda name: arguments.only in name, SAMPLES):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ.setdefault("LABELSIEVE_MODEL_DIR", str(arguments.results / "models"))
            os.environ["LABELSIEVE_DATA_DIR"] = scratch
            found = run(SAMPLES[name], arguments.shared, Path(scratch))
        file = arguments.results / f"{name}.json"
        if not file.exists():
            file.write_text(json.dumps(found))
            print(f"{name}: recorded", flush=True)
        elif lines := list(differences(json.loads(file.read_bytes()), found)):
            changed += 1
            print(f"{name}: {len(lines)} differences", *lines[:5], sep="\n  ", flush=True)
        else:
            print(f"{name}: unchanged", flush=True)
    return int(changed > 0)


if __name__ == "__main__":
    sys.exit(main())
