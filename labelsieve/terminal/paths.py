"""Checks the paths that a user names, and writes a file so that it is whole or not there."""

import os
import re
import secrets
from collections.abc import Iterable
from pathlib import Path

from labelsieve.errors import InputError, disk_full

PathLike = str | os.PathLike[str]


def is_url(name: object) -> bool:
    return isinstance(name, str) and re.match(r"[A-Za-z][A-Za-z0-9]+://", name) is not None


def source(name: PathLike) -> Path | str:
    """A file that can be read, or a URL, which a `Path` would spoil."""
    return str(name) if is_url(name) else readable(Path(name))


def readable(path: Path) -> Path:
    if not path.exists():
        raise InputError("file_not_found", f"There is no file {path}.")
    if not path.is_file() or not os.access(path, os.R_OK):
        raise InputError("file_unreadable", f"{path} is not a file that can be read.")
    return path


def read_text(path: Path) -> str:
    try:
        return readable(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("file_unreadable", f"{path} must be plain text, in UTF-8.") from None


def check_target(target: Path, *inputs: Path | str | None) -> None:
    """Fails now for what would fail only after the work is done. An input may be a URL."""
    files = [path for path in inputs if isinstance(path, Path) and path.exists()]
    if target.exists() and any(map(target.samefile, files)):
        raise InputError(
            "output_is_input", f"{target} is an input, and is never overwritten. Name another file."
        )
    if target.is_dir():
        raise InputError("invalid_output", f"{target} is a folder. Name a file.")
    folder = target.resolve().parent
    if not _is_stream(target) and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(
            "invalid_output", f"The folder {folder} is not there, or cannot be written to."
        )


def write_whole(target: Path, chunks: Iterable[bytes]) -> None:
    if _is_stream(target):
        with target.open("wb") as stream:
            return stream.writelines(chunks)
    target = target.resolve()
    draft = target.with_name(f".{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if full := disk_full(error):
            raise full from error
        raise
    finally:
        draft.unlink(missing_ok=True)


def _is_stream(target: Path) -> bool:
    """Such as /dev/null or a pipe, which renaming a file onto would destroy."""
    return target.exists() and not target.is_file() and not target.is_dir()
