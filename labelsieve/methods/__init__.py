"""The denoising methods. A new one is a module with `detect` and `predict`, and a line here."""

from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from labelsieve.arrays import Floats
from labelsieve.methods.interface import Detection, MethodInput
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Texts
from labelsieve.schemas.methods import MethodOptions

# Imported on use, because most of them load torch.
_MODULES = {
    "auto": "labelsieve.methods.auto",
    "two-step": "labelsieve.methods.two_step",
    "noise-layer": "labelsieve.methods.noise_layer",
    "confidence-layer": "labelsieve.methods.noise_layer",
    "baseline": "labelsieve.methods.baseline",
}


class Method(Protocol):
    def detect(
        self, inputs: MethodInput, options: MethodOptions, runtime: Runtime
    ) -> Detection: ...

    def predict(self, folder: Path, texts: Texts, runtime: Runtime) -> Floats:
        """Labels `texts` with a saved model: a probability per class, or one column of scores."""


def load_method(name: str) -> Method:
    return cast(Method, import_module(_MODULES[name]))
