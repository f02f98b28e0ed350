"""The model that every arm trains: a head on frozen features, or a fine-tuned encoder."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

from labelsieve.methods.auto.beliefs import one_hot
from labelsieve.methods.auto.probe import Probe
from labelsieve.methods.verdict.layout import Layout
from labelsieve.models.language import default_model
from labelsieve.models.runtime import Runtime
from labelsieve.models.scale import Scale
from labelsieve.schemas.examples import Examples, Floats, Ints
from labelsieve.schemas.methods import MethodOptions, TrainingOptions

_PENALTY = 1.0
"""It suits clean labels, and is the same in every arm, so that only the labels differ."""

Advance = Callable[[float], None]
Learner = Callable[[Floats, Ints, int, Advance], Floats]
"""Takes a label or NaN per row of the pool, the rows to predict, and a seed. Gives their labels."""


def frozen(layout: Layout, method: MethodOptions, runtime: Runtime) -> Learner:
    """Ridge regression on the features that `auto` uses."""
    pool, used = layout.pool, np.flatnonzero(layout.used)
    texts = [pool.texts[row] for row in used.tolist()]
    encoder = method.model or default_model(texts)

    @lru_cache(maxsize=1)
    def probe_for(seed: int) -> Probe:
        return Probe(texts, replace(runtime, seed=seed), encoder)

    def learn(labels: Floats, test: Ints, seed: int, _: Advance) -> Floats:
        # A seed picks the held-out rows where those rotate, and otherwise the features' landmarks.
        probe = probe_for(seed if len(layout.splits) == 1 else runtime.seed)
        rows = np.flatnonzero(~np.isnan(labels[used]))
        own, unseen = labels[used[rows]], probe.features(np.searchsorted(used, test))
        ridge = Ridge(_PENALTY, copy_X=False)
        with threadpool_limits(runtime.threads):
            if pool.task == "class":
                ridge.fit(probe.features(rows), one_hot(own, len(pool.classes)))
                return _best(pool, ridge.predict(unseen))
            scale = Scale.of(own)
            ridge.fit(probe.features(rows), scale.standardise(own))
            return scale.restore(ridge.predict(unseen).astype(float))

    return learn


def fine_tuned(layout: Layout, method: MethodOptions, runtime: Runtime) -> Learner:
    """Plain fine-tuning for a fixed number of epochs, with the job's options where it has any."""
    from labelsieve.models.training.model import Card, TextModel
    from labelsieve.models.training.trainer import Trainer, TrainingSet

    pool = layout.pool
    options = method if isinstance(method, TrainingOptions) else TrainingOptions()
    encoder = method.model or default_model(pool.texts)

    def learn(labels: Floats, test: Ints, seed: int, advance: Advance) -> Floats:
        rows = np.flatnonzero(~np.isnan(labels))
        examples = replace(pool, labels=labels).take(rows)
        model = TextModel.start(Card.of(encoder, examples, options), replace(runtime, seed=seed))
        training = TrainingSet(model.tokenise(examples.texts), examples.labels)
        trainer = Trainer(model, options, seed)
        for epoch in range(options.epochs):

            def within(fraction: float, epoch: int = epoch) -> None:
                advance((epoch + fraction) / options.epochs)

            trainer.train_epoch(epoch + 1, training, within)
        tokens = model.tokenise([pool.texts[row] for row in test])
        return _best(pool, model.predict(tokens, lambda _: advance(1)))

    return learn


def _best(pool: Examples, predictions: Floats) -> Floats:
    return predictions.argmax(axis=1).astype(float) if pool.task == "class" else predictions[:, 0]
