"""Guards the ranking and the repair on seeded samples of public sets with real noise."""

import numpy as np
import pytest

from benchmarks.detection import sets
from benchmarks.detection.measures import Answer, measure
from tests.auto.helpers import detect
from tests.support.needs import shared


@pytest.mark.parametrize(
    ("name", "least_ap"),
    [("trec-weak", 0.75), ("semeval-llm", 0.73), ("politeness-1rater", 0.5)],
)
def test_real_errors_are_ranked_first_and_repair_adds_none(runtime, name, least_ap):
    dataset = sets.sample(sets.load(shared("data"), name), 400, seed=0)
    found = detect(dataset.examples, runtime)
    repaired = np.where(found.repairable, found.suggested, dataset.examples.labels)
    measures = measure(dataset, Answer(found.p_wrong, found.flagged, repaired))
    assert measures["ap"] >= least_ap
    assert measures["error_after"] <= measures["error_before"]
