"""Tells whether a model's files are whole."""

import hashlib
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

_HASHES = {40: "sha1", 64: "sha256"}
_BLANK_BYTES = 16_384
"""More than the row of zeros that a padding token has, and more than training ever leaves."""


def download_record(folder: Path, file: str) -> tuple[str, str]:
    """The revision and the ETag that huggingface_hub noted for a file, each empty if unknown."""
    try:
        record = (folder / ".cache/huggingface/download" / f"{file}.metadata").read_bytes()
    except OSError:
        return "", ""
    found = re.match(rb"([0-9a-f]{40})\s+(?:([0-9a-f]{64}|[0-9a-f]{40})\s)?", record)
    return (found[1].decode(), (found[2] or b"").decode()) if found else ("", "")


def is_whole(path: Path, etag: str = "") -> bool:
    """Whether the file has the hash `etag` or, with none given, is at least well formed."""
    return _is_whole(path, etag, stamp(path))


def stamp(path: Path) -> tuple[int, int, int]:
    """Changes whenever the file is written to."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=256)
def _is_whole(path: Path, etag: str, stamp: tuple[int, int, int]) -> bool:
    """A process reads a file through once, however often it loads the model."""
    if etag:
        # The hub names a large file by the hash of its bytes, and a small one as git does.
        openings = (b"", b"blob %d\0" % stamp[0])
        return any(digest(path, _HASHES[len(etag)], opening) == etag for opening in openings)
    try:
        if path.suffix == ".json":
            json.loads(path.read_bytes())
        elif path.suffix == ".safetensors":
            safe_open(path, "numpy")
    except (ValueError, SafetensorError):
        return False
    return True


def digest(path: Path, algorithm: str = "sha256", opening: bytes = b"") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, opening)).hexdigest()


def blank_matrix(path: Path) -> str | None:
    """The name of a matrix in a safetensors file that has a long run of zeros, as a bad copy does.

    It is the only sign of such damage where no hash is known.
    """
    return _blank_matrix(path, stamp(path))


@lru_cache(maxsize=64)
def _blank_matrix(path: Path, stamp: tuple[int, int, int]) -> str | None:
    for name, tensor, content in mapped_tensors(path):
        if len(tensor["shape"]) > 1 and "F" in tensor["dtype"]:
            blocks = content[: len(content) - len(content) % _BLANK_BYTES]
            if not blocks.reshape(-1, _BLANK_BYTES).max(axis=1).all():
                return name
    return None


def mapped_tensors(path: Path) -> Iterator[tuple[str, dict[str, Any], NDArray[np.uint8]]]:
    """The name, description and bytes of each in a safetensors file. Bytes are read on use."""
    content = np.asarray(np.memmap(path, np.uint8, "r"))
    data = 8 + int.from_bytes(content[:8].tobytes(), "little")
    for name, tensor in json.loads(content[8:data].tobytes()).items():
        if name != "__metadata__":
            start, end = tensor["data_offsets"]
            yield name, tensor, content[data + start : data + end]
