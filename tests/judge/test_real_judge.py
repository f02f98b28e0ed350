"""The judge against a real server: `transformers serve`, which runs a small chat model."""

import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
import pytest

from labelsieve.methods import auto
from labelsieve.methods.interface import MethodInput
from labelsieve.models.judge.judge import Judge
from labelsieve.models.judge.prompt import Prompt
from labelsieve.models.judge.server import JudgeServer
from labelsieve.schemas.methods import AutoOptions
from tests.auto.helpers import Heard, detect, flip, topics
from tests.support.deployment import eventually
from tests.support.servers import HOST, free_port

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def url(tmp_path, model_dir):
    port, log = free_port(), tmp_path / "serve.log"
    options = f"--host {HOST} --port {port} --device cpu --dtype float32"
    command = [Path(sys.executable).with_name("transformers"), "serve", MODEL, *options.split()]
    env = os.environ | {"HF_HUB_CACHE": str(model_dir.with_name("chat-models"))}
    with log.open("wb") as output:
        server = subprocess.Popen(command, env=env, stdout=output, stderr=output)

    def answers():
        assert server.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"http://{HOST}:{port}/health", trust_env=False).is_success

    try:
        eventually(answers, 600)
        yield f"http://{HOST}:{port}/v1"
    finally:
        server.kill()
        server.wait()


def test_a_model_too_small_for_the_task_is_heard_and_does_no_harm(url, runtime):
    """This server ignores `response_format`, and the model hardly ever writes the JSON unforced."""
    examples, runtime = flip(topics(), {3, 60, 120}), replace(runtime, report=Heard())
    judge = Judge(JudgeServer(url, MODEL, concurrency=2, timeout_seconds=600), Prompt(examples), 2)
    found = auto.detect(MethodInput(examples, judge=judge), AutoOptions(effort="fast"), runtime)
    usage = found.opinions.usage
    assert (usage.calls, usage.failed, len(found.opinions.of_example)) == (2, 0, 2)
    assert usage.prompt_tokens > 200
    assert usage.completion_tokens > 2
    assert {"judge_abstained", "judge_ignored"} & set(runtime.report.warnings)
    assert np.array_equal(found.repairable, detect(examples, runtime).repairable)
