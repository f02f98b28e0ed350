"""Cleans real datasets through a running server, and scores the file that comes back."""

import argparse
import csv
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.data import Dataset, inject, load
from labelsieve import Client
from labelsieve.methods.scoring import precision_and_recall

RUNS: dict[str, tuple[str, int | None, float, dict[str, object]]] = {
    "auto-stsb": ("stsb", None, 0.2, {"name": "auto", "effort": "fast"}),
    "auto-noisyag": ("noisyag-med", None, 0.0, {"name": "auto", "effort": "fast"}),
    "two-step-stsb": ("stsb", None, 0.2, {"name": "two-step"}),
    "two-step-small": ("stsb", 1250, 0.4, {"name": "two-step"}),
    "two-step-small-cold": ("stsb", 1250, 0.4, {"name": "two-step", "warm_start": False}),
}
"""A set, how many of its first rows, the share of labels to replace, and the method."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.end_to_end", description=__doc__)
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--data", type=Path, required=True, help="the datasets' folder")
    parser.add_argument("--only", choices=RUNS, action="append", help="may be repeated")
    asked = parser.parse_args()
    for run in asked.only or RUNS:
        name, count, rate, method = RUNS[run]
        whole = load(asked.data, name)
        first = np.arange(len(whole.gold))[:count]
        dataset = inject(Dataset(name, whole.examples.take(first), whole.gold[first]), rate)
        started = time.monotonic()
        with Client(asked.url) as client, tempfile.TemporaryDirectory() as folder:
            rows = _clean(client, dataset, method, Path(folder))
        print(f"{run}: {_score(dataset, rows)}, {time.monotonic() - started:.0f} s", flush=True)


def _clean(
    client: Client, dataset: Dataset, method: dict[str, object], folder: Path
) -> list[dict[str, str]]:
    """The upload holds the texts and the given labels, and the server guesses the rest."""
    examples, upload = dataset.examples, folder / "upload.csv"
    with upload.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text_a", "text_b", "label"] if examples.paired else ["text", "label"])
        for texts, label in zip(examples.texts, examples.labels, strict=True):
            writer.writerow([*texts, examples.label(label)])
    uploaded = client.upload(upload)
    job = client.wait(client.submit(uploaded.id, method=method, strategy="repair").id)
    cleaned = client.export(job.id, folder / "cleaned.csv")
    client.delete_dataset(uploaded.id)
    with cleaned.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _score(dataset: Dataset, rows: list[dict[str, str]]) -> str:
    classes, wrong = dataset.examples.classes, dataset.wrong
    repaired = np.array([classes.index(r["label"]) if classes else r["label"] for r in rows], float)
    flagged = np.array([row["sieve_flagged"] == "true" for row in rows])
    ap = average_precision_score(wrong, [float(row["sieve_p_wrong"]) for row in rows])
    precision, recall = precision_and_recall(flagged, wrong)
    line = (
        f"AP {ap:.3f}, precision {precision:.2f}, recall {recall:.2f}, "
        f"wrong labels {wrong.sum()} to {dataset.wrong_among(repaired).sum()}"
    )
    if classes:
        return line
    before, after = (
        np.sqrt(np.mean((labels - dataset.gold) ** 2))
        for labels in (dataset.examples.labels, repaired)
    )
    return f"{line}, RMSE {before:.3f} to {after:.3f}"


if __name__ == "__main__":
    main()
