"""Which queue a job goes to. A row in the workers' table stands for a worker with a GPU."""

import socket
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient

from labelsieve.api.app import create_app
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Reading
from labelsieve.schemas.verdicts import VerdictPlan
from labelsieve.services.datasets import datasets
from labelsieve.services.jobs import dispatch, jobs, lifecycle, parts, workers
from labelsieve.services.platform.backend import Backend, Scope
from labelsieve.services.review import arms
from labelsieve.settings import Settings
from tests.support import samples
from tests.support.deployment import environment, run_command
from tests.support.servers import Redis


@pytest.fixture
def scope(tmp_path):
    with Redis(tmp_path) as redis:
        urls = {"database_url": None, "broker_url": redis.url, "storage_url": None}
        backend = Backend.open(Settings(data_dir=tmp_path / "data", lease_seconds=3600, **urls))
        workers.report(backend, "wrk_gpu", host=socket.gethostname(), device="cuda", threads=1)
        yield Scope(backend)
        backend.db.close()


@pytest.fixture
def spec(scope, tmp_path):
    path = tmp_path / "topics.csv"
    path.write_bytes(samples.as_csv(samples.topics()))
    dataset = datasets.create(scope, path, path.name, Reading())
    return lambda **method: JobSpec(dataset_id=dataset.id, method={"name": "auto"} | method)


def waiting(scope):
    return [scope.backend.broker.waiting(queue) for queue in ("jobs", "gpu")]


def test_only_a_job_that_may_fine_tune_waits_for_the_gpu(scope, spec):
    jobs.submit(scope, spec(effort="fast"))
    assert waiting(scope) == [1, 0]
    for method in ({}, {"effort": "thorough"}, {"name": "noise-layer"}):
        jobs.submit(scope, spec(**method))
    assert waiting(scope) == [1, 3]


def test_a_verdict_and_its_arms_go_by_what_they_train(scope, spec, tmp_path):
    for fine_tune, method in ((False, {"name": "baseline"}), (True, {"effort": "fast"})):
        plan = VerdictPlan(fine_tune=fine_tune, refined=False)
        verdict = jobs.enqueue(scope, jobs.NewJob(spec(**method), "verdict", request=plan))
    assert waiting(scope) == [1, 1]
    with scope.db.write() as connection:
        claimed = lifecycle.claim(connection, verdict.id, scope.settings)
    raw, cleaned, recleaned = tasks = [tmp_path / str(number) for number in range(3)]
    for task in tasks:
        task.write_text(task.name)
    first = arms.enqueue(scope.backend, claimed, [raw, cleaned])
    assert waiting(scope) == [1, 3]

    second = arms.enqueue(scope.backend, claimed, [raw, recleaned])
    with scope.db.read() as connection:
        assert [arm.id for arm in parts.states(connection, first + second)] == second
    assert second[0] == first[0]
    assert len(list(tmp_path.rglob("lessons/*"))) == 2


def test_a_worker_that_looks_in_the_database_keeps_to_its_queues(scope, spec):
    heavy, light = (jobs.submit(scope, spec(effort=effort)) for effort in ("thorough", "fast"))
    assert dispatch.next_job(scope.backend, ["jobs"], 3600) is None
    assert dispatch.next_job(scope.backend, ["jobs"]) == light.id
    assert dispatch.next_job(scope.backend, ["gpu", "jobs"]) == heavy.id


def test_a_stuck_worker_fails_every_health_check(scope, tmp_path, model_dir):
    env = environment(tmp_path, model_dir, lease_seconds=3600)
    with TestClient(create_app(scope.backend), "http://localhost") as http:
        assert http.get("/readyz").status_code == 200
        workers.report_stuck(scope.backend, "wrk_gpu")
        assert http.get("/readyz").json()["detail"] == "Not ready: workers_stuck."
        assert 'labelsieve_workers{device="cuda"} 0.0' in http.get("/metrics").text
        assert "No worker on this host" in run_command(env, "worker", "--check").stderr
        workers.report(scope.backend, "wrk_new", host="here", device="cpu", threads=1)
        assert http.get("/readyz").status_code == 200


def test_a_job_moves_to_the_other_workers_when_the_gpu_has_gone(scope, spec):
    jobs.submit(scope, spec(name="baseline"))
    overdue = replace(
        scope.backend, settings=scope.settings.model_copy(update={"lease_seconds": -2})
    )
    workers.leave(scope.backend, "wrk_gpu")
    dispatch.republish(overdue)
    assert waiting(scope) == [1, 1]
