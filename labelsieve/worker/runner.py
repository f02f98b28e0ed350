"""One attempt at one job, from its claim to its end. Both deployments run jobs through here."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection

from labelsieve.errors import UnavailableError
from labelsieve.logs import trace
from labelsieve.schemas.common import Notice
from labelsieve.schemas.events import Event, Outcome, TrainingTasks
from labelsieve.schemas.jobs import Failure
from labelsieve.schemas.opinions import JudgeAnswer
from labelsieve.services.access.records import PARTS, SHARD, Record
from labelsieve.services.jobs import findings, judge_answers, lifecycle, parts
from labelsieve.services.jobs.lifecycle import Attempt, TakenAwayError
from labelsieve.services.platform import storage
from labelsieve.services.platform.backend import Backend
from labelsieve.services.platform.stored_embeddings import StoredEmbeddings
from labelsieve.worker.arm_sharing import train_arms
from labelsieve.worker.embedding_exchange import EmbeddingExchange
from labelsieve.worker.failures import crashed, explain, stalled
from labelsieve.worker.heartbeat import Heartbeat
from labelsieve.worker.job_input import JobInput
from labelsieve.worker.preparation import prepare
from labelsieve.worker.process import Child
from labelsieve.worker.reporter import JobReporter
from labelsieve.worker.shard_process import ShardProcess

log = logging.getLogger(__name__)

_OUTAGES = ("database_unavailable", "storage_unavailable")
_ANSWER_SECONDS = 0.2
"""The judge's answers are stored this often, which is all that a killed worker can lose."""


def run_job(
    backend: Backend,
    job_id: str,
    stopping: threading.Event,
    shard_process: ShardProcess | None = None,
) -> None:
    """Does nothing unless the job is queued. Once `stopping` is set, the job is handed back."""
    with backend.db.write() as connection:
        job = lifecycle.claim(connection, job_id, backend.settings)
    if job is None:
        return
    if shard_process and job.kind != SHARD:
        shard_process.stop()  # The job may need its memory.
        shard_process = None
    run = _Run(backend, job, stopping, shard_process)
    try:
        run.execute()
    except TakenAwayError:
        run.log("job taken away")
        run.remove_files()
    if backend.broker and job.kind not in PARTS:
        with suppress(UnavailableError):  # Then tidying does it.
            parts.erase_orphans(backend)


