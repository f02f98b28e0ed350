"""Faults struck at real processes in the middle of a job. Each job must still end exactly once."""

import os
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from labelsieve.methods import warm_start
from labelsieve.services.platform.broker import Broker
from tests.support import races, samples
from tests.support.deployment import Deployment, eventually
from tests.support.servers import HOST, Postgres, Redis, free_port

RATINGS = samples.as_csv(samples.ratings())
TOPICS = samples.as_csv(samples.topics())
LEASE = 4


@pytest.fixture(scope="module")
def method(tiny_model):
    return {"name": "two-step", "model": tiny_model, "epochs": 4, "learning_rate": 0.001}


@pytest.fixture(scope="module")
def undisturbed(embedded, method):
    job = embedded.clean(RATINGS, method=method)
    return embedded.findings(job), embedded.http.get(f"/v1/jobs/{job['id']}/metrics").json()[
        "epochs"
    ]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, model_dir, tiny_model):
    folder = tmp_path_factory.mktemp("cluster")
    with Postgres(folder) as postgres, Redis(folder) as redis:
        settings = {"database_url": postgres.url, "broker_url": redis.url, "lease_seconds": LEASE}
        with Deployment(folder, model_dir, models=[tiny_model], **settings) as deployment:
            deployment.postgres, deployment.redis = postgres, redis
            yield deployment


@contextmanager
def in_training(deployment, method):
    """Gives a job that has a checkpoint to resume from, and gets no further during the block."""
    with deployment.holding("checkpoint"):
        job = deployment.submit(deployment.upload(RATINGS), method=method)
        eventually(lambda: deployment.logged("checkpoint stored", job_id=job["id"]))
        yield job


def child_of(deployment, job, attempt=1):
    started = eventually(
        lambda: deployment.logged("job started", job_id=job["id"], attempt=attempt)
    )
    return started[0]["child_pid"]


