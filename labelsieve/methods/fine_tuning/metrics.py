"""How well predictions fit labels."""

import numpy as np
from scipy.stats import rankdata

from labelsieve.arrays import Floats
from labelsieve.labels import LabelKind
from labelsieve.labels.scale import Scale


def pearson(first: Floats, second: Floats) -> Floats:
    """Pearson's r along the last axis. It is NaN where either side's values are all equal."""
    defined = (np.ptp(first, axis=-1) > 0) & (np.ptp(second, axis=-1) > 0)
    first = first - first.mean(axis=-1, keepdims=True)
    second = second - second.mean(axis=-1, keepdims=True)
    spread = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    return np.asarray((first * second).sum(axis=-1) / np.where(defined, spread, np.nan))


def measure(
    kind: LabelKind, predictions: Floats, labels: Floats, scale: Scale | None = None
) -> dict[str, float]:
    """`loss`, and the figures that go with the kind's measure. `scale` tames wild scores."""
    return _MEASURES[kind.measure](predictions, scale.tame(labels) if scale else labels)


def _accuracy(predictions: Floats, labels: Floats) -> dict[str, float]:
    of_label = predictions[np.arange(len(labels)), labels.astype(np.int64)]
    return {
        "loss": float(-np.log(np.maximum(of_label, 1e-12)).mean()),
        "accuracy": float((predictions.argmax(axis=1) == labels).mean()),
    }


def _correlation(predictions: Floats, labels: Floats) -> dict[str, float]:
    """Leaves out the figures that are undefined."""
    scores = predictions[:, 0]
    values = {
        "loss": float(((scores - labels) ** 2).mean()),
        "pearson": float(pearson(scores, labels)),
        "spearman": float(pearson(rankdata(scores), rankdata(labels))),
    }
    return {name: value for name, value in values.items() if np.isfinite(value)}


_MEASURES = {"accuracy": _accuracy, "pearson": _correlation}


def merit(values: dict[str, float]) -> tuple[float, float]:
    """What the best epoch has most of. The loss decides where r is undefined or accuracies tie."""
    return values.get("pearson", values.get("accuracy", -1.0)), -values["loss"]
