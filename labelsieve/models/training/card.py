"""What a fine-tuned model's outputs mean, as it is saved beside the weights."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from labelsieve.errors import InputError
from labelsieve.labels.scale import Scale
from labelsieve.schemas.examples import Examples

if TYPE_CHECKING:
    from labelsieve.schemas.methods import TrainingOptions

_FILE = "head.json"


@dataclass(frozen=True)
class Card:
    """Scores have a `scale`, and classes have none."""

    encoder: str
    head: str
    max_tokens: int
    classes: tuple[str, ...]
    scale: Scale | None

    @classmethod
    def of(cls, encoder: str, examples: Examples, options: "TrainingOptions") -> Self:
        scale = Scale.of(examples.labels) if examples.task == "score" else None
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
        return cls(**saved | {"classes": tuple(saved["classes"]), "scale": scale})

    def write(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(asdict(self), indent=2), encoding="utf-8")
