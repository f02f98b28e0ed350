"""Temporary folders in the data directory. A lock on each tells whether its owner still lives."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_LOCKING_SECONDS = 10
"""A younger folder may be about to be locked."""
_STALE_SECONDS = 24 * 3600


@contextmanager
def scratch_folder(root: Path, owner: str) -> Iterator[Path]:
    with (
        tempfile.TemporaryDirectory(prefix=f"{owner}.", dir=root, ignore_cleanup_errors=True) as at,
        _locked(Path(at)),
    ):
        yield Path(at)


def is_abandoned(folder: Path) -> bool:
    """Where folders cannot be locked, as on Windows, only a day of disuse shows it."""
    age = time.time() - folder.stat().st_mtime
    if age < _LOCKING_SECONDS:
        return False
    with _locked(folder) as free:
        return age > _STALE_SECONDS if free is None else free


@contextmanager
def _locked(folder: Path) -> Iterator[bool | None]:
    """False if another holds the lock, and None if this file system has no such locks."""
    if sys.platform == "win32":
        yield None
        return
    import fcntl

    handle, taken = os.open(folder, os.O_RDONLY), None
    try:
        with suppress(OSError):
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                taken = True
            except BlockingIOError:
                taken = False
        yield taken
    finally:
        os.close(handle)
