"""`labelsieve.load_model`: a job's downloaded model, ready to label texts."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from labelsieve.arrays import Floats
from labelsieve.methods import saved
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.common import Label
from labelsieve.settings import load_settings

Rows = Iterable[str | Sequence[str]]


def load_model(path: str | os.PathLike[str]) -> "Model":
    """Opens the archive that `GET /v1/jobs/{id}/model` gives."""
    return Model(Path(path))


class Model:
    def __init__(self, archive: Path) -> None:
        self._home = tempfile.TemporaryDirectory(prefix="labelsieve-model-")
        self._folder = saved.unpack(archive, Path(self._home.name))
        self.manifest = saved.read_manifest(self._folder)
        """The job's spec and seed, the classes, the data's hash and the versions used."""

    def predict(self, texts: Rows) -> list[Label]:
        """A class name or a score for each text, or for each pair of texts."""
        numbers = saved.best_labels(self.manifest, self.predict_values(texts)).tolist()
        return list(map(self.manifest.kind.label, numbers))

    def predict_values(self, texts: Rows) -> Floats:
        """A probability for each of `manifest.classes`, or one column of scores."""
        given = [texts] if isinstance(texts, str) else texts
        rows = [(row,) if isinstance(row, str) else tuple(row) for row in given]
        with tempfile.TemporaryDirectory() as scratch:
            runtime = Runtime.of(load_settings(), Path(scratch) / "cache", Path(scratch))
            return saved.predict(self._folder, rows, runtime)
