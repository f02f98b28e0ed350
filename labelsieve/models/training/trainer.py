"""The one training loop. A method chooses each epoch's rows and targets, and this does the rest."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from labelsieve.arrays import Floats, Ints
from labelsieve.errors import InputError
from labelsieve.models.training.batches import Tokens, to_device, training_batches
from labelsieve.models.training.heads import NoiseLayer
from labelsieve.models.training.model import Advance, TextModel, ignore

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
class EpochResult:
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
        _freeze(model, options)
        model.dropout.p = options.dropout
        self.optimiser = _make_optimiser(model, layer, options)
        self.weights: list[nn.Parameter] = [
            weight for group in self.optimiser.param_groups for weight in group["params"]
        ]
        self._scaler = torch.GradScaler(model.device.type, enabled=model.dtype == torch.float16)
        self._token_budget = options.batch_size * model.max_tokens
        self._position = 0.0

    def train_epoch(self, epoch: int, rows: TrainingSet, advance: Advance = ignore) -> EpochResult:
        """`epoch` counts from 1."""
        random = np.random.default_rng([self.seed, epoch])
        torch.manual_seed(random.integers(2**63))
        self.model.train()
        batches = training_batches(rows.tokens.lengths, self.options.batch_size, random)
        outputs, losses, unread = [], [], []
        # In smaller blocks for a short epoch, whose curve would otherwise stay blank to its end.
        block = min(_STEPS_PER_READ, max(1, len(batches) // _STEPS_PER_READ))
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
            if len(unread) == block or done == len(batches):
                losses += self._read(unread)
                unread.clear()
            advance(done / len(batches))
        predictions = self.model.interpret(torch.cat(outputs))[np.argsort(np.concatenate(batches))]
        return EpochResult(float(np.average(losses, weights=list(map(len, batches)))), predictions)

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
        objective = self.model.objective
        targets = tensor(objective.targets(rows.targets[piece]))
        losses = objective.losses(outputs, targets)
        if self.layer:
            noisy = self.layer(outputs, per_row(rows.confidence))
            plain = losses * self.layer.plain_loss * (1 - self._position)
            losses = objective.losses(noisy, targets) + plain
        loss = (losses * per_row(rows.weights)).sum() / batch_size
        torch.autograd.backward(self._scaler.scale(loss))
        return loss.detach(), outputs.detach()

    def _read(self, unread: list[Tensor]) -> list[float]:
        """Reports the losses, a squared error in label units or a cross-entropy."""
        unit = self.model.objective.loss_unit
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


def _freeze(model: TextModel, options: "TrainingOptions") -> None:
    model.encoder.requires_grad_(not model.trains_top_third)
    if model.trains_top_third:
        layers = _layers(model)
        layers[len(layers) * 2 // 3 :].requires_grad_(True)
    elif options.freeze_word_embeddings:
        model.encoder.get_input_embeddings().requires_grad_(False)


def _layers(model: TextModel) -> nn.ModuleList:
    depth = model.encoder.config.num_hidden_layers
    for module in model.encoder.modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            return module
    raise InputError(
        "unsupported_model",
        f"The layers of {model.card.encoder!r} cannot be frozen one by one, which the hconv head "
        "needs. Use the cls head.",
    )


def learning_rate(model: TextModel, options: "TrainingOptions") -> float:
    return options.learning_rate or (1e-4 if model.narrow else 2e-5)


def _make_optimiser(
    model: TextModel, layer: NoiseLayer | None, options: "TrainingOptions"
) -> torch.optim.AdamW:
    """Each group's `peak` is its learning rate at the end of the warm-up."""
    peak = learning_rate(model, options)
    output = model.head["output"].weight
    trained = [each for each in model.parameters() if each.requires_grad and each is not output]
    matrices = [weight for weight in trained if weight.ndim > 1]
    output_peak = peak * model.objective.output_rate
    biases_and_norms = [weight for weight in trained if weight.ndim == 1]
    groups = [
        {"params": matrices, "peak": peak, "weight_decay": options.weight_decay},
        {"params": [output], "peak": output_peak, "weight_decay": options.weight_decay},
        {"params": biases_and_norms, "peak": peak},
    ]
    if layer:
        groups.append({"params": [layer.q], "peak": layer.learning_rate})
    optimiser = torch.optim.AdamW(groups, weight_decay=0.0, fused=True)
    # AdamW would take this memory in its first step, where running out cannot be retried. Taken
    # now, it is the batch that runs out, and that can be split.
    for group in optimiser.param_groups:
        for weight in group["params"]:
            optimiser.state[weight] = {
                "step": weight.new_zeros(()),
                "exp_avg": torch.zeros_like(weight),
                "exp_avg_sq": torch.zeros_like(weight),
            }
    return optimiser


def rate_factor(position: float, warmup: float) -> float:
    """Rises from 0 to 1 over the warm-up and falls back to 0, as `position` goes from 0 to 1."""
    return position / warmup if position < warmup else (1 - position) / (1 - warmup)
