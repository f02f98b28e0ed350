"""`labelsieve serve`, `worker` and `migrate`."""

import sys
from typing import Annotated

import typer


def serve(
    host: Annotated[
        str, typer.Option(help="Any but a loopback address needs a key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
) -> None:
    """Serve the API and the pages. With no broker set, also run the jobs."""
    from labelsieve.cli.server import serving, wait_for_signal
    from labelsieve.logs import log_to_stderr
    from labelsieve.services.platform.backend import Backend
    from labelsieve.settings import load_settings

    settings = load_settings()
    log_to_stderr(settings.log_level)
    with serving(Backend.open(settings), host, port) as url:
        print(f"labelsieve is at {url}, and its API at {url}/docs", file=sys.stderr, flush=True)
        wait_for_signal()


def worker(
    check: Annotated[
        bool, typer.Option("--check", help="Only exit 0 if a worker on this host is taking jobs.")
    ] = False,
) -> None:
    """Take jobs from Redis, one at a time."""
    import socket

    from labelsieve.errors import UnavailableError
    from labelsieve.logs import log_to_stderr
    from labelsieve.services.jobs import workers
    from labelsieve.services.platform.backend import Backend
    from labelsieve.settings import load_settings

    backend = Backend.open(load_settings())
    if check:
        if not any(each.host == socket.gethostname() for each in workers.alive(backend)):
            raise UnavailableError("no_worker", "No worker on this host is taking jobs.")
        return

    from labelsieve.worker.celery_worker import work

    log_to_stderr(backend.settings.log_level)
    work(backend)


def migrate() -> None:
    """Create the database's tables, or bring them up to this version."""
    from labelsieve import migrations
    from labelsieve.services.platform.backend import open_database
    from labelsieve.settings import load_settings

    database = open_database(load_settings())
    migrations.migrate(database)
    database.make_shrinkable()
    print(f"The database is at schema {migrations.REVISIONS[-1]}.", file=sys.stderr)