class _Run:
    def __init__(
        self,
        backend: Backend,
        job: Record,
        stopping: threading.Event,
        shard_process: ShardProcess | None,
    ) -> None:
        self.backend, self.job, self.stopping = backend, job, stopping
        self.shard_process = shard_process
        self.exchange: EmbeddingExchange | None = None
        self.has_outcome = False
        self.attempt = Attempt(job.id, job.attempt)
        self.folder = storage.attempt_folder(job.dataset_id, job.id, job.attempt)
        self.checkpoint: str | None = job.checkpoint
        warnings = [Notice.model_validate(warning) for warning in job.warnings]
        self.heartbeat = Heartbeat(backend, self.attempt, warnings)
        self.answers: list[JudgeAnswer] = []
        self.answers_stored_at = 0.0

    def execute(self) -> None:
        with self.heartbeat:
            try:
                with self.backend.scratch(self.job.id) as scratch, self.started(scratch) as child:
                    self.log("job started", child_pid=child.pid, kind=self.job.kind)
                    self.watch(child)
            except TakenAwayError:
                raise
            except ChildProcessError as death:
                self.lose(crashed(death.args[0]))
            except Exception as error:
                failure = explain(error)
                # A shard's owner offers it again, so no worker need wait for an outage to pass.
                if failure.code in _OUTAGES and self.job.kind != SHARD:
                    self.stopping.wait(self.backend.settings.lease_seconds / 3)
                    self.lose(failure)
                else:
                    self.fail(failure, trace(error))

    @contextmanager
    def started(self, scratch: Path) -> Iterator[Child]:
        job_input = prepare(self.backend, self.job, scratch)
        with ExitStack() as stack:
            if self.shard_process:
                yield stack.enter_context(
                    self.shard_process.running(job_input, lambda: self.has_outcome)
                )
                return
            child = Child(job_input)
            if isinstance(job_input, JobInput):
                exchange = EmbeddingExchange(
                    self.backend, self.job, job_input.dataset_ids, child.tell, self.is_interrupted
                )
                self.exchange = stack.enter_context(closing(exchange))
            yield stack.enter_context(child)

    def watch(self, child: Child) -> None:
        heard_at = time.monotonic()
        while not self.is_interrupted():
            self.keep_answers()
            event = child.next_event(timeout=0.1)
            if event is None:
                if time.monotonic() - heard_at > self.backend.settings.stall_seconds:
                    return self.lose(stalled(self.backend.settings.stall_seconds))
                continue
            if event.outcome:
                return self.succeed(event.outcome)
            if event.failure:
                return self.fail(event.failure, event.trace)
            self.handle(event)
            heard_at = time.monotonic()
        if self.heartbeat.taken_away:
            raise TakenAwayError
        with suppress(ChildProcessError):  # Answers that are still in the pipe have been paid for.
            while event := child.next_event(timeout=0):
                self.answers += filter(None, [event.judge_answer])
        if self.heartbeat.cancel_requested:
            return self.end("job cancelled", lambda c: lifecycle.end(c, self.attempt, "cancelled"))
        self.write(lambda connection: lifecycle.release(connection, self.attempt))
        return self.log("job released")

    def handle(self, event: Event) -> None:
        if event.checkpoint:
            self.keep(event.checkpoint)
        if event.judge_answer:
            self.answers.append(event.judge_answer)
        if event.training_tasks:
            self.share_arms(event.training_tasks)
        if event.embedding and self.exchange:
            self.exchange.handle(event.embedding)
        self.heartbeat.note(event)

    def is_interrupted(self) -> bool:
        beat = self.heartbeat
        return beat.taken_away or beat.cancel_requested or self.stopping.is_set()

    def share_arms(self, tasks: TrainingTasks) -> None:
        """Each arm is watched for stalls by its own worker, so this waits as long as they take."""
        pace = JobReporter(self.heartbeat.note, tasks.answers.parent)
        with closing(train_arms(self.backend, self.job, tasks, run_job)) as fractions:
            for fraction in fractions:
                if self.is_interrupted():
                    return
                pace.progress("comparing", fraction, 1)

    def keep(self, checkpoint: Path) -> None:
        """Without this checkpoint a job could only resume earlier, so an outage is no failure."""
        key = f"{self.folder}/{checkpoint.name}"
        with suppress(UnavailableError):
            self.backend.storage.put(checkpoint, key)
            with self.backend.db.write() as connection:
                self.heartbeat.store(connection, checkpoint=key)
            older, self.checkpoint = self.checkpoint, key
            if older:
                self.backend.storage.remove(older)
            self.log("checkpoint stored")
        checkpoint.unlink()

    def keep_answers(self) -> None:
        """During an outage they wait for the next try, or for the job's last write."""
        if self.answers and time.monotonic() - self.answers_stored_at > _ANSWER_SECONDS:
            with suppress(UnavailableError):
                with self.backend.db.write() as connection:
                    self.store_news(connection)
                self.answers.clear()
            self.answers_stored_at = time.monotonic()

    def store_news(self, connection: Connection) -> None:
        self.heartbeat.store(connection)
        judge_answers.store(connection, self.job.dataset_id, self.answers)

    def succeed(self, outcome: Outcome) -> None:
        self.has_outcome, result = True, outcome.result
        if self.exchange:
            self.exchange.close()
        if outcome.embeddings:
            store = StoredEmbeddings.of_shard(self.backend, self.job)
            result = store.put(outcome.embeddings)
        if outcome.model:
            key = storage.model_file(self.job.dataset_id, self.job.id, self.job.attempt)
            self.backend.storage.put(outcome.model, key)

        def publish(connection: Connection) -> None:
            values = {"summary": outcome.summary, "result": result}
            lifecycle.end(connection, self.attempt, "succeeded", **values)
            if outcome.findings:
                findings.store(connection, self.job.id, outcome.findings)

        self.end("job succeeded", publish)

    def fail(self, failure: Failure, where: str | None) -> None:
        self.log("job is failing", code=failure.code, trace=where)
        if self.shard_process:
            self.shard_process.avoid(self.job.parent_id, self.backend.settings.lease_seconds)
        self.end("job failed", lambda c: lifecycle.end(c, self.attempt, "failed", error=failure))

    def lose(self, cause: Failure) -> None:
        self.write(lambda c: lifecycle.lose(c, self.attempt, self.backend.settings, cause))
        self.log("attempt lost", code=cause.code)

    def end(self, message: str, change: Callable[[Connection], None]) -> None:
        self.write(change)
        self.log(message)
        with suppress(UnavailableError):
            if self.checkpoint:
                self.backend.storage.remove(self.checkpoint)
            if self.exchange and self.exchange.dealer:
                shards = storage.shard_folder(self.job.dataset_id, self.job.id, self.job.attempt)
                self.backend.storage.remove(shards)
            # An attempt that was killed may have left files that the database never heard of.
            for earlier in range(1, self.job.attempt):
                folder = storage.attempt_folder(self.job.dataset_id, self.job.id, earlier)
                self.backend.storage.remove(folder)

    def write(self, change: Callable[[Connection], None]) -> None:
        """Makes `change` and stores the last news in one transaction, waiting out an outage."""
        give_up_at = time.monotonic() + 10 * self.backend.settings.lease_seconds
        while True:
            try:
                with self.backend.db.write() as connection:
                    self.store_news(connection)
                    return change(connection)
            except UnavailableError:
                if time.monotonic() > give_up_at or self.stopping.wait(1):
                    raise

    def remove_files(self) -> None:
        """The next attempt may be resuming from this one's checkpoint, so that is left."""
        with suppress(UnavailableError):
            with self.backend.db.read() as connection:
                deleted = not lifecycle.exists(connection, self.job.id)
            if deleted:
                self.backend.storage.remove(storage.job_folder(self.job.dataset_id, self.job.id))

    def log(self, message: str, **fields: object) -> None:
        log.info(message, extra={"job_id": self.job.id, "attempt": self.job.attempt, **fields})
