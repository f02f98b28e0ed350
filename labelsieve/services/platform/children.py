"""What a process does first when a server or a worker has started it."""

import os
import threading
from typing import BinaryIO


def pipe_to_parent() -> BinaryIO:
    """Takes stdout for itself, so that whatever a library prints does not land in it."""
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return pipe


def exit_with_parent() -> None:
    """Call it once the parent has said all. A read then returns only when the parent has gone."""

    def watch() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
