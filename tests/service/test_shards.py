"""One job's embedding on several Celery workers, which have only the three URLs in common."""

import random
import shutil
from itertools import count
from pathlib import Path

import psycopg
import pytest
import s3fs

from tests.support import samples
from tests.support.deployment import Deployment, eventually
from tests.support.servers import Redis
from tests.support.tiny_models import WORDS

BUCKET = "workers"
SHARDS = 8


def long_rows():
    """Enough text to be cut, in rows that are short enough to share a batch."""
    rng, words = random.Random(0), WORDS.split()
    return [
        {
            "text": " ".join(rng.choices(words[row % 2 :: 2], k=100)),
            "label": "ab"[row % 2 or not row],
        }
        for row in range(600)
    ]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, model_dir, tiny_model, postgres, s3_environment):
    folder, numbers = tmp_path_factory.mktemp("shards"), count()
    fs = s3fs.S3FileSystem(
        key="test",
        secret="test",
        endpoint_url=s3_environment["AWS_ENDPOINT_URL"],
        use_listings_cache=False,
    )
    fs.mkdir(BUCKET)

    def have_workers(wanted):
        while sum(worker.poll() is None for worker in cluster.workers) < wanted:
            cluster.start_worker(LABELSIEVE_DATA_DIR=str(folder / f"worker-{next(numbers)}"))
        eventually(lambda: len(cluster.logged("worker started")) == len(cluster.workers))
        eventually(lambda: len(cluster.http.get("/v1/workers").json()["data"]) >= wanted)

    with Redis(folder) as redis:
        urls = {"database_url": postgres.new_database(), "broker_url": redis.url}
        urls["storage_url"] = f"s3://{BUCKET}/sieve"
        cluster = Deployment(folder, model_dir, models=[tiny_model], lease_seconds=4, **urls)
        cluster.env |= s3_environment
        cluster.has_broker, cluster.have_workers = False, have_workers
        cluster.stored = lambda part="": {
            name: file["LastModified"]
            for name, file in fs.find(BUCKET, detail=True).items()
            if part in name
        }
        cluster.method = {"name": "auto", "effort": "fast", "model": tiny_model}
        with cluster:
            yield cluster


@pytest.fixture
def dataset(cluster):
    """It is erased afterwards, from the storage and from every worker, so each job is cold."""
    made = cluster.upload(samples.as_csv(long_rows()))
    yield made
    erase(cluster, made)


@pytest.fixture(scope="module")
def alone(cluster):
    """The findings of one worker."""
    cluster.have_workers(1)
    job = cluster.clean(samples.as_csv(long_rows()), method=cluster.method)
    assert not cluster.logged(kind="shard")
    assert cluster.http.get("/readyz").status_code == 200
    assert cluster.export(job).startswith(b"text,label")
    assert cluster.http.get(f"/v1/jobs/{job['id']}/model").content.startswith(b"PK")
    found = cluster.findings(job)
    erase(cluster, {"id": job["spec"]["dataset_id"]})
    return found


def erase(cluster, dataset):
    cluster.http.delete(f"/v1/datasets/{dataset['id']}")
    eventually(lambda: not cluster.stored())
    for cache in cluster.folder.glob("worker-*/cache"):  # Sooner than the workers would.
        shutil.rmtree(cache, ignore_errors=True)


def shards(cluster):
    with psycopg.connect(cluster.env["LABELSIEVE_DATABASE_URL"]) as connection:
        return dict(connection.execute("SELECT id, state FROM jobs WHERE kind = 'shard'"))


def running_shard(cluster):
    return eventually(
        lambda: [id_ for id_, state in shards(cluster).items() if state == "running"]
    )[0]


def kill_worker_of(cluster, job_id):
    (started,) = eventually(lambda: cluster.logged("job started", job_id=job_id))
    stat = Path(f"/proc/{started['child_pid']}/stat").read_text()
    parent = int(stat.rpartition(")")[2].split()[1])
    (worker,) = (each for each in cluster.workers if each.pid == parent)
    worker.kill()
    worker.wait()


def test_a_killed_owner_and_a_refinement_elsewhere_embed_nothing_again(cluster, alone, dataset):
    cluster.have_workers(2)
    with cluster.holding("encoding"):
        job = cluster.submit(dataset, method=cluster.method)
        eventually(lambda: len(cluster.stored(".npy")) == SHARDS - 1 and not shards(cluster))
        kill_worker_of(cluster, job["id"])
    helped, embedded = cluster.logged("job started", kind="shard"), cluster.stored(".npy")
    assert (len(helped), len({line["child_pid"] for line in helped})) == (len(embedded), 1)
    assert cluster.wait(job)["attempt"] == 2
    assert cluster.findings(job) == alone
    assert embedded.items() < cluster.stored(".npy").items()
    assert not cluster.stored("/shards/")

    for cache in cluster.folder.glob("worker-*/cache"):
        shutil.rmtree(cache)
    with cluster.holding("encoding"):
        cluster.http.put(f"/v1/datasets/{dataset['id']}/decisions/0", json={"action": "keep"})
        cluster.wait(cluster.http.post(f"/v1/jobs/{job['id']}/refine").json())


def test_shards_are_hidden_and_end_with_their_job(cluster, alone, dataset):
    cluster.have_workers(2)
    with cluster.holding("encoding"), cluster.holding("part"):
        job = cluster.submit(dataset, method=cluster.method)
        shard = running_shard(cluster)
        eventually(lambda: "queued" in shards(cluster).values())
        assert [each["id"] for each in cluster.http.get("/v1/jobs").json()["data"]] == [job["id"]]
        assert cluster.http.get(f"/v1/jobs/{shard}").status_code == 404
        assert cluster.http.get("/v1/usage").json()["jobs"] == 1
        assert 'labelsieve_jobs{state="running"} 1.0' in cluster.http.get("/metrics").text
        waiting = cluster.submit(dataset, method=cluster.method)
        assert waiting["place"] == 1

        assert cluster.http.post(f"/v1/jobs/{job['id']}/cancel").is_success
        eventually(lambda: cluster.logged("job taken away", job_id=shard))
        eventually(lambda: not cluster.stored(job["id"]))

        shard = running_shard(cluster)
        assert list(cluster.folder.glob("worker-*/cache/*"))
        assert cluster.http.delete(f"/v1/datasets/{dataset['id']}").is_success
        eventually(lambda: cluster.logged("job taken away", job_id=shard))
    eventually(lambda: not list(cluster.folder.glob("worker-*/cache/*")))
    assert (shards(cluster), cluster.stored()) == ({}, {})


def test_a_killed_worker_costs_only_its_shard(cluster, alone, dataset):
    cluster.have_workers(2)
    with cluster.holding("encoding"), cluster.holding("part"):
        job = cluster.submit(dataset, method=cluster.method)
        kill_worker_of(cluster, running_shard(cluster))
    assert cluster.wait(job)["attempt"] == 1
    assert cluster.findings(job) == alone
    assert (shards(cluster), cluster.stored("/shards/")) == ({}, {})
    assert not cluster.logged(level="error")
