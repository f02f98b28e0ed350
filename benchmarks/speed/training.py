"""An epoch of `two-step`, against the paper's loop and the `Trainer` of transformers."""

import io
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import transformers

from benchmarks.data import inject, load
from benchmarks.speed import paper_loop
from benchmarks.speed.bench import Bench, Figure
from labelsieve.methods import two_step
from labelsieve.methods.interface import MethodInput
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.methods import TwoStepOptions

_ROWS, _PADDED_ROWS = 800, 112


def measure(bench: Bench) -> Iterator[Figure]:
    whole = inject(load(bench.data, "stsb"), 0.2).examples
    examples = whole.take(np.random.default_rng(0).permutation(len(whole))[:_ROWS])
    options = TwoStepOptions(model=str(bench.encoder), epochs=1, early_stopping=False)
    details: Any = two_step.detect(MethodInput(examples, "discard"), options, bench.runtime).details
    own, seconds = details["rows_per_second"]["training"], details["seconds"]

    few = examples.take(np.arange(_PADDED_ROWS))
    padded = paper_loop.rows_per_second(bench.encoder, few.texts, few.labels, details["device"])
    yield Figure("training / padded to 128", own, padded, "rows/s")
    trainer = _trainer(bench, examples, details)
    yield Figure("training / Trainer with dynamic padding", own, trainer, "rows/s")
    for kind in ("detection", "prediction"):
        yield Figure(f"{kind} / training", seconds[kind], seconds["training"], "s")


def _trainer(bench: Bench, examples: Examples, details: dict[str, Any]) -> float:
    """On the same device and in the same precision, with no logs and no checkpoints."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(bench.encoder)
    rows = [
        {**tokenizer(*texts, truncation=True, max_length=128), "labels": float(label)}
        for texts, label in zip(examples.texts, examples.labels, strict=True)
    ]
    arguments = transformers.TrainingArguments(
        str(bench.runtime.scratch_dir),
        per_device_train_batch_size=16,
        num_train_epochs=1,
        use_cpu=details["device"] == "cpu",
        bf16=details["precision"] == "bfloat16",
        fp16=details["precision"] == "float16",
        save_strategy="no",
        logging_strategy="no",
        disable_tqdm=True,
    )
    kind = transformers.AutoModelForSequenceClassification
    model = kind.from_pretrained(bench.encoder, num_labels=1)
    trainer = transformers.Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer)
    started = time.perf_counter()
    with redirect_stdout(io.StringIO()):
        trainer.train()
    return len(rows) / (time.perf_counter() - started)
