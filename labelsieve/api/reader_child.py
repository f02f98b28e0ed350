"""A reader process: it reads a call from its stdin, and writes back the outcome."""

import os
import pickle
import sys
from dataclasses import replace

from labelsieve.errors import LabelsieveError, disk_full
from labelsieve.logs import trace
from labelsieve.services.platform.backend import Backend, Scope
from labelsieve.services.platform.children import exit_with_parent, pipe_to_parent


def main() -> None:
    with pipe_to_parent() as parent:
        work, settings, scratch, caller, given = pickle.load(sys.stdin.buffer)
        exit_with_parent()
        try:
            backend = replace(Backend.open(settings), scratch_dir=scratch)
            outcome = work(Scope(backend, **caller), *given)
        except LabelsieveError as error:
            outcome = error
        except Exception as error:
            outcome = disk_full(error) or ChildProcessError(trace(error))
        pickle.dump(outcome, parent)


if __name__ == "__main__":
    main()
    os._exit(0)
