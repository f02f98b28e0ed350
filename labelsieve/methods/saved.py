"""A job's model as one ZIP archive: the method's own files, and a manifest."""

import json
import platform
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from labelsieve import __version__
from labelsieve.arrays import Floats
from labelsieve.errors import InputError
from labelsieve.labels import LabelKind, kind_of
from labelsieve.methods import load_method
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.common import Schema, Task
from labelsieve.schemas.examples import Examples, Texts
from labelsieve.schemas.spec import JobSpec

_MANIFEST = "manifest.json"
_LIBRARIES = ("numpy", "onnxruntime", "scikit-learn", "tokenizers", "torch", "transformers")


class Manifest(Schema):
    format: Literal[1] = 1
    spec: JobSpec
    seed: int
    task: Task
    classes: list[str]
    paired: bool
    needs_class: bool = Field(False, exclude_if=lambda value: not value)
    """For multi-label rows: every row that it learnt from had a class, so each prediction has."""
    data_sha256: str
    versions: dict[str, str]

    @cached_property
    def kind(self) -> LabelKind:
        return kind_of(self.task, self.classes)


def describe(spec: JobSpec, examples: Examples, data_sha256: str) -> Manifest:
    versions = {"labelsieve": __version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    kind, labels = examples.kind, examples.labels[examples.labelled]
    return Manifest(
        spec=spec,
        seed=spec.seed,
        task=examples.task,
        classes=list(examples.classes),
        paired=examples.paired,
        needs_class=kind.has_parts and all(map(kind.label, np.unique(labels))),
        data_sha256=data_sha256,
        versions=versions,
    )


def pack(save: Callable[[Path], None], manifest: Manifest, scratch: Path) -> Path:
    folder, path = scratch / "model", scratch / "model.zip"
    folder.mkdir()
    save(folder)
    (folder / _MANIFEST).write_text(json.dumps(manifest.model_dump(), indent=2))
    with zipfile.ZipFile(path, "w") as archive:  # Not compressed: weights hardly shrink.
        for file in sorted(folder.rglob("*")):
            archive.write(file, file.relative_to(folder))
    return path


def unpack(path: Path, folder: Path) -> Path:
    try:
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder)
    except (zipfile.BadZipFile, FileNotFoundError, IsADirectoryError) as error:
        raise _not_a_model(path) from error
    return folder


def read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate(json.loads((folder / _MANIFEST).read_text()))
    except (FileNotFoundError, ValueError) as error:
        raise _not_a_model(folder) from error


def predict(folder: Path, texts: Texts, runtime: Runtime) -> Floats:
    """A probability per class, or one column of scores."""
    manifest = read_manifest(folder)
    count = len(manifest.spec.mapping.text or ()) or 1 + manifest.paired
    if any(len(row) != count for row in texts):
        wanted = {1: "single texts", 2: "pairs of texts"}.get(count, f"rows of {count} texts")
        raise InputError("mismatched_texts", f"This model was trained on {wanted}, and needs them.")
    if not texts:
        return np.empty((0, manifest.kind.outputs))
    return load_method(manifest.spec.method.name).predict(folder, texts, runtime)


def best_labels(manifest: Manifest, predictions: Floats) -> Floats:
    """As the numbers of `manifest.kind`."""
    if manifest.needs_class:
        likeliest = np.arange(predictions.shape[1]) == predictions.argmax(axis=1)[:, None]
        predictions = np.maximum(predictions, likeliest)
    return manifest.kind.rounded(manifest.kind.best(predictions))


def _not_a_model(path: Path) -> InputError:
    return InputError(
        "not_a_model", f"{path.name} is not a model that this version of labelsieve can read."
    )
