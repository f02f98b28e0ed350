from functools import partial

import pytest

from tests.support import samples
from tests.support.deployment import environment, run_command


@pytest.fixture
def labelsieve(tmp_path, model_dir):
    """Runs the command in `tmp_path`, where topics.csv is waiting."""
    (tmp_path / "topics.csv").write_bytes(samples.as_csv(samples.topics()))
    return partial(run_command, environment(tmp_path, model_dir), cwd=tmp_path)
