"""`labelsieve clean --against` on 200 new rows, beside the first job on 5,000."""

import subprocess
import time
from collections.abc import Iterator

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.data import Dataset, inject, load, read_columns
from benchmarks.speed.bench import LABELSIEVE, Bench, Figure, job_seconds
from labelsieve.schemas.jobs import Job

_EARLIER, _NEW, _FLIPPED = 5000, 200, 0.1


def measure(bench: Bench) -> Iterator[Figure]:
    whole, environment = load(bench.data, "banking77"), bench.environment("reference")
    (bench.encoder / "model.safetensors").read_bytes()
    order = np.random.default_rng(0).permutation(len(whole.gold))
    new = inject(whole.take(order[_EARLIER : _EARLIER + _NEW]), _FLIPPED)
    cleaned = bench.runtime.scratch_dir / "cleaned.csv"

    def clean(name: str, dataset: Dataset, *options: str) -> tuple[Job, float]:
        examples = dataset.examples
        labels = map(examples.label, examples.labels)
        rows = ([*texts, label] for texts, label in zip(examples.texts, labels, strict=True))
        file = bench.write(name, ["text", "label"], rows)
        command = (*LABELSIEVE, "clean", str(file), "-o", str(cleaned), "--json", *options)
        started = time.perf_counter()
        ended = subprocess.run(command, env=environment, capture_output=True, check=True)
        return Job.model_validate_json(ended.stdout), time.perf_counter() - started

    earlier, first = clean("earlier", whole.take(order[:_EARLIER]), "--effort", "fast")
    later, second = clean("new", new, "--against", earlier.id)
    p_wrong = np.array(read_columns(cleaned)["sieve_p_wrong"], float)
    yield Figure("new rows / first job, the whole command", second, first, "s")
    yield Figure(
        "new rows / first job, the job alone", job_seconds(later), job_seconds(earlier), "s"
    )
    yield Figure("new rows", average_precision_score(new.wrong, p_wrong), None, "AP")
