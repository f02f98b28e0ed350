"""The process that does one job's work: it reads an order, and writes events to its stdout."""

import json
import os
import sys
import threading
from importlib import import_module
from pathlib import Path

from labelsieve.logs import trace
from labelsieve.schemas.events import Event
from labelsieve.worker.failures import explain
from labelsieve.worker.order import Order
from labelsieve.worker.reporter import JobReporter

_TASKS = {"clean": "clean", "refine": "clean", "verdict": "verdict", "predictions": "predictions"}


def main(order_file: Path) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # Whatever a library prints must not land among the events.
    events = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def send(event: Event) -> None:
        events.write(json.dumps(event.model_dump(), default=str) + "\n")
        events.flush()

    try:
        order = Order.model_validate(json.loads(order_file.read_text()))
        task = import_module(f"labelsieve.worker.tasks.{_TASKS[order.kind]}")
        send(Event(outcome=task.run(order, JobReporter(send, order.scratch))))
    except Exception as error:
        failure = explain(error)
        send(Event(failure=failure, trace=None if failure.bad_input else trace(error)))


def _exit_with_parent() -> None:
    """The parent writes nothing here, so the read returns only when the parent has gone."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    os._exit(0)  # Tearing torch down takes seconds, and there is nothing left to save.
