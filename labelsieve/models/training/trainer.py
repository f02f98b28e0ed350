"""The one training loop. A method chooses each epoch's rows and targets, and this does the rest."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from labelsieve.arrays import Floats, Ints
from labelsieve.errors import InputError
from labelsieve.models.training.batches import Tokens, to_device, training_batches
from labelsieve.models.training.model import Advance, TextModel, ignore
from labelsieve.models.training.noise_layer import NoiseLayer
from labelsieve.models.training.optimiser import freeze, make_optimiser, rate_factor

if TYPE_CHECKING:
    from labelsieve.schemas.methods import TrainingOptions

_STEPS_PER_READ = 20
"""Reading a loss makes the processor wait for the GPU, so losses are read in blocks."""


@dataclass(frozen=True)
class TrainingSet:
    """One epoch's rows."""

    tokens: Tokens
    targets: Floats
    """Scores in label units, class numbers, or a row of probabilities for each."""
    weights: Floats | None = None
    """Multiplies each row's loss."""
    confidence: Floats | None = None
    """From 0 to 1, for a noise layer that asks."""


@dataclass(frozen=True)
class Trained:
    """How an epoch went."""

    loss: float
    predictions: Floats
    """For each row, as it was trained on: before its own step, and with dropout."""


class Trainer:
    """Trains for `options.epochs` epochs. An epoch depends only on `state`, its rows and `seed`."""

    def __init__(
        self,
        model: TextModel,
        options: "TrainingOptions",
        seed: int,
        layer: NoiseLayer | None = None,
    ) -> None:
        self.model, self.options, self.seed = model, options, seed
        self.layer = layer.to(model.device) if layer else None
        self.steps = 0
        self.on_step: Callable[[int, Mapping[str, float]], None] = lambda step, values: None
        freeze(model, options)
        model.dropout.p = options.dropout
        self.optimiser = make_optimiser(model, layer, options)
        self.weights: list[nn.Parameter] = [
            weight for group in self.optimiser.param_groups for weight in group["params"]
        ]
        self._scaler = torch.GradScaler(model.device.type, enabled=model.dtype == torch.float16)
        self._token_budget = options.batch_size * model.max_tokens
        self._position = 0.0

    def train_epoch(self, epoch: int, rows: TrainingSet, advance: Advance = ignore) -> Trained:
        """`epoch` counts from 1."""
        random = np.random.default_rng([self.seed, epoch])
        torch.manual_seed(random.integers(2**63))
        self.model.train()
        batches = training_batches(rows.tokens.lengths, self.options.batch_size, random)
        outputs, losses, unread = [], [], []
        for done, batch in enumerate(batches, 1):
            # The schedule follows the fraction done, since an epoch's size is not known ahead.
            self._position = (epoch - 1 + (done - 0.5) / len(batches)) / self.options.epochs
            for group in self.optimiser.param_groups:
                group["lr"] = group["peak"] * rate_factor(self._position, self.options.warmup)

            loss, output = self._gradients(rows, batch)
            self._scaler.unscale_(self.optimiser)
            nn.utils.clip_grad_norm_(self.weights, 1.0, foreach=True)
            self._scaler.step(self.optimiser)
            self._scaler.update()

            outputs.append(output)
            unread.append(loss)
            if len(unread) == _STEPS_PER_READ or done == len(batches):
                losses += self._read(unread)
                unread.clear()
            advance(done / len(batches))
        predictions = self.model.interpret(torch.cat(outputs))[np.argsort(np.concatenate(batches))]
        return Trained(float(np.average(losses, weights=list(map(len, batches)))), predictions)

    def _gradients(self, rows: TrainingSet, batch: Ints) -> tuple[Tensor, Tensor]:
        """Out of memory, it lowers the tokens taken at once. The pieces' gradients sum the same."""
        longest = int(rows.tokens.lengths[batch].max())
        while True:
            self.optimiser.zero_grad()
            size = int(np.clip(self._token_budget // longest, 1, len(batch)))
            pieces = np.split(batch, range(size, len(batch), size))
            try:
                results = [self._backward(rows, piece, len(batch)) for piece in pieces]
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
                self._token_budget = size // 2 * longest
            else:
                losses, outputs = zip(*results, strict=True)
                return torch.stack(losses).sum(), torch.cat(outputs)

    def _backward(self, rows: TrainingSet, piece: Ints, batch_size: int) -> tuple[Tensor, Tensor]:
        def tensor(values: Floats) -> Tensor:
            return to_device(values.astype(np.float32), self.model.device)

        def per_row(values: Floats | None) -> Tensor:
            return tensor(np.ones(len(piece)) if values is None else values[piece])

        outputs = self.model(rows.tokens.padded(piece, self.model.device))
        if scale := self.model.card.scale:
            losses = (outputs[:, 0] - tensor(scale.standardise(rows.targets[piece]))) ** 2
        else:
            targets = tensor(rows.targets[piece])
            targets = targets.long() if targets.ndim == 1 else targets
            losses = functional.cross_entropy(outputs, targets, reduction="none")
            if self.layer:
                noisy = self.layer(outputs, per_row(rows.confidence))
                plain = losses * self.layer.plain_loss * (1 - self._position)
                losses = functional.cross_entropy(noisy, targets, reduction="none") + plain
        loss = (losses * per_row(rows.weights)).sum() / batch_size
        torch.autograd.backward(self._scaler.scale(loss))
        return loss.detach(), outputs.detach()

    def _read(self, unread: list[Tensor]) -> list[float]:
        """Reports the losses, a squared error in label units or a cross-entropy."""
        unit = self.model.card.scale.deviation**2 if self.model.card.scale else 1.0
        losses = [loss * unit for loss in torch.stack(unread).tolist()]
        if not np.isfinite(losses).all():
            raise InputError(
                "training_diverged",
                f"The loss stopped being a number after step {self.steps}. Lower learning_rate.",
            )
        for loss in losses:
            self.steps += 1
            self.on_step(self.steps, {"loss": loss})
        return losses
