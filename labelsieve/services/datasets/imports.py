"""Makes a dataset from a URL. Once its bytes are here, it is an upload like any other."""

from collections.abc import Callable
from pathlib import Path

from labelsieve.schemas.datasets import Dataset, ImportRequest
from labelsieve.services.datasets import datasets, sources, usage
from labelsieve.services.platform.backend import Scope


def create(scope: Scope, asked: ImportRequest) -> Dataset:
    with scope.backend.scratch() as scratch:
        path = scratch / "import"
        name = download(scope, asked.url, path)
        return datasets.create(scope, path, name, asked.reading)


def download(scope: Scope, url: str, path: Path, on_chunk: Callable[[], None] | None = None) -> str:
    """Writes the file to `path`, and gives its name. `on_chunk` may raise to break it off."""
    allowance = usage.allowance(scope)
    with sources.opened(scope.settings, url) as source, path.open("wb") as file:
        allowance.check(source.size or 0)
        for chunk in source.chunks:
            allowance.check(file.tell() + len(chunk))
            file.write(chunk)
            if on_chunk:
                on_chunk()
    return source.name
