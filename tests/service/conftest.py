import pytest

from labelsieve.services.platform.backend import Backend, Scope
from labelsieve.settings import Settings
from tests.support import samples


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'test.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def scope(tmp_path, database_url):
    """A backend in this process, with nothing running its jobs."""
    urls = {"database_url": database_url, "broker_url": None, "storage_url": None}
    backend = Backend.open(Settings(data_dir=tmp_path / "data", **urls))
    yield Scope(backend)
    backend.db.close()


@pytest.fixture(scope="session")
def cleaned(deployment):
    """A job that has cleaned `samples.topics()`. Tests only read it."""
    return deployment.clean(samples.as_csv(samples.topics()), "topics.csv")
