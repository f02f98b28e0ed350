from dataclasses import replace

import pytest

from labelsieve.methods import load_method
from labelsieve.methods.interface import MethodInput
from labelsieve.models.training.trainer import Trainer
from tests.training.toys import Recorder, options_for


@pytest.fixture(scope="session")
def encoder(tiny_model):
    return tiny_model


@pytest.fixture
def runtime(runtime, tmp_path):
    return replace(runtime, device="cpu", report=Recorder(tmp_path))


@pytest.fixture
def detect(encoder, runtime):
    """Runs a method on the tiny encoder. `problem` may be just the examples."""

    def detect(name, problem, runtime=runtime, **options):
        problem = problem if isinstance(problem, MethodInput) else MethodInput(problem, "discard")
        if name == "two-step":  # Most tests are about the algorithm, and watch its every epoch.
            options.setdefault("warm_start", False)
        options = options_for(name, **{"model": encoder} | options)
        return load_method(name).detect(problem, options, runtime)

    return detect


@pytest.fixture
def epochs(monkeypatch):
    """What each epoch was given to train on, as (text, target) pairs."""
    seen, train_epoch = [], Trainer.train_epoch

    def spy(trainer, epoch, rows, *rest):
        tokens, decode = rows.tokens, trainer.model.tokenizer.decode
        texts = [
            decode(tokens.ids[start + 1 : start + length - 1])
            for start, length in zip(tokens.starts, tokens.lengths, strict=True)
        ]
        seen.append(list(zip(texts, rows.targets.tolist(), strict=True)))
        return train_epoch(trainer, epoch, rows, *rest)

    monkeypatch.setattr(Trainer, "train_epoch", spy)
    return seen
