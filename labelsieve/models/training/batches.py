"""Tokenised rows, and batches of rows of like length so that little work goes on padding."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from labelsieve.arrays import Ints
from labelsieve.schemas.examples import Texts

_TOKENISED_AT_ONCE = 4096
_CHARACTERS_PER_TOKEN = 32
"""More than any token spans. Cutting there spares tokenising a megabyte to keep a line of it."""
_BATCHES_PER_BUCKET = 50


@dataclass(frozen=True)
class Tokens:
    """All rows' tokens end to end, which takes a tenth of the memory of lists."""

    ids: NDArray[np.int32]
    segments: NDArray[np.int8] | None
    """Which text of a pair each token is from, for the encoders that ask."""
    starts: Ints
    lengths: Ints
    pad_id: int

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, rows: Ints) -> Self:
        return replace(self, starts=self.starts[rows], lengths=self.lengths[rows])

    def padded(self, rows: Ints, device: torch.device) -> dict[str, Tensor]:
        """The encoder's inputs for `rows`, padded to the longest of them."""
        positions = np.arange(self.lengths[rows].max())
        mask = positions < self.lengths[rows, None]
        places = (self.starts[rows, None] + positions) * mask
        inputs = {"input_ids": np.where(mask, self.ids[places], self.pad_id).astype(np.int64)}
        if self.segments is not None:
            inputs["token_type_ids"] = (self.segments[places] * mask).astype(np.int64)
        return {
            name: to_device(array, device)
            for name, array in (inputs | {"attention_mask": mask}).items()
        }


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """From pinned memory, a copy to the GPU does not wait for the work queued before it."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def tokenise(
    tokenizer: Any, texts: Texts, max_tokens: int, advance: Callable[[float], None]
) -> Tokens:
    ids, segments = [], []
    lengths: list[int] = []
    for start in range(0, len(texts), _TOKENISED_AT_ONCE):
        columns = [
            [text[: max_tokens * _CHARACTERS_PER_TOKEN] for text in column]
            for column in zip(*texts[start : start + _TOKENISED_AT_ONCE], strict=True)
        ]
        if len(columns) > 2:
            encoded = {"input_ids": _joined(tokenizer, columns, max_tokens)}
        else:
            encoded = tokenizer(
                *columns, truncation=True, max_length=max_tokens, return_attention_mask=False
            )
        ids.append(np.fromiter(chain.from_iterable(encoded["input_ids"]), np.int32))
        if "token_type_ids" in encoded:
            segments.append(np.fromiter(chain.from_iterable(encoded["token_type_ids"]), np.int8))
        lengths += map(len, encoded["input_ids"])
        advance(len(lengths) / len(texts))
    return Tokens(
        ids=np.concatenate(ids),
        segments=np.concatenate(segments) if segments else None,
        starts=np.cumsum([0, *lengths[:-1]], dtype=np.int64),
        lengths=np.array(lengths, dtype=np.int64),
        pad_id=tokenizer.pad_token_id or 0,
    )


def _joined(tokenizer: Any, columns: list[list[str]], max_tokens: int) -> list[list[int]]:
    """A tokenizer takes two texts at most. As it would, this cuts the longest ones first."""
    options = {"add_special_tokens": False, "truncation": True, "max_length": max_tokens}
    first, mark = tokenizer.cls_token_id, tokenizer.sep_token_id
    rows = []
    for texts in zip(*(tokenizer(each, **options)["input_ids"] for each in columns), strict=True):
        room, kept = max(max_tokens - len(texts) - 1, 0), list(texts)
        for done, at in enumerate(np.argsort(list(map(len, texts)), kind="stable")):
            kept[at] = texts[at][: room // (len(texts) - done)]
            room -= len(kept[at])
        ended = ([*text, first if mark is None else mark] for text in kept)
        rows.append([first, *chain.from_iterable(ended)][:max_tokens])
    return rows


def training_batches(lengths: Ints, size: int, random: np.random.Generator) -> list[Ints]:
    """Sorts by length only within random buckets, so that batches differ from epoch to epoch."""
    shuffled = random.permutation(len(lengths))
    buckets = np.arange(len(lengths)) // (size * _BATCHES_PER_BUCKET)
    order = shuffled[np.lexsort((lengths[shuffled], buckets))]
    batches = np.split(order, range(size, len(order), size))
    return [batches[index] for index in random.permutation(len(batches))]


def prediction_batches(lengths: Ints, token_budget: int) -> list[Ints]:
    """Longest first, so that a batch too large for the device fails at once."""
    order = np.argsort(-lengths, kind="stable")
    batches, start = [], 0
    while start < len(order):
        size = max(1, token_budget // int(lengths[order[start]]))
        batches.append(order[start : start + size])
        start += size
    return batches
