"""Uploads, checkpoints and models, at any fsspec URL.

All that belongs to a dataset lies under its folder, so erasing the folder erases all of it.
"""

from collections.abc import Iterator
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


def dataset_folder(dataset_id: str) -> str:
    return f"datasets/{dataset_id}"


def original_file(dataset_id: str) -> str:
    return f"{dataset_folder(dataset_id)}/original"


def job_folder(dataset_id: str, job_id: str) -> str:
    return f"{dataset_folder(dataset_id)}/jobs/{job_id}"


def attempt_folder(dataset_id: str, job_id: str, attempt: int) -> str:
    return f"{job_folder(dataset_id, job_id)}/{attempt}"


def training_task_file(dataset_id: str, verdict_id: str, arm_id: str) -> str:
    return f"{job_folder(dataset_id, verdict_id)}/lessons/{arm_id}"


def model_file(dataset_id: str, job_id: str, attempt: int) -> str:
    return f"{attempt_folder(dataset_id, job_id, attempt)}/model.zip"


class Storage:
    def __init__(self, url: str) -> None:
        try:
            # Other processes write here too, so a remembered listing would go stale.
            self._fs, self._root = url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InputError(
                "invalid_setting", f"LABELSIEVE_STORAGE_URL cannot be used: {error}"
            ) from error
        self._is_local = isinstance(self._fs, LocalFileSystem)

    def put(self, file: Path, key: str) -> None:
        with self._explained():
            if self._is_local:
                Path(self._path(key)).parent.mkdir(parents=True, exist_ok=True)
            self._fs.put_file(str(file), self._path(key))

    def fetch(self, key: str, scratch: Path) -> Path:
        """A local file to read and not to change. It is copied into `scratch` only if need be."""
        with self._explained():
            if self._is_local:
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

    def remove(self, key: str) -> None:
        """Removes a file, or a folder with all that is in it, if it is there."""
        with self._explained(), suppress(FileNotFoundError):
            self._fs.rm(self._path(key), recursive=True)

    def check(self) -> None:
        with self._explained():
            self._fs.makedirs(self._root, exist_ok=True)
            self._fs.info(self._root if self._is_local else self._root.partition("/")[0])

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}"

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
