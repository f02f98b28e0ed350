"""Checks new rows against earlier ones: wrong labels, harm, and new topics."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.data import Dataset, inject, load
from labelsieve.arrays import Bools
from labelsieve.methods import auto
from labelsieve.methods.interface import Detection, EarlierExamples, MethodInput
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.methods import AutoOptions
from labelsieve.settings import load_settings

_EARLIER, _NEW, _TOPIC_ROWS = 2000, 300, 20
_SEEDS = range(3)
_CLEAN = ("banking77", "trec", "sst5", "stsb")
_REAL = ("trec-weak", "noisyag-med", "vader-tweets-1rater", "mlqe-roen-1rater")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.new_rows", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the datasets' folder")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the embeddings")
    asked = parser.parse_args(arguments)
    with TemporaryDirectory() as scratch:
        runtime = Runtime.of(load_settings(), asked.cache or Path(scratch), Path(scratch))
        for table in (_labels, _topics, _swaps):
            for line in table(asked.data, runtime):
                print(line, flush=True)


def _labels(data: Path, runtime: Runtime) -> Iterator[str]:
    yield "| Set | Earlier | New | AP | Wrong | After repair | Worst seed | On a new topic |"
    for name in (*_CLEAN, *_REAL):
        whole = load(data, name)
        noises = ["clean", "15%" if name in _CLEAN else "real"]
        for old, new in product(noises, noises):
            runs = []
            for seed in _SEEDS:
                order = np.random.default_rng(seed).permutation(len(whole.gold))
                earlier = _with_noise(whole.take(order[:_EARLIER]), old, seed)
                rows = _with_noise(whole.take(order[_EARLIER:][:_NEW]), new, seed)
                found = _check(earlier, rows, runtime)
                labels = np.where(found.repairable, found.suggested, rows.examples.labels)
                wrong, after = rows.wrong, rows.wrong_among(labels)
                ap = average_precision_score(wrong, found.p_wrong) if wrong.any() else np.nan
                runs.append((ap, wrong.mean(), after.mean(), _outliers(found, grouped=True).mean()))
            ap, before, repaired, drifted = np.mean(runs, axis=0)
            worst = 100 * max(run[2] - run[1] for run in runs)
            yield (
                f"| {name} | {old} | {new} | {ap:.3f} | {before:.1%} | {repaired:.1%} | "
                f"{worst:+.1f} | {drifted:.1%} |"
            )


def _topics(data: Path, runtime: Runtime) -> Iterator[str]:
    """A new topic's rows carry an old class, so only their texts can show them."""
    yield "\n| Earlier | New topic | Its rows found | Other rows | Its rows changed |"
    for name, source in [
        ("banking77", "banking77"),
        ("noisyag-med", "noisyag-med"),
        ("trec", "banking77"),
        ("noisyag-med", "sst5"),
    ]:
        whole, other, runs = _with_noise(load(data, name), "clean", 0), load(data, source), []
        for seed in range(2 * len(_SEEDS)):
            random = np.random.default_rng(seed)
            order, topic = (random.permutation(len(each.gold)) for each in (whole, other))
            if name == source:
                inside = whole.gold[order] == random.choice(whole.gold)
                order, topic = order[~inside], order[inside]
            rows = whole.take(order[_EARLIER:][:_NEW])
            texts = [other.examples.texts[row] for row in topic[:_TOPIC_ROWS]]
            labels = rows.gold.copy()
            labels[:_TOPIC_ROWS] = labels[0]
            texts += rows.examples.texts[_TOPIC_ROWS:]
            rows = replace(rows, examples=replace(rows.examples, texts=texts, labels=labels))
            found = _check(whole.take(order[:_EARLIER]), rows, runtime)
            listed, own = _outliers(found), slice(_TOPIC_ROWS)
            runs.append(
                (listed[own].mean(), listed[own.stop :].mean(), found.repairable[own].mean())
            )
        what = "one of its classes" if name == source else source
        yield f"| {name} | {what} | {' | '.join(f'{each:.1%}' for each in np.mean(runs, axis=0))} |"


def _swaps(data: Path, runtime: Runtime) -> Iterator[str]:
    """The two commonest classes change places. Only the other classes' rows are counted."""
    yield "\n| Set | Noise | Right labels changed | Wrong labels mended |"
    for name, noise in product(("banking77", "trec", "noisyag-med"), ("clean", "15%")):
        whole, harmed, mended = _with_noise(load(data, name), "clean", 0), 0, 0
        pair = np.argsort(np.bincount(whole.gold.astype(np.int64)))[-2:]
        for seed in _SEEDS:
            order = np.random.default_rng(seed).permutation(len(whole.gold))
            rows = _with_noise(whole.take(order[_EARLIER:][:_NEW]), noise, seed)
            labels = rows.examples.labels
            swapped = np.isin(labels, pair)
            examples = replace(rows.examples, labels=np.where(swapped, pair.sum() - labels, labels))
            found = _check(whole.take(order[:_EARLIER]), replace(rows, examples=examples), runtime)
            changed = found.repairable & ~swapped
            harmed += int((changed & ~rows.wrong).sum())
            mended += int((changed & (found.suggested == rows.gold)).sum())
        yield f"| {name} | {noise} | {harmed} | {mended} |"


def _with_noise(dataset: Dataset, noise: str, seed: int) -> Dataset:
    if noise == "clean":
        return replace(dataset, examples=replace(dataset.examples, labels=dataset.gold))
    return dataset if noise == "real" else inject(dataset, float(noise[:-1]) / 100, seed)


def _check(earlier: Dataset, new: Dataset, runtime: Runtime) -> Detection:
    undecided = np.full(len(earlier.gold), np.nan)
    history = EarlierExamples(earlier.examples, np.zeros(len(undecided), np.int64), undecided, 0)
    return auto.detect(MethodInput(new.examples, history=history), AutoOptions(), runtime)


def _outliers(found: Detection, *, grouped: bool = False) -> Bools:
    assert found.checks is not None
    outliers = [each for each in found.checks.issues if each.kind == "outlier"]
    rows = [each.example for each in outliers if each.group is not None or not grouped]
    return np.isin(np.arange(len(found.p_wrong)), rows)


if __name__ == "__main__":
    main()
