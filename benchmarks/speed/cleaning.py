"""`labelsieve clean` from start to exit, against a script with cleanlab and against itself."""

import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean

from benchmarks.data import load
from benchmarks.speed.bench import LABELSIEVE, Bench, Figure

_SETS = ("stsb", "banking77", "noisyag-med")


def measure(bench: Bench) -> Iterator[Figure]:
    script = (sys.executable, "-P", Path(__file__).with_name("peer_script.py"))
    # Neither side is to be timed reading its libraries or the weights from a cold disk.
    warming = "import cleanlab, labelsieve.methods.auto, onnxruntime, sentence_transformers"
    subprocess.run([sys.executable, "-c", warming], check=True)
    encoder, ratios = bench.encoder, []
    (encoder / "model.safetensors").read_bytes()
    for name in _SETS:
        examples, environment = load(bench.data, name).examples, bench.environment(name)
        environment["LABELSIEVE_DEVICE"] = "cpu"
        header = ["text_a", "text_b", "label"] if examples.paired else ["text", "label"]
        labels = map(examples.label, examples.labels)
        rows = ([*texts, label] for texts, label in zip(examples.texts, labels, strict=True))
        file = bench.write(name, header, rows)
        clean = (*LABELSIEVE, "clean", file, "--effort", "fast", "-o", file.with_stem("cleaned"))
        peer = _seconds((*script, encoder, file, file.with_stem("peer")), environment)
        first = _seconds(clean, environment)
        second = _seconds((*clean, "--seed", "1"), environment)  # It shares only the embeddings.
        ratios.append(peer / first)
        yield Figure(f"{name}, cleanlab / labelsieve", peer, first, "s")
        yield Figure(f"{name}, first job / second", first, second, "s")
    yield Figure("cleanlab / labelsieve, geometric mean", geometric_mean(ratios), None, "times")


def _seconds(command: Sequence[str | Path], environment: dict[str, str]) -> float:
    started = time.perf_counter()
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    if ended.returncode:
        raise RuntimeError(ended.stderr)
    return time.perf_counter() - started
