"""The model that every arm trains: a head on frozen features, or a fine-tuned encoder."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import starmap

import numpy as np
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

from labelsieve.arrays import Floats, Ints
from labelsieve.evaluation.verdict.experiment import Experiment
from labelsieve.evaluation.verdict.training_tasks import (
    RemoteTrainer,
    TrainingTask,
    train_and_predict,
)
from labelsieve.methods.auto.probe import Probe
from labelsieve.models.language import default_model
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.methods import MethodOptions, TrainingOptions

_PENALTY = 1.0
"""It suits clean labels, and is the same in every arm, so that only the labels differ."""

Advance = Callable[[float], None]
Training = tuple[Floats, Ints, int]
Learner = Callable[[Floats, Ints, int, Advance], Floats]
"""Takes a label or NaN per row of the pool, the rows to predict, and a seed. Gives their labels."""


def frozen(experiment: Experiment, method: MethodOptions, runtime: Runtime) -> Learner:
    """Ridge regression on the features that `auto` uses."""
    pool, used = experiment.pool, np.flatnonzero(experiment.used)
    texts = [pool.texts[row] for row in used.tolist()]
    encoder = method.model or default_model(texts)

    @lru_cache(maxsize=1)
    def probe_for(seed: int) -> Probe:
        return Probe(texts, replace(runtime, seed=seed), encoder)

    def fit(labels: Floats, test: Ints, seed: int, _: Advance) -> Floats:
        # A seed picks the held-out rows where those rotate, and otherwise the features' landmarks.
        probe = probe_for(seed if len(experiment.splits) == 1 else runtime.seed)
        rows = np.flatnonzero(~np.isnan(labels[used]))
        own, test_features = labels[used[rows]], probe.features(np.searchsorted(used, test))
        ridge = Ridge(_PENALTY, copy_X=False)
        with threadpool_limits(runtime.threads):
            ridge.fit(probe.features(rows), pool.kind.targets(own))
            fitted = ridge.predict(test_features).reshape(len(test_features), -1)
        return pool.kind.from_targets(fitted, own)

    return fit


def fine_tuned(experiment: Experiment, method: MethodOptions, runtime: Runtime) -> Learner:
    make_task = _task_maker(experiment, method)
    return lambda labels, test, seed, advance: train_and_predict(
        make_task(labels, test, seed), runtime, advance
    )


def fine_tuned_remotely(
    experiment: Experiment,
    method: MethodOptions,
    wanted: Iterable[Training],
    train_remotely: RemoteTrainer,
) -> Learner:
    """Has all that is `wanted` trained at once, and answers from the results."""
    distinct = {(labels.tobytes(), seed): (labels, test, seed) for labels, test, seed in wanted}
    answers = train_remotely(list(starmap(_task_maker(experiment, method), distinct.values())))
    known = dict(zip(distinct, answers, strict=True))
    return lambda labels, test, seed, advance: known[labels.tobytes(), seed]


def _task_maker(
    experiment: Experiment, method: MethodOptions
) -> Callable[[Floats, Ints, int], TrainingTask]:
    """A job that fine-tunes passes on its options."""
    pool = experiment.pool
    options = TrainingOptions(**method.model_dump(include=set(TrainingOptions.model_fields)))
    encoder = method.model or default_model(pool.texts)

    def make_task(labels: Floats, test: Ints, seed: int) -> TrainingTask:
        rows = np.flatnonzero(~np.isnan(labels))
        return TrainingTask(
            encoder=encoder,
            options=options,
            seed=seed,
            task=pool.task,
            classes=pool.classes,
            texts=[pool.texts[row] for row in rows.tolist()],
            labels=labels[rows].tolist(),
            test=[pool.texts[row] for row in test],
        )

    return make_task
