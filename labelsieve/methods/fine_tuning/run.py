"""One run of fine-tuning: its epochs, its best model and its pseudo labels."""

from dataclasses import replace

import numpy as np

from labelsieve.arrays import Bools, Floats, Ints
from labelsieve.errors import InputError
from labelsieve.methods.fine_tuning.metrics import measure, merit
from labelsieve.methods.fine_tuning.pool import gather
from labelsieve.methods.fine_tuning.state import History, RunState, WorkMeter
from labelsieve.methods.interface import MethodInput
from labelsieve.models.language import default_model
from labelsieve.models.runtime import Runtime
from labelsieve.models.training.batches import Tokens
from labelsieve.models.training.card import Card
from labelsieve.models.training.checkpoint import copy_weights, restore_weights
from labelsieve.models.training.heads import NoiseLayer
from labelsieve.models.training.model import TextModel
from labelsieve.models.training.trainer import Trainer, TrainingSet
from labelsieve.schemas.examples import Examples, Texts, hide_held_out
from labelsieve.schemas.methods import TrainingOptions

_TRAINING_COST = 4
"""Training on a token takes about as long as predicting this many."""


class Run:
    """An epoch is `train`, then `update_pseudo_labels` if the method detects, then `end_epoch`.

    Making one does all that comes before the next epoch: it pre-fine-tunes, or resumes.
    """

    def __init__(
        self,
        inputs: MethodInput,
        options: TrainingOptions,
        runtime: Runtime,
        layer: NoiseLayer | None = None,
    ) -> None:
        self.examples, self.options, self.runtime = inputs.examples, options, runtime
        history = History.so_far(runtime)
        self.model = model = _starting_model(inputs, options, runtime, history.version)
        self.pool = pool = gather(inputs, options, runtime)
        self._kind = self.examples.kind
        self.state = RunState.blank(history, len(pool.texts), self._kind.outputs)
        self._metrics: dict[str, float] = {}

        self._tokens = self._tokenise([*pool.texts, *pool.copies, *pool.negatives])
        self._pool_tokens = self._tokens.take(np.arange(len(pool.texts)))
        self._validation_tokens = model.tokenise(pool.validation.texts) if pool.validation else None
        self._epoch_cost = _cost(self._training_set(pool.training, pool.labels).tokens)
        pretraining = _pretraining_set(inputs.pretraining, model) if inputs.pretraining else None
        self.progress = self._plan(pretraining)

        if pretraining and not self.epoch:
            self._pretrain(pretraining)
        self._trainer = Trainer(model, options, runtime.seed, layer)
        self._trainer.on_step = runtime.report.step
        if runtime.resume_from and self.epoch:
            self.state.restore(runtime.resume_from, self._trainer)

    @property
    def epoch(self) -> int:
        """How many epochs have been trained."""
        return self.state.history.epochs

    @property
    def pseudo_labels(self) -> Floats:
        """For each row of the pool, the mean over the epochs of the best model's prediction."""
        return self.state.prediction_sum / self.epoch

    def train(self, rows: Ints, labels: Floats) -> None:
        """Trains on these `rows` of the pool, validates, and keeps the model if it is the best."""
        self.state.history.epochs += 1
        chosen = self._training_set(rows, labels)
        with self.progress.work("training", len(chosen.tokens), self._epoch_cost) as advance:
            trained = self._trainer.train_epoch(self.epoch, chosen, advance)
        fit = measure(self._kind, trained.predictions, chosen.targets, self.model.card.scale)
        self._metrics = {f"training_{name}": value for name, value in fit.items() if name != "loss"}
        self._metrics |= {"loss": trained.loss} | self._validate()

    def update_pseudo_labels(self) -> None:
        if self.state.history.best_epoch == self.epoch:
            self.state.best_predictions = self.predict_pool()
        else:
            self.progress.skip(self._pool_tokens.lengths.sum())
        self.state.prediction_sum += self.state.best_predictions

    def end_epoch(self, flagged: Bools | None = None) -> None:
        """Reports the epoch and writes a checkpoint. After the last, the model is the best one."""
        if flagged is not None:
            self.state.flagged = flagged
            flagged = flagged[: len(self.examples)]
        self.runtime.report.epoch(self.epoch, self._metrics, flagged)
        if self.epoch == self.options.epochs and self.state.best_weights:
            restore_weights(self._trainer, self.state.best_weights)
            self.state.best_weights = {}
        self.state.save(self._trainer, self.runtime)

    def predict_pool(self) -> Floats:
        return self._predict(self._pool_tokens)

    def random(self, purpose: int) -> np.random.Generator:
        """Depends on the epoch and not on earlier draws, so a resumed run draws the same."""
        return np.random.default_rng([self.runtime.seed, self.epoch, purpose])

    def _validate(self) -> dict[str, float]:
        history, validation = self.state.history, self.pool.validation
        if validation is None or self._validation_tokens is None:
            history.best_epoch = self.epoch
            return {}
        predictions = self._predict(self._validation_tokens)
        metrics = measure(self._kind, predictions, validation.labels, self.model.card.scale)
        competing = self.options.early_stopping and history.best_epoch
        if not competing or merit(metrics) >= merit(history.best_metrics):
            history.best_epoch, history.best_metrics = self.epoch, metrics
            counts = np.bincount(predictions.argmax(axis=1), minlength=len(validation.classes))
            history.predicted_shares = (counts / len(validation)).tolist()
            if self.options.early_stopping:
                self.state.best_weights = copy_weights(self._trainer)
        return {"validation_loss" if name == "loss" else name: metrics[name] for name in metrics}

    def _training_set(self, rows: Ints, labels: Floats) -> TrainingSet:
        """A copy is trained on as often as its source row is, and with that row's label."""
        pool = self.pool
        times = np.bincount(rows, minlength=len(pool.texts))
        copies = np.repeat(np.arange(len(pool.copies)), times[pool.sources])
        negatives = np.arange(len(pool.negatives))
        made = len(pool.texts) + np.concatenate([copies, len(pool.copies) + negatives])
        sources = np.concatenate([rows, pool.sources[copies]])
        return TrainingSet(
            self._tokens.take(np.concatenate([rows, made])),
            np.concatenate([labels[sources], np.full(len(negatives), pool.negative_class)]),
            confidence=np.concatenate([pool.confidence[sources], np.ones(len(negatives))]),
        )

    def _pretrain(self, rows: TrainingSet) -> None:
        runtime, history = self.runtime, self.state.history
        options = self.options.model_copy(update={"epochs": self.options.pretrain_epochs})
        trainer = Trainer(self.model, options, runtime.seed)
        trainer.on_step = lambda step, values: runtime.report.step(
            step, {"pretraining_loss": values["loss"]}
        )
        if runtime.resume_from:
            self.state.restore(runtime.resume_from, trainer)
        while history.pretraining_epochs < options.epochs:
            history.pretraining_epochs += 1
            with self.progress.work("training", len(rows.tokens), _cost(rows.tokens)) as advance:
                trainer.train_epoch(history.pretraining_epochs, rows, advance)
            self.state.save(trainer, runtime)

    def _plan(self, pretraining: TrainingSet | None) -> WorkMeter:
        before = _cost(pretraining.tokens) if pretraining else 0
        validating = self._validation_tokens.lengths.sum() if self._validation_tokens else 0
        predicting = self._pool_tokens.lengths.sum()
        each, last = (predicting, 0) if self.options.detects else (0, predicting)
        epoch = self._epoch_cost + validating + each
        return WorkMeter(
            self.runtime.report,
            done=self.state.history.pretraining_epochs * before + self.epoch * epoch,
            total=self.options.pretrain_epochs * before + self.options.epochs * epoch + last,
        )

    def _predict(self, tokens: Tokens) -> Floats:
        with self.progress.work("prediction", len(tokens), tokens.lengths.sum()) as advance:
            return self.model.predict(tokens, advance)

    def _tokenise(self, texts: Texts) -> Tokens:
        report, limit = self.runtime.report, self.model.max_tokens
        tokens = self.model.tokenise(texts, lambda done: report.progress("tokenising", done, 1))
        cut = int((tokens.lengths[: len(self.examples)] == limit).sum())
        if cut > len(self.examples) / 20:
            report.warn(
                "texts_cut",
                f"{cut:,} rows reach the limit of {limit} tokens, and only their start is read. "
                "Raise max_tokens to read more.",
            )
        return tokens


