"""Starts labelsieve as the environment configures it, and watches its memory. It needs Linux."""

import re
import socket
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
from sqlalchemy import select

from benchmarks.speed.bench import LABELSIEVE
from labelsieve import Client
from labelsieve.db.engine import Database
from labelsieve.db.tables import datasets
from labelsieve.migrations import stored_revision
from labelsieve.worker.repeating import repeating


@dataclass(frozen=True)
class Service:
    client: Client
    http: httpx.Client
    peak_mib: dict[str, float]
    """By command, `serve` or `worker`: the peaks of a process and its children, added up."""


@contextmanager
def started(environment: dict[str, str]) -> Iterator[Service]:
    """The database must be a spare one. It is left as empty as it has to be at the start."""
    _refuse_a_used_database(environment)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, peaks = f"http://127.0.0.1:{port}", defaultdict[str, float](float)
    environment = environment | {"LABELSIEVE_LOG_LEVEL": "warning"}
    commands = [["serve", "--port", str(port)]]
    if environment.get("LABELSIEVE_BROKER_URL"):
        commands.append(["worker"])
    with ExitStack() as stack:
        processes = {}
        for command in commands:
            process = subprocess.Popen([*LABELSIEVE, *command], env=environment)
            processes[command[0]] = stack.enter_context(process)
            stack.callback(process.terminate)

        def watch() -> None:
            for name, process in processes.items():
                peaks[name] = max(peaks[name], _peak_mib(process.pid))

        stack.enter_context(repeating(watch, 1))
        http = stack.enter_context(httpx.Client(base_url=url, timeout=None, trust_env=False))
        while not _has_worker(http):
            if any(process.poll() is not None for process in processes.values()):
                raise RuntimeError("labelsieve did not start.")
            time.sleep(0.1)
        client = stack.enter_context(Client(url))
        try:
            yield Service(client, http, peaks)
        finally:
            watch()
            for made in list(client.datasets()):
                client.delete_dataset(made.id)


def _refuse_a_used_database(environment: dict[str, str]) -> None:
    url = environment.get("LABELSIEVE_DATABASE_URL")
    print(f"  on {url.partition(':')[0] if url else 'sqlite'}")
    if url:
        with closing(Database(url)) as database, database.read() as connection:
            if stored_revision(connection) and connection.execute(select(datasets)).first():
                sys.exit("LABELSIEVE_DATABASE_URL must name a database that holds no datasets.")


def _has_worker(http: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return bool(http.get("/v1/workers").raise_for_status().json()["data"])
    return False


def _peak_mib(pid: int) -> float:
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout
    total = 0
    for each in (pid, *children.split()):
        with suppress(OSError):  # It has just ended.
            status = Path(f"/proc/{each}/status").read_text()
            total += sum(map(int, re.findall(r"VmHWM:\s*(\d+)", status)))
    return total / 1024
