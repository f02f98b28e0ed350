"""A trainer's state as one safetensors file, from which training goes on exactly as it would."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from labelsieve.models.training.trainer import Trainer

Weights = dict[str, Tensor]


def copy_weights(trainer: Trainer) -> Weights:
    """The weights that are being trained. The frozen ones can be had from the encoder's files."""
    return {
        str(at): weight.detach().to("cpu", copy=True) for at, weight in enumerate(trainer.weights)
    }


@torch.no_grad()
def restore_weights(trainer: Trainer, weights: Weights) -> None:
    for at, weight in enumerate(trainer.weights):
        weight.copy_(weights[str(at)])


def write_checkpoint(file: Path, trainer: Trainer, extra: Mapping[str, Weights], note: str) -> None:
    """`extra` and `note` are the caller's own state."""
    moments = {
        f"{at}.{name}": tensor
        for at, state in trainer.optimiser.state_dict()["state"].items()
        for name, tensor in state.items()
    }
    parts = {"weights": copy_weights(trainer), "moments": moments, **extra}
    tensors = {f"{part}/{name}": each for part in parts for name, each in parts[part].items()}
    save_file(tensors, file, metadata={"steps": str(trainer.steps), "note": note})


def read_note(file: Path) -> str:
    return _metadata(file)["note"]


def read_checkpoint(file: Path, trainer: Trainer) -> dict[str, Weights]:
    """Puts `trainer` back as it was, and returns `extra`."""
    parts: dict[str, Weights] = {}
    for key, tensor in load_file(file).items():
        part, name = key.split("/")
        parts.setdefault(part, {})[name] = tensor.clone()  # The file may be replaced or removed.
    restore_weights(trainer, parts.pop("weights"))
    state: dict[int, Weights] = {}
    for key, tensor in parts.pop("moments").items():
        at, name = key.split(".")
        state.setdefault(int(at), {})[name] = tensor
    trainer.optimiser.load_state_dict(trainer.optimiser.state_dict() | {"state": state})
    trainer.steps = int(_metadata(file)["steps"])
    return parts


def _metadata(file: Path) -> dict[str, str]:
    with safe_open(file, "pt") as opened:
        return dict(opened.metadata())