def _starting_model(
    inputs: MethodInput, options: TrainingOptions, runtime: Runtime, version: int
) -> TextModel:
    """An earlier job's head is kept where it is of the same kind and has the same outputs."""
    examples = hide_held_out(inputs.examples)
    if inputs.pretrained is None:
        encoder = options.model or default_model(examples.texts)
        card = replace(Card.of(encoder, examples, options), version=version)
        return TextModel.start(card, runtime)

    earlier = Card.read(inputs.pretrained)
    if options.model not in (None, earlier.encoder):
        raise InputError(
            "models_differ",
            f"The earlier job fine-tuned {earlier.encoder!r}, but this one names "
            f"{options.model!r}. Leave `model` out to go on from the earlier job.",
        )
    card = replace(Card.of(earlier.encoder, examples, options), version=version)
    if same_head := (earlier.head, earlier.classes) == (card.head, card.classes):
        card = replace(card, version=earlier.version)
    model = TextModel.start(card, runtime, inputs.pretrained)
    if same_head:
        model.load_head(inputs.pretrained)
    return model


def _pretraining_set(examples: Examples, model: TextModel) -> TrainingSet:
    """Scores are moved onto the model's scale, so the other dataset may use any unit."""
    examples = examples.take(examples.labelled.nonzero()[0])
    targets, scale = examples.labels, examples.kind.scale(examples.labels)
    if scale and model.card.scale:
        targets = model.card.scale.restore(scale.standardise(targets))
    return TrainingSet(model.tokenise(examples.texts), targets)


def _cost(tokens: Tokens) -> int:
    return _TRAINING_COST * int(tokens.lengths.sum())
