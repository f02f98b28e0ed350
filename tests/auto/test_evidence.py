"""Adds a source of evidence as CONTRIBUTING.md says to, with the code that it shows."""

import re

import numpy as np
import pytest

from labelsieve.methods.auto.evidence import SOURCES
from labelsieve.schemas.examples import Examples
from tests.auto.helpers import detect, flagged, relabel
from tests.support.needs import ROOT


@pytest.fixture
def register():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.DOTALL)
    module = {}
    exec(code, module)
    yield lambda: SOURCES.append(module["TextLength"])
    SOURCES.remove(module["TextLength"])


@pytest.mark.parametrize(("task", "classes"), [("class", ("0", "1")), ("score", ())])
def test_a_new_source_finds_what_the_others_cannot(runtime, register, task, classes):
    random = np.random.default_rng(0)
    truth = random.integers(2, size=120)
    texts = [(f"Row {row} is" + " long" * 9 * label,) for row, label in enumerate(truth)]
    # These take the encoder's place, and say nothing.
    guesses = random.dirichlet([1, 1], 120)[:, : len(classes) or 1]
    examples = Examples(task, texts, truth.astype(float), classes, predictions=guesses)
    examples = relabel(examples, {row: 1 - truth[row] for row in (7, 50, 99)})
    assert not detect(examples, runtime).details["learnable"]

    register()
    found = detect(examples, runtime)
    assert flagged(found) == {7, 50, 99}
    assert found.reasons[7].startswith("It is about as long as the rows labelled")
