"""The server process: the API, the pages, and with no broker the loop that runs jobs."""

import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import uvicorn

from labelsieve.api.app import create_app
from labelsieve.api.gate import is_loopback
from labelsieve.errors import InputError, UnavailableError
from labelsieve.services.access import keys
from labelsieve.services.platform.backend import Backend
from labelsieve.web import add_pages
from labelsieve.worker import loops
from labelsieve.worker.device import find_device

_GRACE_SECONDS = 3
_SWITCH_SECONDS = 0.0005
"""A request needs the interpreter a dozen times. Beside an export, it waits this long for each."""


@contextmanager
def serving(backend: Backend, host: str, port: int) -> Iterator[str]:
    """Serves from background threads until the block ends, and gives the server's URL."""
    if not is_loopback(host) and not keys.required(backend):
        raise InputError(
            "key_required",
            f"Others could reach {host}, and no key protects the data. Make one with "
            "`labelsieve keys create`, or leave out --host.",
        )
    sys.setswitchinterval(_SWITCH_SECONDS)
    app = create_app(backend)
    add_pages(app)
    config = uvicorn.Config(
        app, log_config=None, access_log=False, timeout_graceful_shutdown=_GRACE_SECONDS
    )
    server = uvicorn.Server(config)
    with _listen(host, port) as listener, ExitStack() as background:
        background.enter_context(loops.housekeeping(backend))
        if backend.broker is None:
            background.enter_context(loops.on_duty(backend, find_device(backend.settings)))
            background.enter_context(loops.claiming(backend))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            while thread.is_alive() and not server.started:
                time.sleep(0.01)
            yield f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def wait_for_signal() -> None:
    """Returns on Ctrl-C or SIGTERM."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(1)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UnavailableError(
            "cannot_listen",
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another with --port.",
        ) from error
    # Accepted connections inherit this. Without it each small answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
