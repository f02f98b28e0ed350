"""How time and memory grow with the rows."""

import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from benchmarks.data import load
from benchmarks.speed.bench import Bench, Figure
from benchmarks.speed.service import started

Rows = list[tuple[str, str]]
_WORDS = 3


@dataclass(frozen=True)
class _Cost:
    seconds: dict[str, float]
    peak_mib: dict[str, float]


def tweets(bench: Bench) -> Rows:
    examples = load(bench.data, "tweet-emoji-100k").examples
    labels = map(examples.label, examples.labels)
    return [(text, str(label)) for (text,), label in zip(examples.texts, labels, strict=True)]


def hundred_thousand(bench: Bench) -> Iterator[Figure]:
    yield from _compare(bench, tweets(bench))


def million(bench: Bench) -> Iterator[Figure]:
    """Short texts leave little to the encoder, which is linear, and show up all that is not."""
    draws, rows = random.Random(0), dict[str, str]()
    words = [(list(filter(str.isalpha, text.split())), label) for text, label in tweets(bench)]
    for own, label in cycle(each for each in words if len(each[0]) > _WORDS):
        rows.setdefault(" ".join(draws.sample(own, _WORDS)).lower(), label)
        if len(rows) == 1_000_000:
            break
    yield from _compare(bench, list(rows.items()))


def _compare(bench: Bench, rows: Rows) -> Iterator[Figure]:
    sizes = len(rows) // 10, len(rows)
    files = [bench.write(str(size), ["text", "label"], islice(rows, size)) for size in sizes]
    few, many = (_cost(bench, file) for file in files)
    name = f"{sizes[1]:,} rows / {sizes[0]:,}"
    for step in many.seconds:
        yield Figure(f"{name}, {step}", many.seconds[step], few.seconds[step], "s")
    yield Figure(f"{name}, all", sum(many.seconds.values()), sum(few.seconds.values()), "s")
    for command, peak in many.peak_mib.items():
        yield Figure(f"{name}, memory of `{command}`", peak, few.peak_mib[command], "MiB")


def _cost(bench: Bench, file: Path) -> _Cost:
    method = {"name": "auto", "effort": "fast"}
    with started(bench.environment(file.stem)) as service:
        client, marks = service.client, [time.perf_counter()]
        dataset = client.upload(file)
        marks.append(time.perf_counter())
        job = client.wait(client.submit(dataset.id, method=method).id, progress=False)
        marks.append(time.perf_counter())
        client.export(job.id, file.with_stem("cleaned"))
        marks.append(time.perf_counter())
    steps = zip(("upload", "job", "export"), marks, marks[1:], strict=False)
    return _Cost({step: end - start for step, start, end in steps}, service.peak_mib)
