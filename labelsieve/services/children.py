"""What a process does first when a server or a worker has started it."""

import os
import threading
from typing import BinaryIO


def attach_to_parent() -> BinaryIO:
    """Gives the pipe to the parent, and exits when the parent has gone."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # Whatever a library prints must not land in the pipe.
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return pipe


def _exit_with_parent() -> None:
    """The parent writes nothing more here, so the read returns only when the parent has gone."""
    os.read(0, 1)
    os._exit(1)
