"""The share of a set's wrong labels that `repair` removes, with each kind of help."""

from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.data import Dataset
from benchmarks.detection import sets
from benchmarks.judge.replay import ReplayServer
from labelsieve.arrays import Floats
from labelsieve.methods.auto.context import Context
from labelsieve.methods.auto.features.corpus import Corpus
from labelsieve.methods.auto.findings import Findings
from labelsieve.methods.auto.fitted import FittedDetector
from labelsieve.methods.auto.noise import noise_model_for
from labelsieve.models.judge.judge import Judge
from labelsieve.models.judge.prompt import Prompt
from labelsieve.models.judge.server import JudgeServer
from labelsieve.models.language import default_model
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.methods import AutoOptions

SETS = ("trec-weak", "noisyag-med", "yoruba", "vader-tweets-1rater", "rte-crowd")
BUDGETS = (0.1, 0.2, 0.5, 1.0)
FIFTH = 0.2
SPOILT_SHARE = 0.4
COLUMN_ROWS = 300

Figures = dict[str, float]


class Trial:
    """Fits the unaided model once, since no judge changes it, and then tries judges on it."""

    def __init__(self, dataset: Dataset, runtime: Runtime) -> None:
        self.dataset, examples = dataset, dataset.examples
        corpus = Corpus(examples.texts, default_model(examples.texts), runtime)
        self._context = Context(examples, corpus, AutoOptions(), runtime, kernel=True)
        self._model = noise_model_for(examples)(self._context)

    def unaided(self) -> Findings:
        return FittedDetector(copy(self._model)).check(self._context.batches())

    def judged(self, opinions: Floats, share: float) -> tuple[Findings, bool]:
        """Also says whether the judge was used."""
        examples, detector = self.dataset.examples, FittedDetector(copy(self._model))
        labels = dict(zip(examples.texts, map(examples.label, opinions), strict=True))
        with ReplayServer(labels) as server:
            budget = round(share * len(examples))
            judge = Judge(JudgeServer(server.url, "replay"), Prompt(examples), budget)
            used = bool(detector.consult(judge).used)
        return detector.check(self._context.batches()), used

    def with_columns(self) -> Findings:
        detector = FittedDetector(copy(self._model))
        detector.consult(None)
        return detector.check(self._context.batches())

    def wrong_after(self, findings: Findings) -> float:
        labels = np.where(findings.repairable, findings.suggested, self.dataset.examples.labels)
        return float(self.dataset.wrong_among(labels).mean())

    def removed(self, findings: Findings) -> float:
        return 1 - self.wrong_after(findings) / float(self.dataset.wrong.mean())


def by_budget(folder: Path, name: str, runtime: Runtime) -> Figures:
    dataset, opinions = _with_opinions(folder, name)
    trial = Trial(dataset, runtime)
    unaided = trial.unaided()
    figures = {"wrong": float(dataset.wrong.mean()), "auto 0": trial.removed(unaided), "top 0": 0.0}
    figures["judge wrong"] = float(dataset.wrong_among(opinions).mean())
    for share in BUDGETS:
        findings = trial.judged(opinions, share)[0]
        figures[f"auto {share}"] = trial.removed(findings)
        figures[f"changed {share}"] = float(findings.repairable.mean())
        figures[f"top {share}"] = _taking_answers(dataset, opinions, unaided.p_wrong, share)
    for spoilt, share in ((SPOILT_SHARE, FIFTH), (SPOILT_SHARE, 1.0), (1.0, FIFTH)):
        findings, used = trial.judged(_spoil(opinions, spoilt), share)
        figures[f"spoilt {spoilt} {share}"] = trial.removed(findings)
        figures[f"used {spoilt} {share}"] = used
    return figures


def by_cleanlab(folder: Path, name: str, runtime: Runtime) -> Figures:
    """Its best setting at each budget, which only the true labels can pick. With no budget that is
    its own repair, and otherwise the answers are taken on the rows that it ranks first."""
    from benchmarks.detection import peer

    dataset, opinions = _with_opinions(folder, name)
    answers = peer.answers(dataset.examples, runtime).values()
    figures = {"0": max(_removed(dataset, answer.repaired) for answer in answers)}
    for share in BUDGETS:
        figures[str(share)] = max(
            _taking_answers(dataset, opinions, answer.p_wrong, share, start)
            for answer in answers
            for start in (None, answer.repaired)
        )
    return figures


def on_true_labels(folder: Path, name: str, runtime: Runtime) -> Figures:
    """The share of rows that are made wrong in a file that had no wrong label."""
    dataset, opinions = _with_opinions(folder, name)
    clean = replace(dataset, examples=replace(dataset.examples, labels=dataset.gold))
    trial = Trial(clean, runtime)
    return {"wrong": trial.wrong_after(trial.judged(opinions, FIFTH)[0])}


def from_a_column(folder: Path, name: str, runtime: Runtime) -> Figures:
    """The whole set, with opinions on its first rows. The files are shuffled."""
    dataset, recorded = sets.load(folder, name), _with_opinions(folder, name)[1]
    column = np.full((len(dataset.gold), 1), np.nan)
    column[:COLUMN_ROWS, 0] = recorded[:COLUMN_ROWS]
    examples = replace(dataset.examples, opinions=column, opinion_names=("opinion",))
    trial = Trial(replace(dataset, examples=examples), runtime)
    return {"unaided": trial.removed(trial.unaided()), "auto": trial.removed(trial.with_columns())}


def _with_opinions(folder: Path, name: str) -> tuple[Dataset, Floats]:
    """The first rows of a set, for which a language model's answers are recorded."""
    dataset, parent = sets.load(folder, name), folder
    if not (parent / name).exists():
        parent = folder.parent / "more-data"
    cells = data.read_columns(parent / name / "opinions.csv")["opinion"]
    rows = np.arange(len(cells))
    first = replace(dataset, examples=dataset.examples.take(rows), gold=dataset.gold[rows])
    return first, np.array([dataset.examples.kind.number(cell) for cell in cells], float)


def _spoil(opinions: Floats, share: float) -> Floats:
    random = np.random.default_rng(0)
    drawn = random.choice(np.unique(opinions), len(opinions))
    return np.where(random.random(len(opinions)) < share, drawn, opinions)


def _taking_answers(
    dataset: Dataset, opinions: Floats, doubt: Floats, share: float, start: Floats | None = None
) -> float:
    labels = np.array(dataset.examples.labels if start is None else start, float)
    top = np.argsort(-doubt, kind="stable")[: round(share * len(labels))]
    labels[top] = opinions[top]
    return _removed(dataset, labels)


def _removed(dataset: Dataset, labels: Floats) -> float:
    return float(1 - dataset.wrong_among(labels).mean() / dataset.wrong.mean())
