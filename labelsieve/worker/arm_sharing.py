"""Has a verdict's arms trained by all workers. The verdict's own worker trains them too, so that
it is never idle, and never waits for a worker that is not there."""

import json
import threading
import time
from collections.abc import Callable, Generator
from contextlib import suppress

from labelsieve.errors import InputError, LabelsieveError, UnavailableError
from labelsieve.schemas.events import TrainingTasks
from labelsieve.schemas.jobs import Progress
from labelsieve.services.access.records import Record
from labelsieve.services.jobs import parts
from labelsieve.services.jobs.lifecycle import TakenAwayError
from labelsieve.services.platform.backend import Backend
from labelsieve.services.review import arms
from labelsieve.worker.repeating import repeating

RunJob = Callable[[Backend, str, threading.Event], None]
_POLL_SECONDS = 0.2


def train_arms(
    backend: Backend, verdict: Record, tasks: TrainingTasks, run_job: RunJob
) -> Generator[float, None, None]:
    """Yields the fraction done until it has written the answers. Closing it hands an arm back."""
    ids = arms.enqueue(backend, verdict, tasks.files)
    stopping, done = threading.Event(), 0.0

    def states() -> list[Record]:
        with backend.db.read() as connection:
            return parts.states(connection, ids)

    def take_one() -> None:
        # From the far end, because the queue hands them out from the near one.
        if queued := [arm.id for arm in states() if arm.state == "queued"]:
            run_job(backend, queued[-1], stopping)

    with repeating(take_one, _POLL_SECONDS, stopping):
        while True:
            time.sleep(_POLL_SECONDS)
            with suppress(UnavailableError):  # The arms train on through an outage.
                found = states()
                if len(found) < len(set(ids)):
                    raise TakenAwayError
                done = sum(map(_fraction, found)) / len(found)
                if all(arm.state == "succeeded" for arm in found):
                    with backend.db.read() as connection:
                        answers = parts.results(connection, ids)
                    break
            yield done
    draft = tasks.answers.with_suffix(".draft")
    draft.write_text(json.dumps([answers[arm_id] for arm_id in ids]))
    draft.replace(tasks.answers)


def _fraction(arm: Record) -> float:
    if arm.state == "failed":
        kind = InputError if arm.error["bad_input"] else LabelsieveError
        raise kind(arm.error["code"], arm.error["message"])
    if arm.state == "running":
        return Progress.model_validate(arm.progress).fraction
    return float(arm.state == "succeeded")
