"""Real Postgres and Redis servers on free loopback ports, which a test may stop or kill."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psycopg
import redis

from tests.support.needs import missing

HOST = "127.0.0.1"
PATIENCE_SECONDS = 120


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def self_signed(folder):
    """Makes a key, and a certificate for `HOST`."""
    if not shutil.which("openssl"):
        missing("openssl is not on PATH.")
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:{HOST}"
    command = ["openssl", *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    return key, certificate


class _Server:
    """A process that keeps its port and data from one `start` to the next. Logs go in `folder`."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.log = self.folder / f"{type(self).__name__.lower()}.log"
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def running(self):
        return self._process is not None and self._process.poll() is None

    def start(self):
        """Returns once the server answers. Does nothing to one that is running."""
        if self.running:
            return
        with self.log.open("ab") as log:
            self._process = self._launch(stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._answers():
            if not self.running or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"{type(self).__name__} did not start:\n{self.log.read_text()}")
            time.sleep(0.05)

    def stop(self):
        if self.running:
            # On SIGTERM Postgres would wait for its clients to leave.
            self._process.send_signal(signal.SIGINT)
            self._process.wait(PATIENCE_SECONDS)

    def kill(self):
        """Ends the server and its children with SIGKILL, as a crash of the machine would."""
        if not self.running:
            return
        # Paused first, so that it starts no child after they have been listed.
        self._process.send_signal(signal.SIGSTOP)
        children = subprocess.run(["pgrep", "-P", str(self._process.pid)], capture_output=True)
        for child in children.stdout.split():
            with suppress(ProcessLookupError):
                os.kill(int(child), signal.SIGKILL)
        self._process.kill()
        self._process.wait()


class Postgres(_Server):
    def __init__(self, folder):
        super().__init__(folder)
        self.programs = _postgres_programs()
        self.url = self._url("postgres")
        # Postgres refuses to run as root, and no other user can enter pytest's folders.
        self._data = tempfile.TemporaryDirectory(prefix="labelsieve-postgres-")
        self._as_owner = {"cwd": self._data.name}
        if os.geteuid() == 0:
            shutil.chown(self._data.name, "nobody")
            self._as_owner |= {"user": "nobody", "extra_groups": []}
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        subprocess.run(
            [self.programs / "initdb", "--no-sync", *options, self._data.name],
            check=True,
            stdout=subprocess.DEVNULL,
            **self._as_owner,
        )

    def __exit__(self, *_):
        self.stop()
        self._data.cleanup()

    def new_database(self):
        """The URL of a new, empty database."""
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://postgres@{HOST}:{self.port}/{database}"

    def _launch(self, **streams):
        # Without fsync, commits still outlive a killed process: the kernel holds them.
        options = ["-h", HOST, "-p", str(self.port), "-k", "", "-c", "fsync=off"]
        command = [self.programs / "postgres", "-D", self._data.name, *options]
        return subprocess.Popen(command, **streams, **self._as_owner)

    def _answers(self):
        try:
            psycopg.connect(self.url, connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True


class Redis(_Server):
    """It saves nothing to disk, so a restart loses every message."""

    def __init__(self, folder, *options):
        super().__init__(folder)
        self._options = options
        if not shutil.which("redis-server"):
            missing("redis-server is not installed.")
        self.url = f"redis://{HOST}:{self.port}/0"

    def flush(self):
        self.command("FLUSHALL")

    def command(self, *words):
        with redis.Redis.from_url(self.url) as client:
            return client.execute_command(*words)

    def _launch(self, **streams):
        command = ["redis-server", "--bind", HOST, "--port", str(self.port), "--save", ""]
        return subprocess.Popen([*command, *self._options], cwd=self.folder, **streams)

    def _answers(self):
        try:
            with redis.Redis.from_url(self.url, socket_timeout=5) as client:
                return client.ping()
        except redis.RedisError:
            return False


def _postgres_programs():
    """The folder of `initdb` and its siblings, which Debian keeps off the PATH."""
    on_path = shutil.which("initdb")
    if on_path:
        return Path(on_path).resolve().parent
    versions = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(versions, key=lambda path: float(path.parts[-3]), default=None)
    if newest is None:
        missing("The Postgres server is not installed.")
    return newest.parent
