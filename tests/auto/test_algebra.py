"""The detector on several threads, and with the algebra of a GPU on torch's CPU device."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from labelsieve.methods import auto
from labelsieve.methods.auto import context, probe
from labelsieve.models import algebra
from labelsieve.models.algebra import torch_algebra
from labelsieve.models.algebra.numpy_algebra import NumpyAlgebra
from labelsieve.models.algebra.torch_algebra import TorchAlgebra
from tests.auto.helpers import detect, flagged, flip, pairs, relabel, stars, topics

PAIRS = pairs(range(0, 147, 3))
CASES = {
    "classes": flip(topics(), {3, 60, 120}),
    "scores": relabel(stars(), {2: 5, 60: 1}),
    "pairs": relabel(PAIRS, dict.fromkeys(range(3, 147, 3), 1) | {1: 1}),
}


@pytest.mark.parametrize("examples", CASES.values(), ids=CASES)
def test_torch_finds_and_saves_what_lapack_does(runtime, examples, monkeypatch):
    def run():
        found = detect(examples, runtime)
        found.save(runtime.scratch_dir)
        return found, auto.predict(runtime.scratch_dir, examples.texts, runtime)

    expected, expected_predictions = run()
    for module in (context, probe):
        monkeypatch.setattr(module, "algebra_for", lambda _: TorchAlgebra(2, "cpu"))
    found, predictions = run()
    assert flagged(found) == flagged(expected) != set()
    assert found.p_wrong == pytest.approx(expected.p_wrong, abs=0.02)
    assert predictions == pytest.approx(expected_predictions, abs=0.02)
    assert np.mean(found.neighbours == expected.neighbours) > 0.98
    assert not (found.neighbours == np.arange(len(examples))[:, None]).any()


def test_the_number_of_threads_changes_nothing(runtime, tmp_path):
    one, three = (
        detect(
            CASES["classes"], replace(runtime, threads=threads, cache_dir=tmp_path / str(threads))
        )
        for threads in (1, 3)
    )
    assert np.array_equal(one.p_wrong, three.p_wrong)


def test_torch_tries_again_one_piece_at_a_time_when_memory_runs_out():
    errors = [torch.OutOfMemoryError()]

    def work(piece):
        if piece == 2 and errors:
            raise errors.pop()
        return -piece

    assert TorchAlgebra(4, "cpu").each(work, iter(range(4))) == [0, -1, -2, -3]


def test_a_crowded_gpu_leaves_the_algebra_to_lapack(runtime, monkeypatch):
    monkeypatch.setattr(algebra, "resolve_device", lambda _: "cuda")
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (torch_algebra._ROOM_BYTES - 1, 2**34))
    assert isinstance(algebra.algebra_for(runtime), NumpyAlgebra)
