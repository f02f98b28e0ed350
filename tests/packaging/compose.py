"""Reads docker-compose.yml through the real client, and runs its services as local processes."""

import os
import re
import shutil
import subprocess
import sysconfig
import time
from contextlib import contextmanager

import yaml

from tests.support.needs import ROOT, missing

PASSWORDS = {"POSTGRES_PASSWORD": "postgres123", "REDIS_PASSWORD": "redis456"}


def outer_environment():
    """This process's variables, less those that would change the deployment under test."""
    ours = ("LABELSIEVE_", "COMPOSE_", "API_ADDRESS", *PASSWORDS)
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return kept | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}


def _client():
    for command in (["docker", "compose"], ["docker-compose"]):
        installed = shutil.which(command[0])
        if installed and not subprocess.run([*command, "version"], capture_output=True).returncode:
            return command
    return missing("Docker Compose is not installed.")


def config(folder, variables):
    """Runs `docker compose config` with a .env made of .env.example and `variables`."""
    shutil.copy(ROOT / "docker-compose.yml", folder)
    lines = [f"{name}={value}\n" for name, value in variables.items()]
    (folder / ".env").write_text((ROOT / ".env.example").read_text() + "".join(lines))
    command = [*_client(), "--profile", "gpu", "config"]
    return subprocess.run(
        command, cwd=folder, env=outer_environment(), capture_output=True, text=True
    )


def services(folder, **settings):
    result = config(folder, PASSWORDS | settings)
    assert result.returncode == 0, result.stderr
    return yaml.safe_load(result.stdout)["services"]


class LocalService:
    """A service's own command, variables and health check, with `swaps` made in their text."""

    def __init__(self, service, swaps, **variables):
        self._service, self._swaps = service, swaps
        own = {name: self._swap(value) for name, value in service["environment"].items()}
        self.environment = outer_environment() | own | variables

    def _swap(self, text):
        pattern = "|".join(map(re.escape, self._swaps))
        return re.sub(pattern, lambda match: self._swaps[match[0]], text)

    @property
    def command(self):
        return [self._swap(word) for word in self._service["command"]]

    def run(self, command):
        result = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def healthy(self):
        kind, *check = map(self._swap, self._service["healthcheck"]["test"])
        command = ["sh", "-c", *check] if kind == "CMD-SHELL" else check
        return subprocess.run(command, env=self.environment, capture_output=True).returncode == 0

    @contextmanager
    def up(self, *arguments):
        """Runs the command until the block ends, once its health check has turned good."""
        assert not self.healthy(), "The health check passes with nothing running."
        process = subprocess.Popen([*self.command, *arguments], env=self.environment)
        try:
            deadline = time.monotonic() + 180
            while not self.healthy():
                assert process.poll() is None, f"{self.command} exited."
                assert time.monotonic() < deadline, f"{self.command} never became healthy."
                time.sleep(1)
            yield
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()
