from dataclasses import replace

import numpy as np

from benchmarks.data import Dataset, inject
from benchmarks.detection.runs import Results
from benchmarks.review import audit, detect, plan, refine
from benchmarks.review.report import report
from labelsieve.schemas.examples import Examples


def test_the_simulated_reviewer_and_its_tables(runtime, tmp_path):
    random = np.random.default_rng(0)
    gold = random.integers(3, size=1000).astype(float)
    chances = np.exp(2 * np.eye(3)[gold.astype(int)] + random.normal(size=(1000, 3)))
    examples = Examples("class", [(f"text {row}",) for row in range(1000)], gold, ("a", "b", "c"))
    examples = replace(examples, predictions=chances / chances.sum(axis=1, keepdims=True))
    dataset = inject(Dataset("made up", examples, gold), 0.3)

    audits = audit.simulate(dataset, detect(dataset.examples, runtime), audits=40)
    assert audits["noise_held"] >= 0.9
    assert audits["noise_width"] < audits["plain_width"]
    reviews = refine.with_labelsieve(dataset, runtime)
    for each in reviews.values():
        assert each["left"] < each["before"] == 300
    assert reviews["unrepairable"]["after_checks"] > reviews["ranking"]["after_checks"]

    results, run = Results(tmp_path), plan.AUDITED[0]
    peer = {"before": 300, "after_checks": 250, "left": 2 * reviews["ranking"]["left"]}
    results.ensure("audit", run, lambda: {"all": audits})
    results.ensure("review-0", run, lambda: reviews)
    results.ensure("review-cleanlab", run, lambda: {"tutorial": peer})
    tables = report(results)
    assert "| trec-weak | 30.0% |" in tables
    assert "| mean |  |  |  | (50.0%, " in tables
