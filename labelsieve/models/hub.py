"""Finds a pretrained model's files, and downloads the ones that are missing.

huggingface_hub does the transfer, with its retries and resumption. Which files to ask for is
settled here, from a listing kept in the model's folder. `snapshot_download` cannot do that for
these folders: it asks the hub on every call, and when told not to, it takes any folder that is not
empty for a whole model, even after a download that was cut short.
"""

import json
import os
import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from labelsieve.errors import InputError, UnavailableError
from labelsieve.models.runtime import Reporter, Runtime

CONFIG_FILES = ("config.json", "generation_config.json")
TOKENIZER_FILES = (
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "*.model",
    "*.spm",
)
WEIGHT_FILES = ("model.safetensors", "model-*.safetensors", "model.safetensors.index.json")

_WEIGHT_SUFFIXES = (".safetensors", ".onnx", ".onnx_data")
# Whatever a caller's patterns say: loading a pickle or a script runs a stranger's code.
_SAFE_SUFFIXES = (".json", ".txt", ".model", ".spm", *_WEIGHT_SUFFIXES)
_HUB_NAME = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
_LISTING = ".listing.json"


def fetch_model(name: str, runtime: Runtime, patterns: Sequence[str] | None = None) -> Path:
    """Returns a folder that holds the model `name`, which is a local folder or a name on the hub.

    `patterns` are globs for the files wanted, and one that matches nothing is no error. By default
    they are the config, the tokenizer and the weights, and the weights must exist. The network is
    used only when a wanted file has not been downloaded before.
    """
    # Path's own methods raise on an unknown user or an overlong name.
    folder = Path(os.path.expanduser(name))  # noqa: PTH111
    if not (name and os.path.isdir(folder)):  # noqa: PTH112
        folder = _download(name, runtime, patterns or CONFIG_FILES + TOKENIZER_FILES + WEIGHT_FILES)
    if patterns is None and not any(any(folder.glob(pattern)) for pattern in WEIGHT_FILES):
        raise InputError(
            "unsupported_model",
            f"The model {name!r} has no model.safetensors. Other weight formats can run code, so "
            "they are not loaded. Convert it to safetensors, or choose another model.",
        )
    return folder


def _download(name: str, runtime: Runtime, patterns: Sequence[str]) -> Path:
    if not _HUB_NAME.fullmatch(name):
        raise InputError(
            "unknown_model",
            f"The model {name!r} is neither a folder nor a hub name such as "
            "'sentence-transformers/all-MiniLM-L6-v2'.",
        )
    folder = runtime.model_dir / name.replace("/", "--")
    if (folder / _LISTING).exists() and not _missing(folder, patterns):
        return folder
    try:
        runtime.model_dir.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            _download_missing(name, folder, patterns, runtime.report)
    except Exception as error:  # The hub's client raises its own errors, its transport's and OS's.
        raise _explain(name, error) from error
    return folder


def _missing(folder: Path, patterns: Sequence[str]) -> list[str]:
    return [
        file
        for file in json.loads((folder / _LISTING).read_text())["files"]
        if file.endswith(_SAFE_SUFFIXES)
        and any(fnmatchcase(file, glob) and file.count("/") == glob.count("/") for glob in patterns)
        and not (folder / file).exists()
    ]


def _download_missing(name: str, folder: Path, patterns: Sequence[str], report: Reporter) -> None:
    from huggingface_hub import hf_hub_download, model_info  # Slow to import, and seldom needed.

    listing = folder / _LISTING
    if not listing.exists():
        # The revision is kept so that files fetched months apart belong to the same model.
        info = model_info(name, timeout=30)
        files = [sibling.rfilename for sibling in info.siblings or ()]
        folder.mkdir(exist_ok=True)
        draft = listing.with_suffix(".draft")
        draft.write_text(json.dumps({"revision": info.sha, "files": files}))
        draft.replace(listing)
    revision = json.loads(listing.read_text())["revision"]
    missing = _missing(folder, patterns)
    progress = _WeightsProgress([f for f in missing if f.endswith(_WEIGHT_SUFFIXES)], report)
    for file in missing:
        # A file that is copied from the user's own Hugging Face cache updates no bar.
        progress.advance(file, 0)
        bar = _silent_bar(partial(progress.advance, file))
        hf_hub_download(name, file, revision=revision, local_dir=folder, tqdm_class=bar)
        progress.advance(file, 1)


class _WeightsProgress:
    """One figure for all the weight files, which never falls. The other files take no time."""

    def __init__(self, files: list[str], report: Reporter) -> None:
        self._shares = dict.fromkeys(files, 0.0)
        self._report = report

    def advance(self, file: str, share: float) -> None:
        # Xet keeps two bars for a file, of bytes received and of bytes written, and one lags.
        if file in self._shares and share >= self._shares[file]:
            self._shares[file] = share
            done = sum(self._shares.values())
            self._report.progress("downloading the model", done, len(self._shares))


def _silent_bar(advance: Callable[[float], None]) -> Any:
    """A tqdm class that draws nothing, and tells `advance` what share of a file has come."""
    from tqdm import tqdm

    class SilentBar(tqdm):  # type: ignore[misc]
        def __init__(self, total: int | None = None, initial: int = 0, **_: object) -> None:
            super().__init__(total=total, initial=initial, disable=True)

        def update(self, n: float = 1) -> None:
            self.n += n
            if self.total:
                advance(min(self.n / self.total, 1))

    return SilentBar


def _explain(name: str, error: Exception) -> InputError | UnavailableError:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403, 404):
        return InputError(
            "unknown_model",
            f"The model hub has no model {name!r} that may be downloaded (HTTP {status}). Check "
            "the name, and set HF_TOKEN if the model is private.",
        )
    reason = (str(error) or type(error).__name__).splitlines()[0].rstrip(".")
    return UnavailableError(
        "model_unavailable",
        f"The model {name!r} could not be downloaded: {reason}. Check the network and the disk, "
        "or copy the model to this machine and give its folder as the model.",
    )
