"""What this machine offers. Nothing here loads torch unless there is a sign of a GPU."""

import gc
import math
import os
import re
import shutil
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from labelsieve.errors import UnavailableError

if TYPE_CHECKING:
    from labelsieve.settings import Settings

_CGROUP = Path("/sys/fs/cgroup")
_GPU_DEVICES = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")  # NVIDIA, WSL and AMD.
# Only torch's own GPU allocator has an error class. The others say it in words.
_NO_MEMORY = re.compile(r"out of memory|_ALLOC_FAILED|can't allocate memory|not enough memory")


class DeviceRequest(Protocol):
    """Whatever asks for a device by name, as a `Runtime` does."""

    @property
    def device(self) -> Literal["auto", "cpu", "cuda"]: ...


def job_threads(settings: "Settings") -> int:
    return settings.threads or available_threads()


def available_threads() -> int:
    """The cores this process may use. A container sees all of its host's, whatever its quota."""
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    quota = _cpu_quota()
    return cores if quota is None else max(1, min(cores, math.floor(quota)))


def _cpu_quota() -> float | None:
    """In cores, from version 2 of cgroups or else version 1, which write no limit as max and -1."""
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = " ".join((_CGROUP / file).read_text() for file in files).split()
        except (OSError, ValueError):
            continue
        return int(quota) / int(period) if quota.isdigit() else None
    return None


def resolve_device(request: DeviceRequest) -> Literal["cpu", "cuda"]:
    return choose_device(request.device, _has_gpu)


def choose_device(wanted: str, has_gpu: Callable[[], bool]) -> Literal["cpu", "cuda"]:
    if wanted == "cpu":
        return "cpu"
    if has_gpu():
        return "cuda"
    if wanted == "cuda":
        raise UnavailableError(
            "no_gpu",
            "LABELSIEVE_DEVICE is cuda, but torch finds no GPU that it can use. Check the driver, "
            "and that torch is a CUDA build for this card, or set LABELSIEVE_DEVICE=auto.",
        )
    return "cpu"


def may_have_gpu() -> bool:
    """Whether a GPU's driver is there. It is quick, but only torch can tell if the GPU works."""
    return any(Path(device).exists() for device in _GPU_DEVICES) or bool(shutil.which("nvidia-smi"))


def _has_gpu() -> bool:
    return may_have_gpu() and gpu_works()


@cache
def gpu_works() -> bool:
    """torch calls a card available even when it is too old for any of this build's kernels."""
    import torch

    try:
        return torch.cuda.is_available() and (torch.ones(2, device="cuda") * 2).sum().item() == 4
    except RuntimeError:
        return False


def is_out_of_memory(error: BaseException) -> bool:
    """On the GPU or off it."""
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return True
    return isinstance(error, RuntimeError) and _NO_MEMORY.search(str(error)) is not None


def release_gpu_memory() -> None:
    """torch keeps what it has freed, which other processes then cannot use."""
    if torch := sys.modules.get("torch"):
        gc.collect()
        torch.cuda.empty_cache()


def has_native_bf16() -> bool:
    """Whether the processor multiplies bfloat16 itself. Emulated, it is slower than float32."""
    try:
        flags = Path("/proc/cpuinfo").read_text().split()
    except OSError:
        return False
    return "amx_bf16" in flags or "avx512_bf16" in flags
