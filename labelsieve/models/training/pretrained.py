"""Loads a transformers model safely and quietly, and chooses how it computes."""

from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from labelsieve.errors import InputError
from labelsieve.models.hardware import has_native_bf16, resolve_device
from labelsieve.models.runtime import Runtime


def load_pretrained(auto_class: Any, folder: Path, name: str) -> tuple[Any, Any]:
    """Returns the model in `folder` and its tokenizer. `name` is what the user called it."""
    # Its progress bars and its notes on unused weights would break up labelsieve's own output.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    safely = {"local_files_only": True, "trust_remote_code": False}
    try:
        model = auto_class.from_pretrained(
            folder, use_safetensors=True, dtype=torch.float32, **safely
        )
        return model, transformers.AutoTokenizer.from_pretrained(folder, **safely)
    except (OSError, ValueError, SafetensorError) as error:
        reason = str(error).strip().splitlines()[0].rstrip(".")
        raise InputError(
            "unsupported_model",
            f"The model {name!r} cannot be loaded: {reason}. Choose another model.",
        ) from error


def prepare_device(runtime: Runtime) -> torch.device:
    torch.set_num_threads(runtime.threads)
    return torch.device(resolve_device(runtime))


def compute_dtype(device: torch.device) -> torch.dtype:
    """The fastest type to multiply in. Weights, outputs and losses stay in float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    return torch.bfloat16 if has_native_bf16() else torch.float32
