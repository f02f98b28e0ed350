"""The process that does one job's work: it reads its input, and writes events to its stdout."""

import gc
import json
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from labelsieve.logs import trace
from labelsieve.methods import load_method
from labelsieve.schemas.events import Event
from labelsieve.services.platform.children import exit_with_parent, pipe_to_parent
from labelsieve.worker.failures import explain
from labelsieve.worker.job_input import JobInput, PartInput
from labelsieve.worker.reporter import JobReporter


def main(methods: list[str]) -> None:
    """It loads `methods` before it asks for its input."""
    events = pipe_to_parent()
    # A job makes millions of objects that live to its end, and hardly a cycle.
    gc.set_threshold(20_000)
    for name in methods:
        with suppress(Exception):  # The job meets the same error, and reports it.
            load_method(name)
    input_file = Path(json.loads(sys.stdin.buffer.readline()))
    lines = exit_with_parent()

    def receive() -> Any:
        return json.loads(lines.get())

    def send(event: Event) -> None:
        events.write(json.dumps(event.model_dump(), default=str).encode() + b"\n")
        events.flush()

    try:
        while True:
            fields = json.loads(input_file.read_text())
            job_input = PartInput(**fields) if "task" in fields else JobInput(**fields)
            name = "clean" if job_input.kind == "refine" else job_input.kind
            task = import_module(f"labelsieve.worker.tasks.{name}")
            send(Event(outcome=task.run(job_input, JobReporter(send, job_input.scratch, receive))))
            if job_input.kind != "shard":
                return
            input_file = Path(receive())  # The model stays loaded for the next shard.
    except Exception as error:
        failure = explain(error)
        send(Event(failure=failure, trace=None if failure.bad_input else trace(error)))


if __name__ == "__main__":
    main(sys.argv[1:])
    os._exit(0)  # Tearing torch down takes seconds, and there is nothing left to save.
