"""Tokenises texts, runs them through a frozen transformer in batches, and pools its output."""

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from labelsieve.arrays import Ints
from labelsieve.errors import InputError
from labelsieve.models.embedding import onnx_backend
from labelsieve.models.hardware import resolve_device
from labelsieve.models.hub import fetch_model
from labelsieve.models.runtime import Runtime

_LENGTH_FILE = "sentence_bert_config.json"
_POOLING_FILE = "1_Pooling/config.json"
_DEFAULT_WINDOW = 256
_CHARACTERS_PER_CALL = 1 << 20
"""The tokenizer keeps about 100 bytes a token until its answer is dropped."""


class EncoderBackend(Protocol):
    width: int
    batch_tokens: int
    batches_at_once: int

    def pool(self, windows: Sequence[Ints]) -> NDArray[np.float32]:
        """Per window of token ids, the middle and the last layer. Windows come shortest first."""


class Encoder:
    def __init__(self, model: str, runtime: Runtime) -> None:
        folder = fetch_model(model, runtime)
        fetch_model(model, runtime, [_LENGTH_FILE, _POOLING_FILE])
        config = _read_json(folder / "config.json")
        if config.get("is_encoder_decoder"):
            raise InputError(
                "unsupported_model",
                f"The model {model!r} is not a text encoder. Choose one such as BERT or RoBERTa.",
            )
        self._tokenizer = _load_tokenizer(folder)
        self._backend = _load_backend(folder, config, self._tokenizer, runtime)
        self.width = self._backend.width

        marked = self._tokenizer.encode("a")
        start = marked.special_tokens_mask.index(0)
        end = len(marked.ids) - marked.special_tokens_mask[::-1].index(0)
        self._opening = np.array(marked.ids[:start], np.int64)
        self._closing = np.array(marked.ids[end:], np.int64)
        trained_on = _read_json(folder / _LENGTH_FILE).get("max_seq_length")
        # RoBERTa's first two positions are not for tokens.
        positions = config.get("max_position_embeddings", 514) - 2
        marks = len(self._opening) + len(self._closing)
        self._room: int = min(trained_on or _DEFAULT_WINDOW, positions) - marks

    def encode(self, texts: Sequence[str], report: Callable[[float], None]) -> NDArray[np.int8]:
        """Directions. A long text is the mean of its windows. `report` hears the share done."""
        windows, owners = [], []
        for owner, tokens in enumerate(self._tokenize(texts)):
            count = -(-len(tokens) // self._room)
            for part in np.array_split(tokens, count) if count > 1 else [tokens]:
                windows.append(np.concatenate([self._opening, part, self._closing]))
                owners.append(owner)
        lengths, owner_of = np.array([len(window) for window in windows]), np.array(owners)

        vectors = np.zeros((len(texts), 2, self.width), np.float32)
        done, total = 0, int(lengths.sum())
        batches = list(_batches(lengths, self._backend.batch_tokens))
        with ThreadPoolExecutor(self._backend.batches_at_once) as threads:
            pooled = threads.map(self._backend.pool, ([windows[i] for i in b] for b in batches))
            for batch, found in zip(batches, pooled, strict=True):
                for owner, vector in zip(owner_of[batch].tolist(), found, strict=True):
                    vectors[owner] += vector
                done += int(lengths[batch].sum())
                report(done / max(total, 1))
        vectors *= 127 / np.abs(vectors).max(axis=2, keepdims=True).clip(1e-12)
        return np.rint(vectors).astype(np.int8)

    def _tokenize(self, texts: Sequence[str]) -> Iterator[Ints]:
        step = max(1, _CHARACTERS_PER_CALL // max(1, *map(len, texts)))
        for start in range(0, len(texts), step):
            part = list(texts[start : start + step])
            for encoding in self._tokenizer.encode_batch_fast(part, add_special_tokens=False):
                yield np.array(encoding.ids, np.int64)


def _batches(lengths: Ints, budget: int) -> Iterator[Ints]:
    """Windows of like length, as many at once as fit in `budget` tokens with their padding."""
    order = np.argsort(lengths, kind="stable")
    start = 0
    for end, length in enumerate(lengths[order].tolist()):
        if end > start and (end - start + 1) * length > budget:
            yield order[start:end]
            start = end
    yield order[start:]


def _load_backend(
    folder: Path, config: dict[str, Any], tokenizer: Tokenizer, runtime: Runtime
) -> EncoderBackend:
    first_token = bool(_read_json(folder / _POOLING_FILE).get("pooling_mode_cls_token"))
    device = resolve_device(runtime)
    if device == "cpu" and onnx_backend.supports(folder, config):
        return onnx_backend.OnnxBackend(folder, config, tokenizer, first_token, runtime.threads)

    from labelsieve.models.embedding.torch_backend import TorchBackend

    return TorchBackend(folder, device, first_token, runtime.threads)


def _load_tokenizer(folder: Path) -> Tokenizer:
    if (folder / "tokenizer.json").exists():
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    else:
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(
            folder, local_files_only=True, trust_remote_code=False
        ).backend_tokenizer
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def _read_json(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes())) if file.exists() else {}
