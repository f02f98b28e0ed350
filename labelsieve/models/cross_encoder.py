"""Reads the two texts of a pair together, with a model of entailment, and remembers its answers."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from labelsieve.arrays import Matrix
from labelsieve.models.embedding.cache import EmbeddingCache, text_keys
from labelsieve.models.hub import fetch_model, model_stamp
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Texts

ENTAILMENT_MODEL = "cross-encoder/nli-deberta-v3-xsmall"

_OUTPUTS = 3
_MAX_TOKENS = 256
_BATCH = 16
_BYTE_SCALE = 12
"""The cache holds bytes, and logits stay within ±10."""


class CrossEncoder:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def logits(self, pairs: Texts, report: Callable[[float], None]) -> Matrix:
        """Of contradiction, entailment and neither, with the first text as the premise."""
        keys = text_keys([json.dumps(pair) for pair in pairs])
        keys, first, index = np.unique(keys, return_index=True, return_inverse=True)
        logits, found = self._cache.read(keys)
        if not found.any():
            logits = np.empty((len(keys), 2, _OUTPUTS), np.int8)
        missing = np.flatnonzero(~found)
        # Pairs of like length share a batch, which saves padding.
        missing = missing[np.argsort([sum(map(len, pairs[row])) for row in first[missing]])]
        for start in range(0, len(missing), _BATCH):
            batch = missing[start : start + _BATCH]
            scaled = _BYTE_SCALE * self._run([pairs[row] for row in first[batch]])
            logits[batch] = np.rint(scaled).clip(-127, 127)[:, None]  # The cache has two layers.
            report((start + len(batch)) / len(missing))
        if len(missing):
            self._cache.write(keys[missing], logits[missing])
        return np.asarray(logits[index, 0] / _BYTE_SCALE, np.float32)

    @cached_property
    def _cache(self) -> EmbeddingCache:
        stamp = model_stamp(ENTAILMENT_MODEL, self._runtime)
        return EmbeddingCache.of(self._runtime, ENTAILMENT_MODEL, stamp)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        folder = fetch_model(ENTAILMENT_MODEL, self._runtime)
        # Imported late, so that a job whose pairs are all cached loads no torch.
        from transformers import AutoModelForSequenceClassification

        from labelsieve.models.training.pretrained import load_pretrained, prepare_device

        model, tokenizer = load_pretrained(
            AutoModelForSequenceClassification, folder, ENTAILMENT_MODEL
        )
        return model.to(prepare_device(self._runtime)).eval().requires_grad_(False), tokenizer

    def _run(self, pairs: Texts) -> Matrix:
        model, tokenizer = self._loaded
        premises, hypotheses = map(list, zip(*pairs, strict=True))
        tokens = tokenizer(
            premises,
            hypotheses,
            padding=True,
            truncation=True,
            max_length=_MAX_TOKENS,
            return_tensors="pt",
        )
        return np.asarray(model(**tokens.to(model.device)).logits.cpu().numpy())
