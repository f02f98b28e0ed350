from types import SimpleNamespace

import pytest
import s3fs
from moto.server import ThreadedMotoServer

from labelsieve.db.types import new_id
from labelsieve.services.platform.backend import Backend, Scope
from labelsieve.settings import Settings
from tests.support import samples
from tests.support.servers import HOST, free_port
from tests.support.site import Site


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


@pytest.fixture
def site():
    with Site() as running:
        yield running


@pytest.fixture(scope="session")
def s3_environment():
    port = free_port()
    server = ThreadedMotoServer(HOST, port, verbose=False)
    server.start()
    yield {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    server.stop()


@pytest.fixture
def bucket(s3_environment, monkeypatch):
    """A new bucket on a local S3, which this process and those that it starts then use."""
    for variable, value in s3_environment.items():
        monkeypatch.setenv(variable, value)
    fs, name = s3fs.S3FileSystem(use_listings_cache=False), new_id("b").replace("_", "-")
    fs.mkdir(name)
    return SimpleNamespace(fs=fs, name=name, url=f"s3://{name}/sieve", files=lambda: fs.find(name))


@pytest.fixture(scope="session")
def cleaned(deployment):
    """A job that has cleaned `samples.topics()`. Tests only read it."""
    return deployment.clean(samples.as_csv(samples.topics()), "topics.csv")
