import gc

import pytest

from labelsieve.models.runtime import Runtime
from tests.support.deployment import MODEL_DIR, Deployment
from tests.support.quick import is_quick
from tests.support.servers import Postgres, Redis
from tests.support.tiny_models import tiny_encoder


def pytest_addoption(parser):
    parser.addoption(
        "--quick", action="store_true", help="only tests that start no server and train no model"
    )


def pytest_configure():
    gc.set_threshold(20_000)  # Or each search for cycles goes through all of torch's objects.


@pytest.hookimpl(tryfirst=True)  # Before xdist reads the marks.
def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if not is_quick(item)])
        items[:] = filter(is_quick, items)
    groups = {item.path: shared for item in items if (shared := _shared_servers(item))}
    for item in items:
        item.add_marker(pytest.mark.xdist_group(groups.get(item.path, item.path.stem)))


def _shared_servers(item):
    """Each process that needs these starts its own, so one process runs all their files."""
    if item.path.parent.name == "web":
        return "web"
    return "production" if {"deployment", "production"} & set(item.fixturenames) else None


@pytest.fixture(scope="session")
def model_dir():
    return MODEL_DIR


@pytest.fixture
def runtime(tmp_path, model_dir):
    (tmp_path / "scratch").mkdir()
    return Runtime(model_dir, cache_dir=tmp_path / "cache", scratch_dir=tmp_path / "scratch")


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of a tiny random encoder, as a string that a spec can name."""
    return str(tiny_encoder(tmp_path_factory.mktemp("tiny-model")))


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="session")
def embedded(tmp_path_factory, model_dir, tiny_model):
    """The default deployment, with no key, shared by all tests that leave it so."""
    with Deployment(tmp_path_factory.mktemp("embedded"), model_dir, models=[tiny_model]) as running:
        yield running


@pytest.fixture(scope="session")
def production(tmp_path_factory, model_dir, tiny_model, postgres):
    """As `embedded`, on Postgres, Redis and a Celery worker."""
    folder = tmp_path_factory.mktemp("production")
    with Redis(folder) as redis:
        urls = {"database_url": postgres.new_database(), "broker_url": redis.url}
        with Deployment(folder, model_dir, models=[tiny_model], **urls) as running:
            yield running


@pytest.fixture(scope="session", params=["embedded", "production"])
def deployment(request):
    return request.getfixturevalue(request.param)
