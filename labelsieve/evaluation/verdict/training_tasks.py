"""One fine-tuning of a verdict, with all that it needs, so that any worker can do it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from labelsieve.arrays import Floats
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.common import Schema, Task
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.methods import TrainingOptions


class TrainingTask(Schema):
    encoder: str
    options: TrainingOptions
    seed: int
    task: Task
    classes: tuple[str, ...]
    texts: list[tuple[str, ...]]
    labels: list[float]
    test: list[tuple[str, ...]]


RemoteTrainer = Callable[[list[TrainingTask]], list[Floats]]
"""Has other workers do the tasks, and gives what `train_and_predict` would for each."""


def train_and_predict(
    training: TrainingTask, runtime: Runtime, advance: Callable[[float], None]
) -> Floats:
    """Plain fine-tuning for a fixed number of epochs. Gives a label for each text to test on."""
    from labelsieve.models.training.card import Card
    from labelsieve.models.training.model import TextModel
    from labelsieve.models.training.trainer import Trainer, TrainingSet

    options = training.options
    examples = Examples(training.task, training.texts, np.array(training.labels), training.classes)
    card = Card.of(training.encoder, examples, options)
    model = TextModel.start(card, replace(runtime, seed=training.seed))
    rows = TrainingSet(model.tokenise(examples.texts), examples.labels)
    trainer = Trainer(model, options, training.seed)
    for epoch in range(options.epochs):

        def within(fraction: float, epoch: int = epoch) -> None:
            advance((epoch + fraction) / options.epochs)

        trainer.train_epoch(epoch + 1, rows, within)
    return examples.kind.best(model.predict(training.test, lambda _: advance(1)))
