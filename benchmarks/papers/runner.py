"""Makes the runs that a results file lacks, and appends each as it ends."""

import json
import math
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, balanced_accuracy_score, roc_auc_score

from benchmarks.papers.experiments import Row
from benchmarks.papers.profiles import Profile
from benchmarks.papers.setups import Prepared, Setup, prepare
from labelsieve.arrays import Bools
from labelsieve.methods import load_method
from labelsieve.methods.fine_tuning.metrics import measure
from labelsieve.methods.interface import Detection
from labelsieve.methods.scoring import precision_and_recall
from labelsieve.models.runtime import Reporter, Runtime
from labelsieve.schemas.methods import TwoStepOptions

Result = dict[str, Any]


def read_results(file: Path) -> list[Result]:
    lines = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
    return [json.loads(line) for line in lines]


def runs_of(row: Row, results: Iterable[Result]) -> list[Result]:
    key = row.setup.key
    return [result for result in results if result["key"] == key]


class _Series(Reporter):
    def __init__(self, noisy: Bools) -> None:
        self.noisy = noisy
        self.epochs: list[dict[str, float]] = []

    def epoch(self, epoch: int, values: Mapping[str, float], flagged: Bools | None = None) -> None:
        point = dict(values)
        if flagged is not None and self.noisy.any():
            point["precision"], point["recall"] = precision_and_recall(flagged, self.noisy)
        self.epochs.append(_rounded(point))


@dataclass(frozen=True)
class Runner:
    profile: Profile
    data: Path
    results: Path
    runtime: Runtime
    """Its `cache_dir` keeps the pre-fine-tuned models, which many runs start from."""

    def complete(self, name: str, rows: Iterable[Row]) -> None:
        """Within a tier, every row gets its first seed before any gets its second."""
        done = {(result["key"], result["seed"]) for result in read_results(self.results)}
        runs = [
            (row, seed)
            for row in rows
            for seed in self.profile.seeds[: self.profile.runs_by_tier[row.tier]]
        ]
        for row, seed in sorted(runs, key=lambda run: (run[0].tier, run[1])):
            if (row.setup.key, seed) in done:
                continue
            result = {"experiment": name, "row": row.name, "key": row.setup.key, "seed": seed}
            result |= self._measure(row.setup, seed)
            with self.results.open("a", encoding="utf-8") as file:
                file.write(json.dumps(result, ensure_ascii=False) + "\n")
            done.add((row.setup.key, seed))
            print(f"{name}, {row.name}, seed {seed}: {result['test']}", file=sys.stderr)

    def _measure(self, setup: Setup, seed: int) -> Result:
        with TemporaryDirectory(dir=self.runtime.scratch_dir) as folder:
            prepared, found, series = self._train(setup, seed, Path(folder))
            method = load_method(setup.options.name)
            predictions = method.predict(Path(folder), prepared.test.texts, self.runtime)
        labels = prepared.test.labels
        test = measure(prepared.test.kind, predictions, labels)
        if "accuracy" in test:
            predicted = predictions.argmax(axis=1)
            test["balanced_accuracy"] = balanced_accuracy_score(labels, predicted)
            test["roc_auc"] = roc_auc_score(labels == 0, predictions[:, 0])
            logits = np.log(predictions[:, 0]) - np.log(predictions[:, 1])
            test["roc_auc_of_logits"] = roc_auc_score(labels == 0, logits)
            test["largest_logit"] = np.abs(logits).max()
            test["predicted_positive"] = float(np.mean(predicted == 0))
            test["true_positive"] = float(np.mean(labels == 0))
        if prepared.noisy.any() and found.p_wrong.any():
            test["average_precision"] = average_precision_score(prepared.noisy, found.p_wrong)
        return {
            "test": _rounded(test),
            "epochs": series.epochs,
            "best_epoch": found.details["best_epoch"],
            "device": found.details["device"],
        }

    def _train(self, setup: Setup, seed: int, folder: Path) -> tuple[Prepared, Detection, _Series]:
        """Leaves the trained model in `folder`."""
        prepared = prepare(setup, self.profile, self.data, seed)
        problem = prepared.problem
        if setup.pretrained:
            problem = replace(problem, pretrained=self._pretrained(setup.pretrained))
        series = _Series(prepared.noisy)
        runtime = replace(self.runtime, seed=seed, report=series)
        # The papers say what each run starts from, so none gets a start of labelsieve's own.
        options = setup.options
        if isinstance(options, TwoStepOptions):
            options = options.model_copy(update={"warm_start": False})
        found = load_method(options.name).detect(problem, options, runtime)
        assert found.save
        found.save(folder)
        return prepared, found, series

    def _pretrained(self, setup: Setup) -> Path:
        folder = self.runtime.cache_dir / setup.key
        if not folder.exists():
            draft = folder.with_suffix(".draft")
            self._train(setup, self.profile.seeds[0], draft)
            draft.rename(folder)
        return folder


def _rounded(values: Mapping[str, float]) -> dict[str, float]:
    return {name: round(float(value), 4) for name, value in values.items() if math.isfinite(value)}
