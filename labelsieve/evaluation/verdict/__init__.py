"""The verdict: trains one model on raw and on cleaned rows, and compares them on other rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from labelsieve.arrays import Floats, Ints
from labelsieve.evaluation.verdict import wording
from labelsieve.evaluation.verdict.arms import ARM_OF_STRATEGY, cleaned_arms, thinned
from labelsieve.evaluation.verdict.bootstrap import Measurement, resample
from labelsieve.evaluation.verdict.experiment import Experiment, plan_experiment
from labelsieve.evaluation.verdict.inputs import VerdictInput
from labelsieve.evaluation.verdict.learners import (
    Advance,
    Learner,
    Training,
    fine_tuned,
    fine_tuned_remotely,
    frozen,
)
from labelsieve.evaluation.verdict.training_tasks import RemoteTrainer
from labelsieve.models.runtime import Reporter, Runtime
from labelsieve.schemas.verdicts import (
    Answer,
    Arm,
    ArmName,
    Comparison,
    Difference,
    VerdictRequest,
)

_STAGE = "comparing"
_SMALLEST_GAIN = 0.002
"""With enough test rows any difference is certain. One below this is still none to act on."""


@dataclass(frozen=True)
class _Round:
    """One seed's training of every arm."""

    labels: dict[ArmName, Floats]
    test: Ints
    seed: int


def compare(
    inputs: VerdictInput,
    request: VerdictRequest,
    runtime: Runtime,
    train_remotely: RemoteTrainer | None = None,
) -> Comparison:
    """With `train_remotely`, arms that fine-tune are handed to it, not trained in turn."""
    # The inner runs' curves, warnings and checkpoints are not the verdict's.
    runtime = replace(runtime, report=_ProgressOnly(runtime.report), resume_from=None)
    experiment = plan_experiment(inputs, request, runtime)
    rounds: Iterable[_Round] = _rounds(inputs, experiment, runtime)
    if request.fine_tune and train_remotely:
        rounds = list(rounds)
        learner = fine_tuned_remotely(experiment, inputs.method, _trainings(rounds), train_remotely)
    else:
        learner = (fine_tuned if request.fine_tune else frozen)(experiment, inputs.method, runtime)
    predicted: dict[ArmName, list[Floats]] = defaultdict(list)
    counts: dict[ArmName, list[tuple[int, int]]] = defaultdict(list)
    runtime.report.progress(_STAGE, 0, 1)
    for done, round_ in enumerate(rounds):

        def advance(fraction: float, done: int = done) -> None:
            runtime.report.progress(_STAGE, done + fraction, experiment.seeds.size)

        for name, predictions in _train(round_, learner, advance).items():
            predicted[name].append(predictions)
            counts[name].append(_count(round_.labels[name], inputs.examples.labels))

    # Seeds that held out different rows make one row of predictions between them.
    tested = experiment.tested
    by_seed = {name: np.hstack(own).reshape(-1, len(tested)) for name, own in predicted.items()}
    kind = inputs.examples.kind
    measured = resample(by_seed, experiment.pool.labels[tested], experiment.family[tested], kind)
    found = Comparison(
        judged=ARM_OF_STRATEGY[inputs.strategy],
        measure=kind.measure,
        test_rows=len(tested),
        arms=[_arm(name, counts[name], measured) for name in measured],
    )
    return wording.explained(found, [*experiment.caveats, *wording.model_caveats(request)])


def _rounds(inputs: VerdictInput, experiment: Experiment, runtime: Runtime) -> Iterator[_Round]:
    """Each split's training rows are cleaned by themselves, so no test label has a say."""
    quiet = replace(runtime, report=Reporter())
    for split, seeds in zip(experiment.splits, experiment.seeds.tolist(), strict=True):
        rows, given = split.training, inputs.examples.labels[split.training]
        found = inputs.clean(rows, runtime if len(experiment.splits) == 1 else quiet)
        cleaned = cleaned_arms(given, found, inputs.decided.take(rows), inputs.strategy)
        for seed in seeds:
            arms: dict[ArmName, Floats] = {"raw": given, **cleaned}
            arms["thinned"] = thinned(given, cleaned["discarded"], seed)
            labels = {name: experiment.over_pool(rows, own) for name, own in arms.items()}
            yield _Round(labels, split.test, seed)


def _trainings(rounds: Iterable[_Round]) -> Iterator[Training]:
    for round_ in rounds:
        for labels in round_.labels.values():
            if not np.isnan(labels).all():
                yield labels, round_.test, round_.seed


def _train(round_: _Round, learner: Learner, advance: Advance) -> dict[ArmName, Floats]:
    """Arms with the same labels, as when nothing is flagged, are trained once."""
    trained: dict[bytes, Floats] = {}
    for done, labels in enumerate(round_.labels.values()):

        def within(fraction: float, done: int = done) -> None:
            advance((done + fraction) / len(round_.labels))

        within(0)
        if np.isnan(labels).all():  # With no row left there is no model, and no right answer.
            trained[labels.tobytes()] = np.full(len(round_.test), -1.0)
        elif labels.tobytes() not in trained:
            trained[labels.tobytes()] = learner(labels, round_.test, round_.seed, within)
    return {name: trained[labels.tobytes()] for name, labels in round_.labels.items()}


def _count(labels: Floats, given: Floats) -> tuple[int, int]:
    """The dataset's rows that an arm trains on, and those of them that it relabels."""
    own = labels[: len(given)]
    used = ~np.isnan(own)
    return int(used.sum()), int((used & (own != given)).sum())


def _arm(name: ArmName, counts: list[tuple[int, int]], measured: dict[ArmName, Measurement]) -> Arm:
    rows, relabelled = np.mean(counts, axis=0)
    value, low, high = measured[name].interval()
    return Arm(
        name=name,
        rows=round(rows),
        relabelled=round(relabelled),
        value=value,
        low=low,
        high=high,
        against_raw=None if name == "raw" else _difference(measured[name] - measured["raw"]),
    )


def _difference(gain: Measurement) -> Difference:
    value, low, high = gain.interval()
    answer: Answer = "no clear difference"
    if abs(value) >= _SMALLEST_GAIN and (low > 0 or high < 0):
        answer = "helped" if low > 0 else "hurt"
    return Difference(value=value, low=low, high=high, answer=answer)


class _ProgressOnly(Reporter):
    def __init__(self, outer: Reporter) -> None:
        self._outer = outer

    def progress(self, stage: str, done: float, total: float) -> None:
        self._outer.progress(stage, done, total)
