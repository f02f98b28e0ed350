"""What can be checked of the images and the compose file without a Docker engine."""

import subprocess
import sys

import pytest

from tests.packaging import compose
from tests.support.needs import ROOT


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    return compose.services(tmp_path_factory.mktemp("compose"))


@pytest.fixture(scope="module")
def stages():
    """The lines of each stage of the Dockerfile, by the stage's name."""
    blocks = (ROOT / "docker" / "Dockerfile").read_text().split("\nFROM ")[1:]
    return {block.split()[2]: block.splitlines() for block in blocks}


def test_hadolint_finds_nothing():
    command = ["hadolint", "--failure-threshold", "style", ROOT / "docker" / "Dockerfile"]
    result = subprocess.run(command, env=compose.outer_environment(), capture_output=True)
    assert result.returncode == 0, result.stdout


def test_every_service_builds_a_stage_that_is_not_root(services, stages):
    targets = {service["build"]["target"] for service in services.values() if "build" in service}

    assert targets == {"api", "worker-cpu", "worker-gpu"}
    for target in targets:
        assert [line for line in stages[target] if line.startswith("USER")] == ["USER 10001"]


def test_what_the_dockerfile_copies_reaches_the_builder(stages):
    lines = [line for stage in stages.values() for line in stage]
    copies = [line.split() for line in lines if line.startswith("COPY") and "--from" not in line]
    sources = {source for words in copies for source in words[1:-1]}
    ignored = (ROOT / ".dockerignore").read_text().splitlines()

    assert sources == {line[1:] for line in ignored if line.startswith("!")}
    assert all((ROOT / source).exists() for source in sources)


def test_the_shared_layer_has_s3_and_no_torch():
    command = [sys.executable, "docker/requirements.py", "pyproject.toml"]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    names = {line.split(">")[0] for line in lines}

    assert {"fastapi", "s3fs"} <= names
    assert "torch" not in names


@pytest.mark.parametrize("name", compose.PASSWORDS)
def test_there_is_no_default_password(tmp_path, name):
    others = {key: value for key, value in compose.PASSWORDS.items() if key != name}
    result = compose.config(tmp_path, others)

    assert result.returncode != 0
    assert "Set it in .env" in result.stderr


def test_migrations_come_first(services):
    assert services["migrate"]["depends_on"]["postgres"]["condition"] == "service_healthy"
    for name in ("api", "worker", "worker-gpu"):
        condition = services[name]["depends_on"]["migrate"]["condition"]
        assert condition == "service_completed_successfully"


def test_only_the_api_is_published_and_only_on_loopback(services):
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    (port,) = services["api"]["ports"]
    assert "127.0.0.1" in str(port)


def test_only_the_gpu_profile_asks_for_a_gpu(services):
    assert [name for name, service in services.items() if "deploy" in service] == ["worker-gpu"]
    assert services["worker-gpu"]["profiles"] == ["gpu"]