def is_gone(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    return True


def assert_ends_as_if_undisturbed(deployment, job, undisturbed, attempts):
    assert deployment.wait(job)["attempt"] == attempts
    epochs = deployment.http.get(f"/v1/jobs/{job['id']}/metrics").json()["epochs"]
    assert (deployment.findings(job), epochs) == undisturbed
    assert len(eventually(lambda: deployment.logged("job succeeded", job_id=job["id"]))) == 1


def test_a_killed_worker_takes_its_child_along_and_another_resumes(cluster, method, undisturbed):
    with in_training(cluster, method) as job:
        cluster.workers[-1].kill()
        eventually(lambda: is_gone(child_of(cluster, job)))
    cluster.start_worker()
    assert_ends_as_if_undisturbed(cluster, job, undisturbed, attempts=2)
    stored = cluster.logged("checkpoint stored", job_id=job["id"], attempt=2)
    assert len(stored) < warm_start.EPOCHS + method["epochs"]


def test_sigterm_hands_the_job_back(cluster, method, undisturbed):
    with in_training(cluster, method) as job:
        cluster.workers[-1].terminate()
        assert cluster.workers[-1].wait(60) == 0
    queued = cluster.job(job)
    assert (queued["state"], queued["waiting"]["code"]) == ("queued", "no_worker")
    assert cluster.http.get("/v1/workers").json()["data"] == []
    cluster.start_worker()
    assert_ends_as_if_undisturbed(cluster, job, undisturbed, attempts=2)


def test_a_job_outlives_postgres_redis_and_the_api(cluster, method, undisturbed):
    with in_training(cluster, method) as job:
        cluster.postgres.kill()
        cluster.redis.kill()
    assert cluster.http.get("/readyz").status_code == 503
    assert cluster.job(job)["code"] == "database_unavailable"
    cluster.server.kill()
    cluster.postgres.start()
    cluster.redis.start()
    cluster.start_server()
    assert_ends_as_if_undisturbed(cluster, job, undisturbed, attempts=1)


def test_a_paused_worker_that_wakes_writes_nothing(cluster):
    sleeper = cluster.workers[-1]
    with cluster.holding("start"):
        job = cluster.submit(cluster.upload(TOPICS))
        child_of(cluster, job)
        sleeper.send_signal(signal.SIGSTOP)
    cluster.start_worker()
    ended = cluster.wait(job)
    sleeper.send_signal(signal.SIGCONT)
    eventually(lambda: cluster.logged("job taken away", job_id=job["id"], attempt=1))
    assert (cluster.job(job), ended["attempt"], len(cluster.findings(job))) == (ended, 2, 120)
    sleeper.terminate()
    sleeper.wait(60)


def test_a_child_that_keeps_dying_fails_the_job_clearly(cluster):
    with cluster.holding("start"):
        job = cluster.submit(cluster.upload(TOPICS))
        for attempt in (1, 2, 3):
            os.kill(child_of(cluster, job, attempt), signal.SIGKILL)
    assert cluster.wait(job, "failed")["error"]["code"] == "job_crashed"


def test_lost_and_doubled_messages_run_each_job_once(cluster):
    dataset = cluster.upload(TOPICS)
    cluster.workers[-1].terminate()
    cluster.workers[-1].wait(60)
    flushed = cluster.submit(dataset)
    cluster.redis.flush()
    cluster.redis.kill()
    unpublished = cluster.submit(dataset)
    cluster.redis.start()
    doubled = cluster.submit(dataset)
    Broker(cluster.redis.url).publish(doubled["id"], "jobs")
    cluster.start_worker()
    assert [cluster.wait(job)["attempt"] for job in (flushed, unpublished, doubled)] == [1, 1, 1]


def listed(cluster):
    return [worker["id"] for worker in cluster.http.get("/v1/workers").json()["data"]]


def test_a_worker_takes_jobs_while_redis_is_down_and_messages_afterwards(cluster):
    spec = races.checked_by_its_predictions(cluster)["spec"]
    dataset = {"id": spec["dataset_id"]}
    with cluster.holding("start"):
        struck = cluster.submit(dataset, mapping=spec["mapping"])
        child_of(cluster, struck)
        cluster.redis.kill()
    cluster.wait(struck)
    cluster.wait(cluster.submit(dataset, mapping=spec["mapping"]))
    cluster.redis.start()
    broker = Broker(cluster.redis.url)
    broker.publish(struck["id"], "jobs")
    eventually(lambda: not broker.waiting("jobs"))
    cluster.wait(cluster.submit(dataset, mapping=spec["mapping"]))


def test_a_worker_that_has_stopped_consuming_still_takes_jobs_and_starts_afresh(cluster):
    (stuck,) = eventually(lambda: listed(cluster))
    # Messages can be published and counted, but not taken.
    cluster.redis.command("ACL", "SETUSER", "default", "-brpop")
    eventually(lambda: not cluster.redis.command("INFO", "clients")["blocked_clients"])
    job = races.checked_by_its_predictions(cluster)
    assert cluster.logged("job taken without a message", job_id=job["id"])
    eventually(lambda: cluster.logged("worker has stopped consuming, and restarts"))
    assert stuck not in listed(cluster)
    cluster.redis.command("ACL", "SETUSER", "default", "+brpop")
    eventually(lambda: listed(cluster) and not Broker(cluster.redis.url).waiting("jobs"))
    assert cluster.workers[-1].poll() is None


def test_the_embedded_server_resumes_after_a_restart(tmp_path, model_dir, method, undisturbed):
    with Deployment(tmp_path, model_dir, models=[method["model"]], lease_seconds=LEASE) as server:
        with in_training(server, method) as job:
            server.server.kill()
            server.server.wait()
        (attempt,) = server.data_dir.glob("files/datasets/*/jobs/*/1")
        (attempt / "checkpoint-half-stored").touch()
        server.start_server()
        assert_ends_as_if_undisturbed(server, job, undisturbed, attempts=2)
        eventually(lambda: not list(server.data_dir.glob("scratch/*")))
        kept = [path.name for path in server.data_dir.glob("files/**/*") if path.is_file()]
        assert sorted(kept) == ["model.zip", "original"]


def test_a_child_that_makes_no_progress_fails_the_job(tmp_path, model_dir):
    with (
        Deployment(tmp_path, model_dir, stall_seconds=2, max_attempts=1) as server,
        server.holding("start"),
    ):
        job = server.submit(server.upload(TOPICS))
        assert server.wait(job, "failed")["error"]["code"] == "job_stalled"


def test_a_model_that_cannot_be_downloaded_fails_the_job_clearly(tmp_path):
    server = Deployment(tmp_path, tmp_path / "no-models")
    server.env["HF_ENDPOINT"] = f"http://{HOST}:{free_port()}"
    with server:
        error = server.wait(server.submit(server.upload(TOPICS)), "failed")["error"]
    assert (error["code"], error["bad_input"]) == ("model_unavailable", False)
