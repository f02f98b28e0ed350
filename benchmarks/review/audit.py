"""Simulated audits: how often the intervals hold the truth, and how wide they are."""

import numpy as np
from scipy.stats import binom, binomtest

from benchmarks.data import Dataset
from benchmarks.detection.measures import Measures
from labelsieve.evaluation.audit.estimation import Answers, estimate
from labelsieve.evaluation.audit.sampling import Frame, Sample, draw
from labelsieve.methods.interface import Detection
from labelsieve.methods.scoring import precision_and_recall

AUDITS = 200
SIZE = 100


def sample(dataset: Dataset, found: Detection, seed: int) -> Sample:
    classes = dataset.examples.kind.strata(dataset.examples.labels)
    return draw(Frame(found.p_wrong, found.flagged, classes), SIZE, seed)


def simulate(dataset: Dataset, found: Detection, audits: int = AUDITS) -> Measures:
    wrong = dataset.wrong
    precision, recall = precision_and_recall(found.flagged, wrong)
    truths = {"noise": float(wrong.mean()), "precision": precision, "recall": recall}
    estimates = []
    for seed in range(audits):
        drawn = sample(dataset, found, seed)
        answers = Answers(drawn.stratum, wrong[drawn.positions].astype(float), np.zeros(SIZE, bool))
        estimates.append(estimate(drawn.strata, answers))
    measures = {
        "truth": truths["noise"],
        "unaided": float(found.p_wrong.mean()),
        "plain_width": _plain_width(truths["noise"], len(wrong)),
    }
    for name, truth in truths.items():
        if intervals := [own for each in estimates if (own := getattr(each, name))]:
            _, low, high = np.transpose(intervals)
            measures[f"{name}_held"] = float(((low <= truth) & (truth <= high)).mean())
            measures[f"{name}_width"] = float((high - low).mean())
    return measures


def _plain_width(truth: float, rows: int) -> float:
    """The expected width of Wilson's interval from a plain sample, drawn without replacement."""
    counts = range(SIZE + 1)
    widths = [np.ptp(binomtest(count, SIZE).proportion_ci(method="wilson")) for count in counts]
    return float(binom.pmf(counts, SIZE, truth) @ widths * np.sqrt((rows - SIZE) / (rows - 1)))
