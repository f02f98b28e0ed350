"""Finds this worker's device without loading torch into the process that asks."""

import subprocess
import sys
from typing import Literal

from labelsieve.models.hardware import choose_device, may_have_gpu
from labelsieve.settings import Settings

_PROBE = "from labelsieve.models.hardware import gpu_works; raise SystemExit(not gpu_works())"


def find_device(settings: Settings) -> Literal["cpu", "cuda"]:
    return choose_device(settings.device, _has_gpu)


def _has_gpu() -> bool:
    command = [sys.executable, "-P", "-c", _PROBE]
    return may_have_gpu() and subprocess.run(command, capture_output=True).returncode == 0
