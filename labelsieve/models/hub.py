"""Finds a pretrained model's files, and downloads the ones that are missing or damaged.

huggingface_hub does the transfer, with its retries and resumption. Which files to ask for is
settled here, from a listing kept in the model's folder. `snapshot_download` cannot do that for
these folders: it asks the hub on every call, and when told not to, it takes any folder that is not
empty for a whole model, even after a download that was cut short.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from labelsieve.errors import InputError, UnavailableError
from labelsieve.models import integrity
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
_HUB_NAME = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}(@[0-9a-f]{40})?", re.ASCII)
_LISTING = ".listing.json"
_LOCK_SECONDS = 5
_OF_FOLDER = "sha256:"


@dataclass(frozen=True)
class _Listing:
    revision: str
    """Kept so that files fetched months apart belong to the same model."""
    files: list[str]

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """None if it is missing or damaged."""
        try:
            saved = json.loads((folder / _LISTING).read_bytes())
            return cls(saved["revision"], saved["files"])
        except (OSError, ValueError, LookupError, TypeError):
            return None

    def write(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        draft = (folder / _LISTING).with_suffix(".draft")
        draft.write_text(json.dumps(asdict(self)))
        draft.replace(folder / _LISTING)

    def matching(self, patterns: Sequence[str]) -> list[str]:
        return [
            file
            for file in self.files
            if file.endswith(_SAFE_SUFFIXES)
            and any(fnmatchcase(file, p) and file.count("/") == p.count("/") for p in patterns)
        ]


def fetch_model(name: str, runtime: Runtime, patterns: Sequence[str] | None = None) -> Path:
    """Returns a folder that holds the model `name`: a local folder, or a hub name[@revision].

    `patterns` are globs for the files wanted, and one that matches nothing is no error. By default
    they are the config, the tokenizer and the weights, and the weights must exist. Each wanted file
    is checked, and the network is used only when one is missing or damaged.
    """
    wanted = patterns or CONFIG_FILES + TOKENIZER_FILES + WEIGHT_FILES
    if folder := _local_folder(name):
        _check_local(name, folder, wanted, runtime.report)
    else:
        folder = _download(name, runtime, wanted)
    if patterns is None and not _files(folder, WEIGHT_FILES):
        raise InputError(
            "unsupported_model",
            f"The model {name!r} has no model.safetensors. Other weight formats can run code, so "
            "they are not loaded. Convert it to safetensors, or choose another model.",
        )
    return folder


def cannot_load(name: str, reason: str) -> InputError:
    return InputError(
        "unsupported_model", f"The model {name!r} cannot be loaded: {reason}. Choose another model."
    )


def listed_files(folder: Path) -> list[str]:
    """All the files that the hub has for a downloaded model, fetched or not."""
    listing = _Listing.read(folder)
    return listing.files if listing else []


def model_stamp(name: str, runtime: Runtime) -> str:
    """Changes when the model does, and is quick to find. It holds only on this machine."""
    if folder := _local_folder(name):
        patterns = (*CONFIG_FILES, *TOKENIZER_FILES, "*.safetensors", "*/*.safetensors")
        return repr([integrity.stamp(file) for file in _files(folder, patterns)])
    return model_revision(name, runtime)


def model_revision(name: str, runtime: Runtime) -> str:
    """The hub's commit, or for a local folder a hash of its weights."""
    if folder := _local_folder(name):
        digests = " ".join(integrity.digest(file) for file in _files(folder, WEIGHT_FILES))
        return _OF_FOLDER + hashlib.sha256(digests.encode()).hexdigest()
    listing = _Listing.read(_download(name, runtime, ()))
    assert listing is not None
    return listing.revision


def at_revision(name: str, revision: str, runtime: Runtime) -> str:
    """The name under which `fetch_model` gives the model as it was at a `model_revision`."""
    if revision.startswith(_OF_FOLDER):
        if not _local_folder(name) or model_revision(name, runtime) != revision:
            raise InputError(
                "encoder_changed",
                f"The folder {name!r} does not hold the weights that this model was trained with. "
                "Put those back, or run the job again.",
            )
        return name
    pinned = f"{name.partition('@')[0]}@{revision}"
    listing = _Listing.read(_folder_for(name, runtime))
    current = listing is not None and listing.revision == revision
    return pinned if not current and _HUB_NAME.fullmatch(pinned) else name


def _local_folder(name: str) -> Path | None:
    # Path's own methods raise on an unknown user or an overlong name.
    folder = Path(os.path.expanduser(name))  # noqa: PTH111
    return folder if name and os.path.isdir(folder) else None  # noqa: PTH112


def _files(folder: Path, patterns: Sequence[str]) -> list[Path]:
    return sorted({file for pattern in patterns for file in folder.glob(pattern) if file.is_file()})


