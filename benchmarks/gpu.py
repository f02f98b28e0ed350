"""Checks what labelsieve computes on a GPU against the CPU, and times its training loop.

It needs torch, transformers and numpy, and no download: the model is a random BERT-base, and the
rows are random words, in pairs as long as those of STS-B. It exits 1 if the devices disagree.
"""

import argparse
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import transformers

from benchmarks.speed import paper_loop
from labelsieve.arrays import Floats
from labelsieve.labels.scale import Scale
from labelsieve.models.algebra import Array
from labelsieve.models.algebra.torch_algebra import TorchAlgebra
from labelsieve.models.embedding import unit
from labelsieve.models.embedding.torch_backend import TorchBackend
from labelsieve.models.hardware import available_threads, gpu_works
from labelsieve.models.training.card import Card
from labelsieve.models.training.model import TextModel
from labelsieve.models.training.trainer import Trainer, TrainingSet

_WORDS = [f"w{number}" for number in range(30_517)]
_SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
_CHECKED_ROWS = 48
_TOLERANCE = {torch.float32: 0.002, torch.float16: 0.05, torch.bfloat16: 0.05}
"""In standard deviations of the labels. Half precision keeps two or three digits."""

Pairs = list[tuple[str, ...]]


@dataclass(frozen=True)
class Options:
    """The defaults of `TrainingOptions`, which cannot be imported without pydantic."""

    epochs: int = 3
    batch_size: int = 16
    learning_rate: float | None = None
    warmup: float = 0.1
    weight_decay: float = 0.01
    dropout: float = 0.1
    freeze_word_embeddings: bool = True


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu tries the command itself")
    parser.add_argument("--rows", type=int, default=5760, help="in the epoch that is timed")
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--heads", type=int, default=12, help="each adds 64 to the model's width")
    parser.add_argument("--threads", type=int, default=available_threads())
    asked = parser.parse_args()
    device = torch.device(asked.device)
    if device.type == "cuda" and not gpu_works():
        parser.error(
            "torch finds no GPU that it can use. Check the driver, and that torch is a CUDA build."
        )
    if asked.rows < _CHECKED_ROWS:
        parser.error(f"--rows must be at least {_CHECKED_ROWS}.")
    torch.set_num_threads(asked.threads)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
    print(f"{name}, torch {torch.__version__}, transformers {transformers.__version__}")

    pairs, scores = _rows(asked.rows)
    with TemporaryDirectory() as scratch:
        folder = _random_bert(Path(scratch), asked.layers, asked.heads)
        agrees = _check(folder, device, pairs[:_CHECKED_ROWS], scores[:_CHECKED_ROWS])
        agrees &= _check_embedding(folder, device)
        agrees &= _check_algebra(device)
        _time(folder, device, pairs, scores)
    if not agrees:
        sys.exit(f"The results on {device} differ from the CPU's.")


def _rows(count: int) -> tuple[Pairs, Floats]:
    random = np.random.default_rng(0)
    lengths = random.lognormal(2.4, 0.45, count).clip(3, 60).astype(int).tolist()
    pairs = [
        tuple(" ".join(_WORDS[at] for at in side) for side in random.integers(30_000, size=(2, n)))
        for n in lengths
    ]
    return pairs, random.uniform(0, 5, count)


def _random_bert(folder: Path, layers: int, heads: int) -> Path:
    torch.manual_seed(0)
    config = transformers.BertConfig(
        num_hidden_layers=layers,
        num_attention_heads=heads,
        hidden_size=64 * heads,
        intermediate_size=256 * heads,
    )
    transformers.BertModel(config).save_pretrained(folder)
    vocabulary = {word: number for number, word in enumerate([*_SPECIAL, *_WORDS])}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return folder


def _trainer(folder: Path, device: torch.device, scores: Floats) -> Trainer:
    torch.manual_seed(0)
    options: Any = Options()
    card = Card("random BERT", "cls", 128, (), Scale.of(scores))
    return Trainer(TextModel(folder, card, device), options, seed=0)


