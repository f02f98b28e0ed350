"""What a user of cleanlab would run: `python peer_script.py ENCODER IN.csv OUT.csv`.

It takes the quickest settings that cleanlab documents: one linear model with no tuning, and each
distinct text embedded once.
"""

import csv
import sys
from pathlib import Path
from typing import Any

import numpy as np
from cleanlab import filter, rank
from cleanlab.regression import rank as regression_rank
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_predict


def main(encoder: str, source: str, target: str) -> None:
    with Path(source).open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    *sides, labels = zip(*rows, strict=True)
    places = {text: place for place, text in enumerate({text for side in sides for text in side})}
    vectors = SentenceTransformer(encoder, device="cpu").encode(list(places))
    embedded = [vectors[[places[text] for text in side]] for side in sides]
    flagged, quality = (_classes if len(sides) == 1 else _scored_pairs)(labels, *embedded)
    with Path(target).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*header, "flagged", "quality"])
        writer.writerows([*row, *found] for row, *found in zip(rows, flagged, quality, strict=True))


def _classes(labels: tuple[str, ...], *sides: Any) -> tuple[Any, Any]:
    given = np.unique(labels, return_inverse=True)[1]
    model = LogisticRegression(max_iter=400)
    chances = cross_val_predict(model, sides[0], given, cv=5, method="predict_proba")
    flagged = filter.find_label_issues(given, chances, n_jobs=1)
    return flagged, rank.get_label_quality_scores(given, chances)


def _scored_pairs(labels: tuple[str, ...], *sides: Any) -> tuple[Any, Any]:
    given, (left, right) = np.array(labels, float), sides
    features = np.hstack([left * right, np.abs(left - right), (left * right).sum(1, keepdims=True)])
    predicted = cross_val_predict(Ridge(), features, given, cv=5)
    quality = regression_rank.get_label_quality_scores(given, predicted)
    return quality < 0.05 * np.median(quality), quality


if __name__ == "__main__":
    main(*sys.argv[1:])