def _check_local(name: str, folder: Path, patterns: Sequence[str], report: Reporter) -> None:
    """The user's own files cannot be mended. Only a copy of a download has hashes to check."""
    copied = (folder / _LISTING).exists()
    for path in _files(folder, patterns):
        file, weights = path.relative_to(folder).as_posix(), path.suffix == ".safetensors"
        etag = integrity.download_record(folder, file)[1] if copied and weights else ""
        if not integrity.is_whole(path, etag):
            raise InputError(
                "unsupported_model",
                f"The model {name!r} cannot be loaded: its {file} is damaged or cut short. Copy "
                "that file again, or choose another model.",
            )
        if weights and not etag and (matrix := integrity.blank_matrix(path)):
            report.warn(
                "blank_weights",
                f"In the model {name!r}, {matrix} of {file} has a long run of zeros. Unless the "
                "model was pruned, the file is damaged and the results unsound. Copy it again.",
            )


def _folder_for(name: str, runtime: Runtime) -> Path:
    if not _HUB_NAME.fullmatch(name):
        raise InputError(
            "unknown_model",
            f"The model {name!r} is neither a folder nor a hub name such as "
            "'sentence-transformers/all-MiniLM-L6-v2'.",
        )
    return runtime.model_dir / name.replace("/", "--")


def _download(name: str, runtime: Runtime, patterns: Sequence[str]) -> Path:
    folder = _folder_for(name, runtime)
    listing = _Listing.read(folder)
    lacking = _lacking(folder, listing.matching(patterns)) if listing else [_LISTING]
    if not lacking:
        return folder
    damaged = [file for file in lacking if (folder / file).exists()]
    try:
        runtime.model_dir.mkdir(parents=True, exist_ok=True)
        with _locked(folder, runtime.report):
            _download_lacking(name, folder, patterns, runtime.report)
    except Exception as error:  # The hub's client raises its own errors, its transport's and OS's.
        raise _explain(name, error, [folder / file for file in damaged]) from error
    return folder


def _lacking(folder: Path, files: list[str]) -> list[str]:
    def is_whole(file: str) -> bool:
        with suppress(OSError):
            return integrity.is_whole(folder / file, integrity.download_record(folder, file)[1])
        return False

    return [file for file in files if not is_whole(file)]


@contextmanager
def _locked(folder: Path, report: Reporter) -> Iterator[None]:
    """A job that waited in silence for another's long download would count as stalled."""
    lock = FileLock(f"{folder}.lock")
    while not lock.is_locked:
        try:
            lock.acquire(timeout=_LOCK_SECONDS)
        except Timeout:
            report.progress("waiting for the model", 0, 1)
    try:
        yield
    finally:
        lock.release()


def _download_lacking(name: str, folder: Path, patterns: Sequence[str], report: Reporter) -> None:
    from huggingface_hub import hf_hub_download  # Slow to import, and seldom needed.

    repository, _, revision = name.partition("@")
    listing = _Listing.read(folder) or _download_listing(repository, revision, folder)
    lacking = _lacking(folder, listing.matching(patterns))
    progress = _WeightsProgress([f for f in lacking if f.endswith(_WEIGHT_SUFFIXES)], report)
    for file in lacking:
        # A file that is copied from the user's own Hugging Face cache updates no bar.
        progress.advance(file, 0)
        download = partial(
            hf_hub_download,
            repository,
            file,
            revision=listing.revision,
            local_dir=folder,
            tqdm_class=_silent_bar(partial(progress.advance, file)),
        )
        if not (folder / file).exists():
            download()
        if _lacking(folder, [file]):
            download(force_download=True)  # Past that cache too, whose copy may be the bad one.
        if _lacking(folder, [file]):
            raise OSError(f"its {file} arrived damaged")
        progress.advance(file, 1)


def _download_listing(repository: str, revision: str, folder: Path) -> _Listing:
    from huggingface_hub import model_info

    # Files that have outlived their listing say which revision they are of.
    known = (integrity.download_record(folder, file.name)[0] for file in folder.glob("*"))
    info = model_info(repository, revision=revision or max(known, default="") or None, timeout=30)
    listing = _Listing(str(info.sha), [sibling.rfilename for sibling in info.siblings or ()])
    listing.write(folder)
    return listing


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


def _explain(name: str, error: Exception, damaged: list[Path]) -> InputError | UnavailableError:
    reason = (str(error) or type(error).__name__).splitlines()[0].rstrip(".")
    if damaged:
        return UnavailableError(
            "model_unavailable",
            f"The model {name!r} has a damaged file, {damaged[0]}, which could not be downloaded "
            f"again: {reason}. With the network up, run: labelsieve fetch {name}",
        )
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403, 404):
        return InputError(
            "unknown_model",
            f"The model hub has no model {name!r} that may be downloaded (HTTP {status}). Check "
            "the name, and set HF_TOKEN if the model is private.",
        )
    return UnavailableError(
        "model_unavailable",
        f"The model {name!r} could not be downloaded: {reason}. Check the network and the disk, "
        "or copy the model to this machine and give its folder as the model.",
    )
