"""Fine-tuning as the paper's code does it: every row padded to 128 tokens, all weights trained."""

import time
from collections.abc import Sequence
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from labelsieve.arrays import Floats

_BATCH = 16


def rows_per_second(
    encoder: Path, texts: Sequence[tuple[str, ...]], scores: Floats, device: str
) -> float:
    """Every step costs the same, so a few show the pace. The first is not timed."""
    model = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=1).to(device)
    sides = map(list, zip(*texts, strict=True))
    inputs = AutoTokenizer.from_pretrained(encoder)(
        *sides, padding="max_length", truncation=True, max_length=128, return_tensors="pt"
    )
    inputs["labels"] = torch.tensor(scores, dtype=torch.float32)
    optimiser = torch.optim.AdamW(model.train().parameters(), 2e-5)
    ends = []
    for start in range(0, len(texts), _BATCH):
        rows = slice(start, start + _BATCH)
        loss = model(**{name: each[rows].to(device) for name, each in inputs.items()}).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        loss.item()
        ends.append(time.perf_counter())
    return (len(texts) - _BATCH) / (ends[-1] - ends[0])
