from dataclasses import replace

import numpy as np
import pytest

from benchmarks import data
from benchmarks.detection.measures import Answer, measure
from tests.auto.helpers import topics


def test_injection_changes_exactly_its_share_of_classes():
    clean = data.Dataset("topics", topics(), topics().labels)
    assert not clean.wrong.any()
    assert data.inject(clean, 0.2).wrong.sum() == 29


def test_measures_leave_out_verified_rows():
    examples = replace(
        topics().take(np.arange(5)),
        labels=np.array([0.0, 0, 1, 1, 1]),
        verified=np.array([np.nan] * 4 + [0]),
    )
    p_wrong = np.array([0.05, 0.65, 0.95, 0.45, 1])
    answer = Answer(p_wrong, p_wrong > 0.5, repaired=np.array([0.0, 0, 0, 1, 0]))
    assert measure(data.Dataset("five", examples, np.zeros(5)), answer) == pytest.approx(
        {
            "flagged": 0.5,
            "changed": 0.25,
            "error_before": 0.5,
            "error_after": 0.25,
            "ap": (1 + 2 / 3) / 2,
            "f1": 0.5,
            "top": 0.5,
            "ece": (0.05 + 0.65 + 0.05 + 0.55) / 4,
        }
    )
