"""The command that checks a GPU, with the CPU in the GPU's place."""

import subprocess
import sys
from dataclasses import asdict

import torch

from benchmarks import gpu
from labelsieve.models.training import model
from labelsieve.schemas.methods import TrainingOptions
from tests.support.needs import ROOT

# All that labelsieve depends on and transformers does not.
ABSENT = "alembic celery fastapi onnx onnxruntime pyarrow pydantic scipy sklearn sqlalchemy"


def test_it_needs_only_torch_transformers_and_numpy():
    script = f"""
import runpy, sys
sys.modules.update(dict.fromkeys({ABSENT.split()}))
runpy.run_module("benchmarks.gpu", run_name="__main__")
"""
    arguments = ["--device=cpu", "--layers=1", "--heads=1", "--rows=48", "--threads=1"]
    printed = subprocess.check_output(
        [sys.executable, "-c", script, *arguments], cwd=ROOT, text=True
    )
    assert "torch.float32 differs from the CPU by at most 0.0000 before it and 0.0000" in printed
    assert "times the paper's loop" in printed


def test_its_options_are_the_defaults():
    assert asdict(gpu.Options()).items() <= TrainingOptions().model_dump().items()


def test_it_notices_a_device_that_learns_nothing(encoder, monkeypatch):
    monkeypatch.setattr(model, "compute_dtype", lambda _: torch.float32)
    made, make = [], gpu._trainer

    def trainer(*arguments):
        made.append(make(*arguments))
        if len(made) > 1:
            made[-1].optimiser.step = lambda: None
        return made[-1]

    monkeypatch.setattr(gpu, "_trainer", trainer)
    assert not gpu._check(encoder, torch.device("cpu"), *gpu._rows(48))
