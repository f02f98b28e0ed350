"""Loads a transformers model safely and quietly, and chooses how it computes."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from labelsieve.models.hardware import has_native_bf16, is_out_of_memory, resolve_device
from labelsieve.models.hub import cannot_load
from labelsieve.models.runtime import Runtime

_SAFELY = {"local_files_only": True, "trust_remote_code": False}


def load_pretrained(auto_class: Any, folder: Path, name: str) -> tuple[Any, Any]:
    """Returns the model in `folder` and its tokenizer. `name` is what the user called it."""
    # cuDNN plans its attention anew for each shape of batch, and batches here have hundreds.
    torch.backends.cuda.enable_cudnn_sdp(False)
    with _loading(name):
        model, loaded = auto_class.from_pretrained(
            folder,
            use_safetensors=True,
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,  # They are refused below, by name.
            **_SAFELY,
        )
    # transformers fills these at random. Nothing reads a bare encoder's pooler, which many lack.
    unused = ("pooler.",) if auto_class is transformers.AutoModel else ()
    keys = [*loaded["missing_keys"], *(key for key, *_ in loaded["mismatched_keys"])]
    if lacking := sorted(key for key in keys if not key.startswith(unused)):
        reason = (
            f"its files lack {len(lacking)} of the weights that its config.json calls for, "
            f"such as {lacking[0]}"
        )
        if getattr(model.config, "auto_map", None):
            reason += ". It needs code of its own, which is never run"
        raise cannot_load(name, reason)
    return model, load_tokenizer(folder, name)


def load_tokenizer(folder: Path, name: str) -> Any:
    with _loading(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_SAFELY)
    # With no files to read, transformers makes a tokenizer to which every word is unknown.
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise cannot_load(name, "it has no tokenizer.json or vocabulary")
    return tokenizer


@contextmanager
def _loading(name: str) -> Iterator[None]:
    # Its progress bars and its notes on unused weights would break up labelsieve's own output.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Recommended: pip install")
            yield
    except Exception as error:  # Each of the libraries under transformers raises its own.
        if is_out_of_memory(error):
            raise
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise cannot_load(name, reason) from error


def prepare_device(runtime: Runtime) -> torch.device:
    torch.set_num_threads(runtime.threads)
    return torch.device(resolve_device(runtime))


def compute_dtype(device: torch.device) -> torch.dtype:
    """The fastest type to multiply in. Weights, outputs and losses stay in float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    return torch.bfloat16 if has_native_bf16() else torch.float32
