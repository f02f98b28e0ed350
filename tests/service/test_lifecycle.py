"""The rules of a job's life, one statement at a time, on both databases."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from sqlalchemy import update

from labelsieve.db import tables
from labelsieve.db.engine import Database
from labelsieve.errors import BusyError, ConflictError, NotFoundError, UnavailableError
from labelsieve.schemas.events import Point
from labelsieve.schemas.jobs import Failure
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Reading
from labelsieve.services.datasets import datasets
from labelsieve.services.jobs import findings, jobs, lifecycle, metrics, workers
from labelsieve.services.jobs.lifecycle import Attempt, TakenAwayError
from labelsieve.terminal.progress import progress_bar
from tests.support import samples
from tests.support.deployment import eventually

CRASH = Failure(code="job_crashed", message="It died.")


@pytest.fixture
def job(scope, tmp_path):
    path = tmp_path / "topics.csv"
    path.write_bytes(samples.as_csv(samples.topics()))
    dataset = datasets.create(scope, path, path.name, Reading())
    return jobs.submit(scope, JobSpec(dataset_id=dataset.id))


def do(scope, step, *arguments):
    with scope.db.write() as connection:
        return step(connection, *arguments)


def claim(scope, job, lease_seconds=30):
    settings = scope.settings.model_copy(update={"lease_seconds": lease_seconds})
    claimed = do(scope, lifecycle.claim, job.id, settings)
    return claimed and Attempt(job.id, claimed.attempt)


def test_only_one_of_many_claims_wins(scope, job):
    with ThreadPoolExecutor(8) as pool:
        attempts = list(pool.map(lambda _: claim(scope, job), range(8)))
    assert [attempt for attempt in attempts if attempt] == [Attempt(job.id, 1)]


def test_a_queued_job_says_why_it_waits(scope, job, capsys):
    assert job.waiting.code == "no_worker"
    with progress_bar() as show:
        show(job.waiting)
        show(job.waiting)
    assert capsys.readouterr().err.count(job.waiting.message) == 1
    workers.report(scope.backend, "wrk_a", host="here", device="cpu", threads=1)
    assert jobs.get(scope, job.id).waiting is None
    claim(scope, job)
    assert jobs.submit(scope, job.spec).waiting.code == "workers_busy"
    assert jobs.get(scope, job.id).waiting is None


def test_an_idempotency_key_outlives_an_upgrade_that_adds_options(scope, job):
    first = jobs.submit(scope, job.spec, "week-52")
    older = {"spec": first.spec.model_dump(exclude={"webhook_url"}), "request_digest": "older"}
    with scope.db.write() as connection:
        connection.execute(update(tables.jobs).values(older))
    assert jobs.submit(scope, job.spec, "week-52").id == first.id
    with pytest.raises(ConflictError):
        jobs.submit(scope, job.spec.model_copy(update={"seed": 1}), "week-52")


def test_a_live_lease_is_left_alone(scope, job):
    claim(scope, job)
    assert do(scope, lifecycle.expire, scope.settings) == []


def test_a_stale_attempt_can_write_nothing(scope, job):
    stale = claim(scope, job, lease_seconds=-1)
    assert do(scope, lifecycle.expire, scope.settings) == [job.id]
    claim(scope, job)
    for step, *rest in (
        (lifecycle.renew, scope.settings),
        (lifecycle.end, "succeeded"),
        (lifecycle.release,),
    ):
        with pytest.raises(TakenAwayError):
            do(scope, step, stale, *rest)
    do(scope, lifecycle.lose, stale, scope.settings, CRASH)
    now = jobs.get(scope, job.id)
    assert (now.state, now.attempt) == ("running", 2)


def test_the_third_lost_attempt_fails_the_job(scope, job):
    states = []
    for _ in range(3):
        do(scope, lifecycle.lose, claim(scope, job), scope.settings, CRASH)
        states.append(jobs.get(scope, job.id))
    assert [(each.state, each.error) for each in states] == [
        ("queued", None),
        ("queued", None),
        ("failed", CRASH),
    ]


def test_being_released_costs_no_attempt(scope, job):
    for _ in range(4):
        do(scope, lifecycle.release, claim(scope, job))
    do(scope, lifecycle.lose, claim(scope, job), scope.settings, CRASH)
    assert jobs.get(scope, job.id).state == "queued"


def test_a_cancelled_job_is_never_claimed(scope, job):
    assert jobs.cancel(scope, job.id).state == "cancelled"
    assert claim(scope, job) is None


def test_a_cancel_outlives_the_worker_that_never_heard_it(scope, job):
    claim(scope, job, lease_seconds=-1)
    assert jobs.cancel(scope, job.id).state == "running"
    do(scope, lifecycle.expire, scope.settings)
    ended = jobs.get(scope, job.id)
    assert (ended.state, ended.error) == ("cancelled", None)
    assert ended.finished_at is not None


def test_a_resumed_job_replaces_the_points_it_goes_back_over(scope, job):
    def points(loss, *steps):
        return [Point(axis="step", position=step, measures={"loss": loss}) for step in steps]

    do(scope, metrics.record, job.id, points(0.5, 10, 20, 30))
    do(scope, metrics.record, job.id, points(0.25, 20))
    assert metrics.get(scope, job.id).steps == [
        {"step": 10, "loss": 0.5},
        {"step": 20, "loss": 0.25},
    ]


def test_one_idempotency_key_makes_one_job_even_at_once(scope, job):
    spec = JobSpec(dataset_id=job.spec.dataset_id)
    with ThreadPoolExecutor(6) as pool:
        made = set(pool.map(lambda _: jobs.submit(scope, spec, "once").id, range(6)))
    assert len(made) == 1


def test_the_queue_has_a_limit(scope, job):
    settings = scope.settings.model_copy(update={"max_queued_jobs": 1})
    tight = replace(scope, backend=replace(scope.backend, settings=settings))
    with pytest.raises(BusyError, match="LABELSIEVE_MAX_QUEUED_JOBS"):
        jobs.submit(tight, job.spec)
    claim(scope, job)
    assert jobs.submit(tight, job.spec).state == "queued"


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_a_frozen_writer_holds_up_no_sweep_and_loses_its_lock(scope, job):
    stale = claim(scope, job, lease_seconds=-1)
    patient, frozen = (Database(scope.db.url, idle_seconds=seconds) for seconds in (3600, 0.5))
    with patient.write() as connection:
        lifecycle.renew(connection, stale, scope.settings)
        assert do(scope, lifecycle.expire, scope.settings) == []
        connection.rollback()
    patient.close()

    def write_and_freeze():
        with frozen.write() as connection:
            lifecycle.renew(connection, stale, scope.settings)
            eventually(lambda: do(scope, lifecycle.expire, scope.settings) == [job.id])

    with pytest.raises(UnavailableError):
        write_and_freeze()
    frozen.close()


def test_findings_of_a_job_erased_meanwhile_never_just_end(scope, job):
    rows = findings.in_row_order(scope.db, job.id)
    jobs.erase(scope, job.id)
    with pytest.raises(NotFoundError):
        list(rows)
