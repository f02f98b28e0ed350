"""Uploads, checkpoints and models, at any fsspec URL.

All that belongs to one dataset lies under its folder, so erasing the folder erases all of it.
Embeddings may belong to several: see `stored_embeddings`.
"""

import os
import shutil
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from labelsieve.errors import InputError, UnavailableError


@dataclass(frozen=True)
class Download:
    name: str
    media_type: str
    chunks: Iterator[bytes]

    def close(self) -> None:
        """Frees the files and folders that a download still holds if it was not read to its end."""
        if isinstance(self.chunks, Generator):
            self.chunks.close()


def dataset_folder(dataset_id: str) -> str:
    return f"datasets/{dataset_id}"


def original_file(dataset_id: str) -> str:
    return f"{dataset_folder(dataset_id)}/original"


def job_folder(dataset_id: str, job_id: str) -> str:
    return f"{dataset_folder(dataset_id)}/jobs/{job_id}"


def attempt_folder(dataset_id: str, job_id: str, attempt: int) -> str:
    return f"{job_folder(dataset_id, job_id)}/{attempt}"


def training_task_folder(dataset_id: str, verdict_id: str) -> str:
    return f"{job_folder(dataset_id, verdict_id)}/lessons"


def shard_folder(dataset_id: str, job_id: str, attempt: int) -> str:
    return f"{attempt_folder(dataset_id, job_id, attempt)}/shards"


def model_file(dataset_id: str, job_id: str, attempt: int) -> str:
    return f"{attempt_folder(dataset_id, job_id, attempt)}/model.zip"


def local_copies(scratch_dir: Path) -> dict[str, list[Path]]:
    """For each dataset's id, the copies of its files that `Storage.fetch` has made here."""
    copies: dict[str, list[Path]] = {}
    for folder, _, names in os.walk(scratch_dir):
        for name in names:
            if name.startswith("datasets-"):
                copies.setdefault(name.split("-")[1], []).append(Path(folder, name))
    return copies


def remove_copy(copy: Path) -> None:
    with suppress(OSError):  # Windows keeps a file that is open. Tidying comes back to it.
        copy.unlink()


class Storage:
    def __init__(self, url: str) -> None:
        try:
            # Other processes write here too, so a remembered listing would go stale.
            self._fs, self._root = url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InputError(
                "invalid_setting", f"LABELSIEVE_STORAGE_URL cannot be used: {error}"
            ) from error
        self.is_local = isinstance(self._fs, LocalFileSystem)

    def put(self, file: Path, key: str) -> None:
        with self._explained():
            self._fs.put_file(str(file), self._new_path(key))

    def touch(self, key: str) -> None:
        """Makes an empty file."""
        with self._explained():
            self._fs.pipe_file(self._new_path(key), b"")

    def get(self, key: str, file: Path) -> bool:
        """Copies it to `file`. False if there is no such key."""
        with self._explained(), suppress(FileNotFoundError):
            self._fs.get_file(self._path(key), str(file))
            return True
        return False

    def fetch(self, key: str, scratch: Path) -> Path:
        """A local file to read and not to change. It is copied into `scratch` only if need be."""
        with self._explained():
            if self.is_local:
                return Path(self._path(key)).resolve(strict=True)
            copy = scratch / key.replace("/", "-")
            self._fs.get_file(self._path(key), str(copy))
            return copy

    def chunks(self, key: str) -> Iterator[bytes]:
        with self._explained(), self._fs.open(self._path(key), "rb") as file:
            while chunk := file.read(1 << 20):
                yield chunk

    def exists(self, key: str) -> bool:
        with self._explained():
            return bool(self._fs.exists(self._path(key)))

    def size(self, key: str) -> int:
        """0 if there is no such file."""
        with self._explained(), suppress(FileNotFoundError):
            return int(self._fs.size(self._path(key)))
        return 0

    def folder_size(self, folder: str) -> int:
        with self._explained(), suppress(FileNotFoundError):
            found = self._fs.find(self._path(folder), detail=True)
            return sum(int(file["size"]) for file in found.values())
        return 0

    def names(self, folder: str) -> list[str]:
        """Of all the files under `folder`, each from there on."""
        with self._explained(), suppress(FileNotFoundError):
            start = f"{self._path(folder)}/"
            return [path.removeprefix(start) for path in self._fs.find(self._path(folder))]
        return []

    def remove(self, key: str) -> None:
        """Removes a file, or a folder with all that is in it, and checks that it is gone."""
        path = self._path(key)
        with self._explained():
            with suppress(FileNotFoundError):
                if self.is_local and self._fs.isdir(path):
                    # It goes on past the files that another process is removing too.
                    shutil.rmtree(path, ignore_errors=True)
                else:
                    self._fs.rm(path, recursive=True)
            # s3fs does not report the keys that a bulk delete was refused.
            left = self._fs.find(path)
        if left:
            raise UnavailableError(
                "storage_unavailable",
                f"The file storage kept {len(left)} of the files under {key}. Check that "
                "labelsieve may delete there (on S3, s3:DeleteObject).",
            )

    def check(self) -> None:
        """A local folder is made if it is missing. A bucket never is: its name may be mistyped."""
        with self._explained():
            if self.is_local:
                self._fs.makedirs(self._root, exist_ok=True)
            self._fs.info(self._root if self.is_local else self._root.partition("/")[0])

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}"

    def _new_path(self, key: str) -> str:
        if self.is_local:
            Path(self._path(key)).parent.mkdir(parents=True, exist_ok=True)
        return self._path(key)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each kind of storage has its own errors.
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise UnavailableError(
                "storage_unavailable",
                f"The file storage cannot be used just now: {cause}. Check its free space, and "
                "that the server and the workers have the same LABELSIEVE_STORAGE_URL.",
            ) from error
