"""Tokenises texts, runs them through a frozen transformer in batches, and pools its output."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from labelsieve.arrays import Ints
from labelsieve.errors import InputError
from labelsieve.models.embedding import onnx_backend
from labelsieve.models.embedding.pipeline import Pipeline, Projection, read_json, read_pipeline
from labelsieve.models.hardware import is_out_of_memory, release_gpu_memory, resolve_device
from labelsieve.models.hub import cannot_load, fetch_model
from labelsieve.models.language import ENGLISH_MODEL, MULTILINGUAL_MODEL
from labelsieve.models.runtime import Runtime

_PROVEN_IN_INT8 = (ENGLISH_MODEL, MULTILINGUAL_MODEL)
_CHARACTERS_PER_CALL = 1 << 20
"""The tokenizer keeps about 100 bytes a token until its answer is dropped."""


class EncoderBackend(Protocol):
    width: int
    batch_tokens: int
    batches_at_once: int

    def pool(self, windows: Sequence[Ints]) -> NDArray[np.float32]:
        """Per window of token ids, the middle and the last layer. Windows come shortest first."""


class Encoder:
    def __init__(self, model: str, runtime: Runtime, pipeline: Pipeline | None = None) -> None:
        self._pipeline = pipeline = pipeline or read_pipeline(model, runtime)
        folder = fetch_model(model, runtime)
        config = read_json(folder / "config.json")
        if config.get("is_encoder_decoder"):
            raise InputError(
                "unsupported_model",
                f"The model {model!r} is not a text encoder. Choose one such as BERT or RoBERTa.",
            )
        self._tokenizer = _load_tokenizer(folder, model)
        self._backend = _load_backend(model, folder, self._tokenizer, pipeline.pooling, runtime)
        self._projection = Projection(model, pipeline.steps, self._backend.width, runtime)
        self.width = max(self._backend.width, self._projection.width)
        """Where the two layers differ in width, the narrower ends in zeros."""

        marked = self._tokenizer.encode("a")
        start = marked.special_tokens_mask.index(0)
        end = len(marked.ids) - marked.special_tokens_mask[::-1].index(0)
        self._opening = np.array(marked.ids[:start], np.int64)
        self._closing = np.array(marked.ids[end:], np.int64)
        prompt = self._tokenizer.encode(pipeline.prompt.rstrip(), add_special_tokens=False)
        self._prompt_tokens = len(prompt.ids)
        # RoBERTa's first two positions are not for tokens.
        positions = config.get("max_position_embeddings", 514) - 2
        marks = len(self._opening) + len(self._closing)
        self._room: int = min(pipeline.window, positions) - marks

    def encode(self, texts: Sequence[str], report: Callable[[float], None]) -> NDArray[np.int8]:
        """Directions. A long text is the mean of its windows. `report` hears the share done."""
        windows, owners = [], []
        for owner, tokens in enumerate(self._tokenize(texts)):
            for window in self._windows(tokens):
                windows.append(window)
                owners.append(owner)
        lengths, owner_of = np.array([len(window) for window in windows]), np.array(owners)

        vectors = np.zeros((len(texts), 2, self.width), np.float32)
        done, total = 0, int(lengths.sum())
        batches = list(_batches(lengths, self._backend.batch_tokens))
        with ThreadPoolExecutor(self._backend.batches_at_once) as threads:
            pooled = threads.map(self._pool, ([windows[i] for i in b] for b in batches))
            for batch, found in zip(batches, pooled, strict=True):
                for owner, vector in zip(owner_of[batch].tolist(), found, strict=True):
                    vectors[owner] += vector
                done += int(lengths[batch].sum())
                report(done / max(total, 1))
        vectors *= 127 / np.abs(vectors).max(axis=2, keepdims=True).clip(1e-12)
        return np.rint(vectors).astype(np.int8)

    def _windows(self, tokens: Ints) -> Iterator[Ints]:
        """Each begins with the prompt, as a text of its own would."""
        prompt, tokens = tokens[: self._prompt_tokens], tokens[self._prompt_tokens :]
        count = -(-len(tokens) // max(1, self._room - len(prompt)))
        for part in np.array_split(tokens, count) if count > 1 else [tokens]:
            window = np.concatenate([self._opening, prompt, part, self._closing])
            # With a tokenizer that adds no marks, an empty text would have nothing to pool.
            yield window if len(window) else np.zeros(1, np.int64)

    def _pool(self, windows: Sequence[Ints]) -> NDArray[np.float32]:
        pooled = self._backend.pool(windows)
        vectors = np.zeros((len(windows), 2, self.width), np.float32)
        vectors[:, 0, : self._backend.width] = pooled[:, 0]
        vectors[:, 1, : self._projection.width] = self._projection(pooled[:, 1])
        return vectors

    def _tokenize(self, texts: Sequence[str]) -> Iterator[Ints]:
        step = max(1, _CHARACTERS_PER_CALL // max(1, *map(len, texts)))
        for start in range(0, len(texts), step):
            part = [self._pipeline.prepare(text) for text in texts[start : start + step]]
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
    model: str, folder: Path, tokenizer: Tokenizer, pooling: str, runtime: Runtime
) -> EncoderBackend:
    def on_torch(device: str) -> EncoderBackend:
        from labelsieve.models.embedding.torch_backend import TorchBackend

        return TorchBackend(folder, device, pooling, runtime.threads, model)

    if resolve_device(runtime) == "cuda":
        try:
            return on_torch("cuda")
        except RuntimeError as error:
            if runtime.device == "cuda" or not is_out_of_memory(error):
                raise
        release_gpu_memory()
        runtime.report.warn(
            "gpu_full", f"The GPU had no room for {model!r}, so the texts were encoded on the CPU."
        )
    config = read_json(folder / "config.json")
    if onnx_backend.supports(folder, config):
        proven = model in _PROVEN_IN_INT8
        return onnx_backend.OnnxBackend(
            folder, config, tokenizer, pooling, runtime.threads, proven=proven
        )
    return on_torch("cpu")


def _load_tokenizer(folder: Path, model: str) -> Tokenizer:
    try:
        if (folder / "tokenizer.json").exists():
            tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        else:
            from labelsieve.models.training.pretrained import load_tokenizer

            tokenizer = load_tokenizer(folder, model).backend_tokenizer
    except InputError:
        raise
    except Exception as error:  # tokenizers raises nothing narrower.
        raise cannot_load(model, f"its tokenizer cannot be read ({error})") from error
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
