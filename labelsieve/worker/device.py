"""Finds this worker's device without loading torch into the process that asks."""

import subprocess
import sys
from typing import Literal

from labelsieve.errors import UnavailableError
from labelsieve.models.hardware import may_have_gpu
from labelsieve.settings import Settings

_PROBE = "import sys, torch; sys.exit(not torch.cuda.is_available())"


def find_device(settings: Settings) -> Literal["cpu", "cuda"]:
    if settings.device != "cpu" and may_have_gpu():
        probe = subprocess.run([sys.executable, "-P", "-c", _PROBE], capture_output=True)
        if probe.returncode == 0:
            return "cuda"
    if settings.device == "cuda":
        raise UnavailableError(
            "no_gpu",
            "LABELSIEVE_DEVICE is cuda, but torch finds no GPU. Check the driver and that torch "
            "is a CUDA build, or set LABELSIEVE_DEVICE=auto.",
        )
    return "cpu"
