from dataclasses import replace

import pytest

from tests.auto.helpers import Heard


@pytest.fixture(scope="session")
def embeddings(tmp_path_factory):
    return tmp_path_factory.mktemp("embeddings")


@pytest.fixture
def runtime(runtime, embeddings):
    """Shares one cache, so that the real encoder reads each text once."""
    return replace(runtime, cache_dir=embeddings, report=Heard())
