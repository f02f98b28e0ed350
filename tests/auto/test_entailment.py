"""The cross-encoder, on pairs whose class lies in the order of their words alone."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from labelsieve.errors import UnavailableError
from labelsieve.methods.auto.evidence import entailment
from labelsieve.models import cross_encoder
from labelsieve.schemas.examples import Examples
from tests.auto.helpers import detect, relabel

PEOPLE = ("doctor", "pilot", "baker", "judge", "nurse", "farmer", "singer", "driver", "poet")
DEEDS = ("thanked", "paid", "followed", "called", "pushed")
WRONG = (5, 40, 77)


@pytest.fixture(scope="module")
def examples():
    random, texts, labels = np.random.default_rng(0), [], []
    for first, second in list(permutations(PEOPLE, 2))[:55] * 2:
        deed, swapped = DEEDS[(len(texts) + len(texts) // 55) % 5], random.integers(2)
        agent, patient = (second, first) if swapped else (first, second)
        premise = f"On Monday the {second} was {deed} by the {first} in town."
        if random.integers(2):
            premise = f"It was the {second} whom the {first} had {deed} in town on Monday."
        texts.append((premise, f"A {agent} {deed} a {patient}."))
        labels.append(float(swapped))
    right = Examples("class", texts, np.array(labels), ("follows", "does not follow"))
    return relabel(right, {row: 1 - labels[row] for row in WRONG})


def test_it_finds_what_the_frozen_encoder_cannot_and_says_its_cost(runtime, examples):
    assert detect(examples, runtime, cross_encoder=False).skill != "good"
    assert "cross_encoder_used" not in runtime.report.warnings

    found = detect(examples, runtime)
    assert set(WRONG) <= set(np.argsort(-found.p_wrong)[:6].tolist())
    assert found.flagged[found.p_wrong.argmax()]
    assert found.reasons[found.p_wrong.argmax()].startswith("Read together, the two texts fit")
    assert " s for 110 rows" in runtime.report.warnings["cross_encoder_used"]


def test_a_large_file_has_to_ask_for_it(runtime, examples, monkeypatch):
    monkeypatch.setattr(entailment, "_TUNED", replace(entailment._TUNED, max_rows=100))
    assert detect(examples, runtime).skill != "good"
    assert "`cross_encoder`" in runtime.report.warnings["cross_encoder_skipped"]


def test_a_missing_model_fails_only_a_job_that_asked_for_it(runtime, examples, monkeypatch):
    def offline(name, _):
        raise UnavailableError("model_unavailable", f"The model {name!r} could not be downloaded.")

    monkeypatch.setattr(cross_encoder, "fetch_model", offline)
    uncached = replace(examples, texts=[(first, f"{second} ") for first, second in examples.texts])
    detect(uncached, runtime)
    assert "could not be downloaded" in runtime.report.warnings["cross_encoder_unavailable"]
    with pytest.raises(UnavailableError):
        detect(uncached, runtime, cross_encoder=True)
