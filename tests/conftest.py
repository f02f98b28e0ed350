import os
from pathlib import Path

import pytest

from labelsieve.models.runtime import Runtime


@pytest.fixture(scope="session")
def model_dir():
    """Outlives the test run, so that real models are downloaded once."""
    default = Path.home() / ".cache" / "labelsieve-tests" / "models"
    return Path(os.environ.get("LABELSIEVE_MODEL_DIR") or default)


@pytest.fixture
def runtime(tmp_path, model_dir):
    (tmp_path / "scratch").mkdir()
    return Runtime(model_dir, cache_dir=tmp_path / "cache", scratch_dir=tmp_path / "scratch")
