"""Copies of the workers' cache folders in the storage, so that no worker embeds what another has.

    embeddings/WORKSPACE/FOLDER/             the files of the cache folder of that name
    embeddings/WORKSPACE/FOLDER/datasets/ID  its marks: the datasets whose texts went into it
    datasets/ID/embeddings/WORKSPACE/FOLDER  each mark again, where the dataset's erasure finds it

As on a worker, a folder is erased with any of its datasets.
"""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from sqlalchemy import select

from labelsieve.db.tables import datasets
from labelsieve.errors import NotFoundError
from labelsieve.services.access.records import Record
from labelsieve.services.platform import caches, storage
from labelsieve.services.platform.backend import Backend

_ROOT, _MARKS = "embeddings", "datasets"


@dataclass(frozen=True)
class StoredEmbeddings:
    """As one job uses them. `folder` is the name of its own cache folder."""

    backend: Backend
    workspace: str
    folder: str
    dataset_ids: list[str]

    def address(self) -> dict[str, Any]:
        """What a shard's request needs, for its worker to store the file with the owner's."""
        return {"cache": self.folder, "dataset_ids": self.dataset_ids}

    @classmethod
    def of_shard(cls, backend: Backend, shard: Record) -> Self:
        return cls(backend, shard.workspace, shard.request["cache"], shard.request["dataset_ids"])

    def fetch(self, prefix: str) -> Iterator[None]:
        """Copies in the files of the job's datasets that begin with `prefix`. Yields after each."""
        with self._writing():
            pass  # It marks the folder, which another upload of these texts may have filled.
        files = self.backend.storage
        for place in sorted({p for id_ in self.dataset_ids for p in files.names(_index(id_))}):
            names = files.names(f"{_ROOT}/{place}")
            marks = [name.rpartition("/")[2] for name in names if name.startswith(f"{_MARKS}/")]
            wanted = [name for name in names if name.startswith(prefix)]
            if marks and wanted:
                local = self.backend.settings.cache_dir / place.rpartition("/")[2]
                with suppress(OSError):  # A full disk costs time, and no more.
                    caches.mark(local, marks)
                    for name in wanted:
                        self._copy(f"{_ROOT}/{place}/{name}", local / name)
                        yield

    def get(self, name: str) -> None:
        """Copies in the one file that `put` has given this name."""
        with suppress(OSError):
            local = self.backend.settings.cache_dir / self.folder
            self._copy(f"{_ROOT}/{self._place}/{name}", local / name)

    def put(self, file: Path) -> str:
        name = f"{file.parent.name}/{file.name}"
        with self._writing():
            self.backend.storage.put(file, f"{_ROOT}/{self._place}/{name}")
        return name

    def check_datasets(self) -> None:
        if gone := self._gone():
            raise NotFoundError("dataset_not_found", f"Dataset {gone[0]} has been deleted.")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """An erasure hides its dataset and then removes files. So one of the two sees the other."""
        files, marks = self.backend.storage, f"{_ROOT}/{self._place}/{_MARKS}"
        self.check_datasets()
        try:
            for dataset_id in set(self.dataset_ids) - set(files.names(marks)):
                files.touch(f"{_index(dataset_id)}/{self._place}")
                files.touch(f"{marks}/{dataset_id}")
            yield
        finally:
            for dataset_id in self._gone():
                files.remove(f"{_ROOT}/{self._place}")
                erase(self.backend, dataset_id)
                files.remove(_index(dataset_id))

    def _gone(self) -> list[str]:
        shown = select(datasets.c.id).where(datasets.c.hidden_since.is_(None))
        with self.backend.db.read() as connection:
            found = set(connection.scalars(shown.where(datasets.c.id.in_(self.dataset_ids))))
        return [dataset_id for dataset_id in self.dataset_ids if dataset_id not in found]

    def _copy(self, key: str, file: Path) -> None:
        if file.exists():
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(f"{uuid.uuid4().hex}.part")
        try:
            if self.backend.storage.get(key, draft):
                draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)

    @property
    def _place(self) -> str:
        return f"{_folder_of(self.workspace)}/{self.folder}"


def erase(backend: Backend, dataset_id: str) -> None:
    """Call it before the dataset's own folder is removed."""
    for place in backend.storage.names(_index(dataset_id)):
        backend.storage.remove(f"{_ROOT}/{place}")


def size(backend: Backend, workspace: str) -> int:
    return backend.storage.folder_size(f"{_ROOT}/{_folder_of(workspace)}")


def _folder_of(workspace: str) -> str:
    """A workspace's name need not be fit for a path."""
    return hashlib.sha256(workspace.encode()).hexdigest()[:16]


def _index(dataset_id: str) -> str:
    return f"{storage.dataset_folder(dataset_id)}/{_ROOT}"