def _check(folder: Path, device: torch.device, pairs: Pairs, scores: Floats) -> bool:
    """Predicts before and after an epoch, with no dropout, since each device draws its own."""

    def run(device: torch.device, exact: bool) -> tuple[torch.dtype, Floats]:
        trainer = _trainer(folder, device, scores)
        model = trainer.model
        model.dtype = torch.float32 if exact else model.dtype
        for module in model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = 0.0
        before = model.predict(pairs)
        trainer.train_epoch(1, TrainingSet(model.tokenise(pairs), scores))
        return model.dtype, np.stack([before, model.predict(pairs)]) / scores.std()

    expected, agrees = run(torch.device("cpu"), exact=True)[1], True
    moved = np.ptp(expected, axis=0).max()
    print(f"An epoch on the CPU moves a prediction by at most {moved:.4f}.")
    for dtype, found in (run(device, exact) for exact in (True, False)):
        before, after = np.abs(found - expected).max(axis=(1, 2))
        allowed = min(_TOLERANCE[dtype], moved / 2)  # Learning nothing must not pass.
        agrees &= bool(before <= allowed and after <= allowed)
        print(
            f"{dtype} differs from the CPU by at most {before:.4f} before it and {after:.4f} "
            f"after (allowed: {allowed:.4f})."
        )
    return agrees


def _check_embedding(folder: Path, device: torch.device) -> bool:
    random, threads = np.random.default_rng(0), torch.get_num_threads()
    windows = [random.integers(5, 30_000, length) for length in range(4, 64, 4)]
    own, exact = (TorchBackend(folder, str(each), "mean", threads) for each in (device, "cpu"))
    exact.dtype = torch.float32
    least = (unit(own.pool(windows)) * unit(exact.pool(windows))).sum(axis=2).min()
    print(f"Embeddings have a cosine of at least {least:.5f} with the CPU's (needed: 0.999).")
    return bool(least >= 0.999)


def _check_algebra(device: torch.device) -> bool:
    """Each step of the detector, against numpy in double precision."""
    rows = unit(np.random.default_rng(0).normal(size=(512, 64)).astype(np.float32))
    algebra = TorchAlgebra(2, str(device))
    placed = algebra.put(rows)

    def kernel() -> Array:
        return algebra.exp(placed @ placed.T - 1)

    ridged = np.exp(rows.astype(float) @ rows.T - 1) + np.eye(len(rows))
    steps: list[Callable[[], Array]] = [
        lambda: algebra.get(algebra.solve(algebra.factor(kernel(), 1), placed)),
        lambda: algebra.get(algebra.whitener(kernel(), 1)),
        lambda: algebra.largest(kernel(), 1)[:, 0],
    ]
    whitener = np.linalg.inv(np.linalg.cholesky(ridged)).T
    expected = np.linalg.solve(ridged, rows), whitener, np.arange(len(rows))
    found = algebra.each(lambda step: step(), steps)
    gap = max(np.abs(own - exact).max() for own, exact in zip(found, expected, strict=True))
    print(f"The detector's algebra differs from numpy's by at most {gap:.6f} (allowed: 0.001).")
    return bool(gap <= 0.001)


def _time(folder: Path, device: torch.device, pairs: Pairs, scores: Floats) -> None:
    trainer = _trainer(folder, device, scores)
    tokens, few = trainer.model.tokenise(pairs), np.arange(_CHECKED_ROWS)
    trainer.train_epoch(1, TrainingSet(tokens.take(few), scores[few]))
    # Both calls end by reading their results, so the device has no work left when they return.
    started = time.perf_counter()
    trainer.train_epoch(2, TrainingSet(tokens, scores))
    trained = time.perf_counter()
    trainer.model.predict(tokens)
    own, predicting = len(pairs) / (trained - started), len(pairs) / (time.perf_counter() - trained)
    padded = paper_loop.rows_per_second(folder, pairs[:1600], scores[:1600], str(device))
    print(
        f"Training: {own:,.1f} rows/s, {own / padded:.2f} times the paper's loop ({padded:,.1f})."
    )
    print(f"Predicting: {predicting:,.1f} rows/s.")


if __name__ == "__main__":
    main()
