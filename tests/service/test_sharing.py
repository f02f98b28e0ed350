"""One caller's requests, piled up or left behind, cost the others nothing."""

import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import pytest
import uvicorn

from labelsieve.api.app import create_app
from labelsieve.api.dependencies import Caller
from labelsieve.api.responses import attachment
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Reading
from labelsieve.services.access import keys
from labelsieve.services.datasets import datasets
from labelsieve.services.jobs import jobs
from labelsieve.services.platform.storage import Download
from tests.support import samples
from tests.support.deployment import eventually
from tests.support.servers import HOST, PATIENCE_SECONDS

PILE = 60
"""More than the threads that FastAPI has by default, and than the database's connections."""
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@contextmanager
def served(app):
    """The API in this process, so that a test can hold its locks and count its requests."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server((HOST, 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        url = f"http://{HOST}:{listener.getsockname()[1]}"
        try:
            with httpx.Client(base_url=url, timeout=PATIENCE_SECONDS, trust_env=False) as http:
                eventually(lambda: server.started)
                yield http, lambda: len(server.server_state.tasks)
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def asking(http, route, *headers):
    """A client that sends a GET, reads nothing, and leaves when the block ends."""
    with socket.create_connection((HOST, http.base_url.port)) as link:
        link.sendall(
            "\r\n".join([f"GET {route} HTTP/1.1", f"Host: {HOST}", *headers, "\r\n"]).encode()
        )
        yield link


def stored(scope, tmp_path):
    path = tmp_path / "topics.csv"
    path.write_bytes(samples.as_csv(samples.topics()))
    return datasets.create(scope, path, path.name, Reading())


def test_piles_of_writes_and_downloads_hold_up_no_read(scope, tmp_path):
    dataset, app, released = stored(scope, tmp_path), create_app(scope.backend), threading.Event()
    own, other = (
        {"Authorization": f"Bearer {keys.create(scope.backend, 'key', workspace)}"}
        for workspace in (scope.workspace, "other")
    )

    def slow_chunks():
        released.wait()
        yield b"whole"

    app.get("/v1/slow/export")(lambda: attachment(Download("a", "text/plain", slow_chunks())))
    route = f"/v1/datasets/{dataset.id}"
    with served(app) as (http, in_flight), ThreadPoolExecutor(2 * PILE) as threads:
        piler = httpx.Client(
            base_url=http.base_url,
            headers=own,
            timeout=None,
            limits=httpx.Limits(),
            trust_env=False,
        )
        with ExitStack() as holding:
            holding.callback(released.set)
            connection = holding.enter_context(scope.db.write())
            if not scope.db.is_sqlite:
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
                connection.exec_driver_sql("SELECT FROM datasets FOR UPDATE")
            keep = {"action": "keep"}
            pile = [
                threads.submit(piler.put, f"{route}/decisions/{n}", json=keep) for n in range(PILE)
            ]
            pile += [threads.submit(piler.get, "/v1/slow/export") for _ in range(PILE)]
            eventually(lambda: in_flight() == 2 * PILE)
            assert http.get("/readyz").status_code == 200
            assert http.get("/v1/datasets", headers=other).status_code == 200
            assert http.get(f"{route}/rows", headers=own).status_code == 200
            assert not any(answer.done() for answer in pile)
        assert {answer.result().status_code for answer in pile} == {200}
        piler.close()


@on_sqlite
def test_a_long_poll_ends_when_its_client_leaves(scope, tmp_path):
    job = jobs.submit(scope, JobSpec(dataset_id=stored(scope, tmp_path).id))
    with served(create_app(scope.backend)) as (http, in_flight):
        with asking(http, f"/v1/jobs/{job.id}", "Prefer: wait=300"):
            eventually(lambda: in_flight() == 1)
        eventually(lambda: in_flight() == 0)


@on_sqlite
def test_a_download_frees_its_folder_when_its_client_leaves(scope):
    app, kept = create_app(scope.backend), []

    def endless():
        with scope.backend.scratch():
            while True:
                yield bytes(1 << 16)

    @app.get("/v1/endless/export")
    def export(_: Caller):
        kept.append(endless())  # So the garbage collector cannot be what closes it.
        return attachment(Download("a", "text/plain", kept[-1]))

    with served(app) as (http, _):
        with asking(http, "/v1/endless/export") as link:
            assert link.recv(12) == b"HTTP/1.1 200"
            assert list(scope.settings.scratch_dir.iterdir())
        eventually(lambda: not list(scope.settings.scratch_dir.iterdir()))


@on_sqlite
def test_a_download_closes_its_file_when_its_client_leaves(scope, tmp_path):
    dataset = stored(scope, tmp_path)
    (original,) = scope.settings.data_dir.glob("files/datasets/*/original")
    os.truncate(original, 1 << 30)

    def is_open():
        for handle in Path("/proc/self/fd").iterdir():
            with suppress(FileNotFoundError):
                if handle.readlink() == original:
                    return True
        return False

    with served(create_app(scope.backend)) as (http, _):
        with asking(http, f"/v1/datasets/{dataset.id}/file"):
            eventually(is_open)
        eventually(lambda: not is_open())


def test_a_child_watches_its_parent_without_a_read_of_stdin():
    """On Windows, such a read blocks the import of scipy for ever."""
    script = (
        "import os, threading; from labelsieve.services.platform.children import exit_with_parent;"
        "exit_with_parent(); print(os.read(0, 1), flush=True); threading.Event().wait()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as child:
        child.stdin.close()
        assert child.wait(PATIENCE_SECONDS) == 1
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as child:
        assert child.stdout.readline() == b"b''\n"
        assert child.poll() is None
