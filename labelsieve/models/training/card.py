"""What a fine-tuned model's outputs mean: its objective, and the card saved with its weights."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from torch import Tensor
from torch.nn import functional

from labelsieve.arrays import Floats
from labelsieve.errors import InputError
from labelsieve.labels.scale import Scale
from labelsieve.schemas.examples import Examples

if TYPE_CHECKING:
    from labelsieve.schemas.methods import TrainingOptions

_FILE = "head.json"
VERSION = 2


class Classification:
    """Cross-entropy over one logit for each class."""

    loss_unit = 1.0
    output_rate = 10
    """The output layer's learning rate, as a multiple of the encoder's. At the same rate, logits
    take thousands of steps to grow apart, and stay too unsure."""

    def __init__(self, classes: int) -> None:
        self.outputs = classes

    def targets(self, labels: Floats) -> Floats:
        return labels

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """`targets` are class numbers, or a row of probabilities for each."""
        targets = targets.long() if targets.ndim == 1 else targets
        return functional.cross_entropy(outputs, targets, reduction="none")

    def predictions(self, outputs: Tensor) -> Floats:
        return outputs.softmax(dim=1).numpy()


class Regression:
    """Squared error of one standardised score."""

    outputs = 1
    output_rate = 1

    def __init__(self, scale: Scale) -> None:
        self._scale = scale
        self.loss_unit = scale.deviation**2
        """Turns a loss into label units."""

    def targets(self, labels: Floats) -> Floats:
        return self._scale.standardise(labels)

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return (outputs[:, 0] - targets) ** 2

    def predictions(self, outputs: Tensor) -> Floats:
        return self._scale.restore(outputs.numpy())


@dataclass(frozen=True)
class Card:
    encoder: str
    head: str
    max_tokens: int
    classes: tuple[str, ...]
    scale: Scale | None
    version: int = VERSION
    """In version 1, `hconv` was another head, and trained the top third of any encoder."""

    @property
    def objective(self) -> Classification | Regression:
        return Regression(self.scale) if self.scale else Classification(len(self.classes))

    @classmethod
    def of(cls, encoder: str, examples: Examples, options: "TrainingOptions") -> Self:
        scale = examples.kind.scale(examples.labels)
        return cls(encoder, options.head, options.max_tokens, examples.classes, scale)

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / _FILE).exists():
            raise InputError(
                "not_fine_tuned",
                "That model holds no fine-tuned encoder. Use one from a two-step, noise-layer, "
                "confidence-layer or baseline job.",
            )
        saved = json.loads((folder / _FILE).read_bytes())
        scale = saved["scale"] and Scale(**saved["scale"])
        return cls(**{"version": 1} | saved | {"classes": tuple(saved["classes"]), "scale": scale})

    def write(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(asdict(self), indent=2), encoding="utf-8")
