"""What the benchmark runs. Each result is a file, so a run that was stopped goes on."""

from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.detection.runs import REAL, Results, Run, Variants

AUDITED = (Run("trec-weak"), Run("noisyag-med"), Run("yoruba"))
CLASS_SETS = (*AUDITED, Run("opusparcus-en"))
SCORE_SETS = tuple(run for run in REAL if run not in CLASS_SETS)


def review_seeds(run: Run) -> range:
    return range(3 if run in CLASS_SETS else 1)


@dataclass(frozen=True)
class Trial:
    run: Run
    on_test_set: bool
    seeds: int

    def tool(self, seed: int) -> str:
        return f"verdict-{'test-set' if self.on_test_set else 'held-out'}-{seed}"

    def results(self, results: Results) -> Iterator[Variants]:
        return filter(None, (results.read(self.tool(seed), self.run) for seed in range(self.seeds)))


TRIALS = (
    Trial(Run("stsb", 0.4), on_test_set=False, seeds=3),
    Trial(Run("stsb", 0.4), on_test_set=True, seeds=3),
    Trial(Run("stsb"), on_test_set=False, seeds=10),
    Trial(Run("trec"), on_test_set=False, seeds=10),
    Trial(Run("trec", 0.2), on_test_set=False, seeds=1),
    Trial(Run("trec-weak"), on_test_set=False, seeds=1),
    Trial(Run("trec-weak"), on_test_set=True, seeds=1),
)
