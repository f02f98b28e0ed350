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
"""Has the lessons learnt elsewhere, and gives what `train_and_predict` would for each."""


def train_and_predict(
    lesson: TrainingTask, runtime: Runtime, advance: Callable[[float], None]
) -> Floats:
    """Plain fine-tuning for a fixed number of epochs. Gives a label for each text to test on."""
    from labelsieve.models.training.card import Card
    from labelsieve.models.training.model import TextModel
    from labelsieve.models.training.trainer import Trainer, TrainingSet

    options = lesson.options
    examples = Examples(lesson.task, lesson.texts, np.array(lesson.labels), lesson.classes)
    card = Card.of(lesson.encoder, examples, options)
    model = TextModel.start(card, replace(runtime, seed=lesson.seed))
    training = TrainingSet(model.tokenise(examples.texts), examples.labels)
    trainer = Trainer(model, options, lesson.seed)
    for epoch in range(options.epochs):

        def within(fraction: float, epoch: int = epoch) -> None:
            advance((epoch + fraction) / options.epochs)

        trainer.train_epoch(epoch + 1, training, within)
    return likeliest(lesson.task, model.predict(lesson.test, lambda _: advance(1)))


def likeliest(task: Task, predictions: Floats) -> Floats:
    return predictions.argmax(axis=1).astype(float) if task == "class" else predictions[:, 0]


learn = train_and_predict
