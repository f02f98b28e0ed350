"""A verdict that fine-tunes, on several Celery workers."""

import os
import signal
from pathlib import Path

import psycopg
import pytest

from tests.support import samples
from tests.support.deployment import Deployment, eventually
from tests.support.servers import Redis

RATINGS = samples.as_csv(samples.ratings())
ASKED = {"fine_tune": True, "seeds": 2}


@pytest.fixture(scope="module")
def method(tiny_model):
    # It flags nothing, so the arms of one seed are the same, and two trainings serve them all.
    return {"name": "baseline", "model": tiny_model, "epochs": 2, "learning_rate": 0.003}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, model_dir, tiny_model, postgres):
    folder = tmp_path_factory.mktemp("cluster")
    with Redis(folder) as redis:
        urls = {"database_url": postgres.new_database(), "broker_url": redis.url}
        with Deployment(folder, model_dir, models=[tiny_model], **urls) as deployment:
            deployment.start_worker()
            yield deployment


@pytest.fixture(scope="module")
def job(cluster, method):
    return cluster.clean(RATINGS, method=method)


def ask(deployment, job):
    return deployment.http.post(f"/v1/jobs/{job['id']}/verdict", json=ASKED).json()


def arms(cluster):
    with psycopg.connect(cluster.env["LABELSIEVE_DATABASE_URL"]) as connection:
        return dict(connection.execute("SELECT id, state FROM jobs WHERE kind = 'arm'"))


def running_at_once(cluster):
    """Waits until both arms train, and gives the process of each."""
    ids = eventually(lambda: list((found := arms(cluster)).values()) == ["running"] * 2 and found)
    started = {
        each: eventually(lambda i=each: cluster.logged("job started", job_id=i)) for each in ids
    }
    return {each: lines[0]["child_pid"] for each, lines in started.items()}


def is_tidy(cluster):
    return not arms(cluster) and not list(cluster.data_dir.rglob("lessons/*"))


def test_arms_train_side_by_side_and_give_what_one_process_does(cluster, job, embedded, method):
    with cluster.holding("part"):
        verdict = ask(cluster, job)
        children = running_at_once(cluster)
        listed = [each["id"] for each in cluster.http.get("/v1/jobs").json()["data"]]
        assert listed == [verdict["id"], job["id"]]
        assert cluster.http.get(f"/v1/jobs/{min(children)}").status_code == 404
        os.kill(children[min(children)], signal.SIGKILL)
    assert cluster.wait(verdict)["attempt"] == 1
    assert cluster.logged("job succeeded", job_id=min(children), attempt=2)
    eventually(lambda: is_tidy(cluster))

    alone = embedded.wait(ask(embedded, embedded.clean(RATINGS, method=method)))
    spread, expected = (
        deployment.http.get(f"/v1/jobs/{each['id']}/verdict").json()["arms"]
        for deployment, each in ((cluster, verdict), (embedded, alone))
    )
    assert spread == expected
    assert len(spread) == 4


@pytest.mark.parametrize("route", [("POST", "/v1/jobs/{}/cancel"), ("DELETE", "/v1/jobs/{}")])
def test_stopping_a_verdict_stops_its_arms(cluster, job, route):
    with cluster.holding("part"):
        verdict = ask(cluster, job)
        children = running_at_once(cluster)
        assert cluster.http.request(route[0], route[1].format(verdict["id"])).is_success
        eventually(lambda: is_tidy(cluster))
        eventually(lambda: not any(Path(f"/proc/{pid}").exists() for pid in children.values()))


def test_the_last_worker_finishes_a_verdict_that_was_handed_back(cluster, job):
    with cluster.holding("part"):
        verdict = ask(cluster, job)
        first = running_at_once(cluster)
        for worker in cluster.workers:
            worker.terminate()
        assert [worker.wait(60) for worker in cluster.workers] == [0, 0]
    cluster.start_worker()
    assert cluster.wait(verdict)["attempt"] == 2
    assert all(cluster.logged("job succeeded", job_id=each) for each in first)
