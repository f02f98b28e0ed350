"""The folders of cached embeddings on this machine.

A folder is named after a workspace and a set of texts, so a new upload of the same texts finds it.
It is marked with every dataset whose texts went into it, and erased with any of them. A job
writes to one folder, and reads every folder that is marked with a dataset of its own.
"""

import hashlib
import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from labelsieve.schemas.examples import Texts
from labelsieve.settings import Settings

_MARK = ".dataset"
_MARKING_SECONDS = 10


def folder_for(root: Path, workspace: str, texts: Texts, dataset_ids: Iterable[str]) -> Path:
    digest = hashlib.sha256(workspace.encode())
    for text in sorted({text for row in texts for text in row}):
        digest.update(b"\0" + text.encode())
    folder = root / digest.hexdigest()[:32]
    mark(folder, dataset_ids)
    return folder


def mark(folder: Path, dataset_ids: Iterable[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for dataset_id in dataset_ids:
        (folder / f"{dataset_id}{_MARK}").touch()


def folders_of(root: Path, dataset_ids: Iterable[str]) -> list[Path]:
    """Those that may hold texts of these datasets. From now on they count as just used."""
    marks = {f"{dataset_id}{_MARK}" for dataset_id in dataset_ids}
    folders = sorted({file.parent for file in root.glob(f"*/*{_MARK}") if file.name in marks})
    for folder in folders:
        with suppress(FileNotFoundError):
            os.utime(folder)
    return folders


def dataset_ids(settings: Settings) -> set[str]:
    return {file.stem for file in settings.cache_dir.glob(f"*/*{_MARK}")}


def erase(settings: Settings, dataset_id: str) -> None:
    for file in list(settings.cache_dir.glob(f"*/{dataset_id}{_MARK}")):
        shutil.rmtree(file.parent, ignore_errors=True)


def erase_unmarked(settings: Settings) -> None:
    """A job that was still embedding when its folder was erased makes it again, with no mark."""
    for folder in settings.cache_dir.glob("*"):
        with suppress(FileNotFoundError):
            settled = time.time() - folder.stat().st_ctime > _MARKING_SECONDS
            if settled and not any(folder.glob(f"*{_MARK}")):
                shutil.rmtree(folder, ignore_errors=True)


def trim(settings: Settings, in_use: set[str]) -> None:
    """Removes the folders unused for longest, until the cache is within its limit."""
    usage = []
    for folder in settings.cache_dir.glob("*"):
        with suppress(FileNotFoundError):  # Another process is trimming too.
            stats = [file.stat() for file in (folder, *folder.rglob("*"))]
            usage.append((max(s.st_mtime for s in stats), sum(s.st_size for s in stats), folder))
    excess = sum(size for _, size, _ in usage) - settings.embedding_cache_bytes
    for _, size, folder in sorted(usage):
        if excess > 0 and not any((folder / f"{name}{_MARK}").exists() for name in in_use):
            shutil.rmtree(folder, ignore_errors=True)
            excess -= size
