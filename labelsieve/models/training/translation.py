"""Back-translation with sequence-to-sequence models."""

import gzip
import hashlib
import json
import zlib
from collections.abc import Sequence
from contextlib import suppress
from uuid import uuid4

import numpy as np
import torch
from transformers import AutoModelForSeq2SeqLM

from labelsieve.models.hub import fetch_model
from labelsieve.models.runtime import Runtime
from labelsieve.models.training.batches import prediction_batches
from labelsieve.models.training.model import Advance
from labelsieve.models.training.pretrained import load_pretrained, prepare_device
from labelsieve.schemas.methods import BackTranslation

_TOKEN_BUDGET = 1024
_MAX_TOKENS = 256


def back_translate(texts: Sequence[str], options: BackTranslation, runtime: Runtime) -> list[str]:
    """The result is cached: it takes longer than training, and a resumed job needs it again."""
    key = hashlib.sha256(json.dumps([options.model_dump(), texts]).encode()).hexdigest()
    cached = runtime.cache_dir / f"translations-{key}.json.gz"
    with suppress(OSError, EOFError, ValueError, zlib.error):  # gzip's checksum finds any damage.
        return list(json.loads(gzip.decompress(cached.read_bytes())))

    def leg(start: int) -> Advance:
        return lambda fraction: runtime.report.progress("translating", start + fraction, 2)

    abroad = _translate([options.prompt + text for text in texts], options.model, runtime, leg(0))
    back_model = options.back_model or options.model
    home = _translate([options.back_prompt + text for text in abroad], back_model, runtime, leg(1))

    runtime.cache_dir.mkdir(parents=True, exist_ok=True)
    draft = cached.with_suffix(f".{uuid4().hex}")
    draft.write_bytes(gzip.compress(json.dumps(home).encode()))
    draft.replace(cached)
    return home


@torch.inference_mode()
def _translate(texts: list[str], name: str, runtime: Runtime, advance: Advance) -> list[str]:
    """Decodes greedily, so that the same texts always give the same translations."""
    device = prepare_device(runtime)
    model, tokenizer = load_pretrained(AutoModelForSeq2SeqLM, fetch_model(name, runtime), name)
    model.to(device)
    ids = tokenizer(texts, truncation=True, max_length=_MAX_TOKENS)["input_ids"]
    batches = prediction_batches(np.array([len(each) for each in ids]), _TOKEN_BUDGET)
    translations = [""] * len(texts)
    for done, rows in enumerate(batches, 1):
        inputs = tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt")
        longest = 2 * inputs["input_ids"].shape[1]
        outputs = model.generate(
            **inputs.to(device), do_sample=False, num_beams=1, max_new_tokens=longest
        )
        for row, output in zip(rows, outputs, strict=True):
            translations[row] = tokenizer.decode(output, skip_special_tokens=True)
        advance(done / len(batches))
    return translations
