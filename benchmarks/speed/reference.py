"""`labelsieve clean --against` on 200 new rows, beside the first job on 5,000."""

import json
import subprocess
import time
from collections.abc import Iterator

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.data import Dataset, inject, load, read_columns
from benchmarks.speed.bench import LABELSIEVE, Bench, Figure

_EARLIER, _NEW, _FLIPPED = 5000, 200, 0.1


def measure(bench: Bench) -> Iterator[Figure]:
    whole, environment = load(bench.data, "banking77"), bench.environment("reference")
    (bench.encoder / "model.safetensors").read_bytes()
    order = np.random.default_rng(0).permutation(len(whole.gold))
    new = inject(whole.take(order[_EARLIER : _EARLIER + _NEW]), _FLIPPED)
    cleaned = bench.runtime.scratch_dir / "cleaned.csv"

    def clean(name: str, dataset: Dataset, *options: str) -> tuple[str, float]:
        examples = dataset.examples
        labels = map(examples.label, examples.labels)
        rows = ([*texts, label] for texts, label in zip(examples.texts, labels, strict=True))
        file = bench.write(name, ["text", "label"], rows)
        command = (*LABELSIEVE, "clean", str(file), "-o", str(cleaned), "--json", *options)
        started = time.perf_counter()
        ended = subprocess.run(command, env=environment, capture_output=True, check=True)
        return json.loads(ended.stdout)["id"], time.perf_counter() - started

    job_id, first = clean("earlier", whole.take(order[:_EARLIER]), "--effort", "fast")
    _, second = clean("new", new, "--against", job_id)
    p_wrong = np.array(read_columns(cleaned)["sieve_p_wrong"], float)
    yield Figure("new rows / first job", second, first, "s")
    yield Figure("new rows", average_precision_score(new.wrong, p_wrong), None, "AP")
