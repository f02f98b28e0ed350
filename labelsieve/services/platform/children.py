"""Child processes of a server or a worker: how one is started, and what it does first.

This imports little, so that a command can start a child before it loads anything else.
"""

import os
import queue
import subprocess
import sys
import threading
from collections.abc import Mapping
from typing import BinaryIO

from labelsieve.settings import Settings


def start_child(
    settings: Settings, module: str, *arguments: str, env: Mapping[str, str] | None = None
) -> subprocess.Popen[bytes]:
    """Runs `module`, with pipes to its stdin and stdout. `env` adds to this process's own."""
    return subprocess.Popen(
        # With -P, a user's file called `random.py` in the working directory shadows nothing.
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # Libraries print warnings that may quote users' text. Failures come through stdout.
        stderr=None if settings.log_level == "debug" else subprocess.DEVNULL,
        env=os.environ | dict(env or {}),
        # Ctrl-C is for the parent, which first hands its job back or lets its requests end.
        start_new_session=True,
    )


def pipe_to_parent() -> BinaryIO:
    """Takes stdout for itself, so that whatever a library prints does not land in it."""
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return pipe


def exit_with_parent() -> queue.SimpleQueue[bytes]:
    """Call it once the input has been read. It gives the lines that the parent sends later."""
    # On Windows a library that is being loaded, such as scipy's, inspects stdin, and waits for ever
    # behind a read of it (numpy issue 24290). So the pipe is moved, and stdin is left empty.
    pipe, nothing = os.dup(0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def watch() -> None:
        for line in os.fdopen(pipe, "rb", buffering=0):
            lines.put(line)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    return lines
