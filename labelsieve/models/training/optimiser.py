"""Which weights are trained, and how fast."""

from typing import TYPE_CHECKING

import torch
from torch import nn

from labelsieve.errors import InputError
from labelsieve.models.training.model import TextModel
from labelsieve.models.training.noise_layer import NoiseLayer

if TYPE_CHECKING:
    from labelsieve.schemas.methods import TrainingOptions


def freeze(model: TextModel, options: "TrainingOptions") -> None:
    """`hconv` trains only the top third of the layers: 4 of 12."""
    model.encoder.requires_grad_(model.card.head != "hconv")
    if model.card.head == "hconv":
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
    return options.learning_rate or (1e-4 if model.encoder.config.hidden_size <= 512 else 2e-5)


def make_optimiser(
    model: TextModel, layer: NoiseLayer | None, options: "TrainingOptions"
) -> torch.optim.AdamW:
    """Each group's `peak` is its learning rate at the end of the warm-up."""
    peak = learning_rate(model, options)
    output = model.head["output"].weight
    trained = [each for each in model.parameters() if each.requires_grad and each is not output]
    matrices = [weight for weight in trained if weight.ndim > 1]
    # At the encoder's rate, logits take thousands of steps to grow apart, and stay too unsure.
    output_peak = peak * 10 if model.card.classes else peak
    biases_and_norms = [weight for weight in trained if weight.ndim == 1]
    groups = [
        {"params": matrices, "peak": peak, "weight_decay": options.weight_decay},
        {"params": [output], "peak": output_peak, "weight_decay": options.weight_decay},
        {"params": biases_and_norms, "peak": peak},
    ]
    if layer:
        groups.append({"params": [layer.q], "peak": layer.learning_rate})
    return torch.optim.AdamW(groups, weight_decay=0.0, fused=True)


def rate_factor(position: float, warmup: float) -> float:
    """Rises from 0 to 1 over the warm-up and falls back to 0, as `position` goes from 0 to 1."""
    return position / warmup if position < warmup else (1 - position) / (1 - warmup)
