"""Runs many jobs on several workers while killing things at random, and counts how each ended.

Meanwhile other datasets and jobs are deleted under racing requests.

python -m tests.soak [--jobs 100] [--workers 3] [--seed 0]
"""

import argparse
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support import races, samples
from tests.support.deployment import MODEL_DIR, Deployment
from tests.support.servers import Postgres, Redis

ROWS = 120
LONGEST_SECONDS = 3600
OUTAGE_SECONDS = 60


class Faults:
    def __init__(self, deployment, postgres, redis, rng, doomed):
        """`doomed` are jobs that have succeeded, and may be deleted."""
        self.deployment, self.postgres, self.redis, self.rng = deployment, postgres, redis, rng
        self.struck, self.doomed, self.wrong = Counter(), doomed, Counter()
        self.names = [name for name in dir(self) if name.startswith(("kill_", "delete_"))]

    def strike(self):
        """One of the faults that have been struck least, so that a run has every kind."""
        name = min(self.names, key=lambda name: (self.struck[name], self.rng.random()))
        self.struck[name] += 1
        getattr(self, name)()

    def kill_worker(self, how=signal.SIGKILL):
        worker = self.rng.choice([each for each in self.deployment.workers if each.poll() is None])
        worker.send_signal(how)
        worker.wait()
        self.deployment.start_worker()

    def kill_worker_gently(self):
        self.kill_worker(signal.SIGTERM)

    def kill_child(self):
        living = [worker.pid for worker in self.deployment.workers if worker.poll() is None]
        lists = [file for pid in living for file in Path(f"/proc/{pid}/task").glob("*/children")]
        with suppress(OSError, IndexError):
            children = [int(pid) for file in lists for pid in file.read_text().split()]
            os.kill(self.rng.choice(children), signal.SIGKILL)

    def kill_api(self):
        self.deployment.server.kill()
        self.deployment.server.wait()
        self.deployment.start_server()

    def kill_postgres(self):
        self.postgres.kill()
        self.postgres.start()

    def kill_redis(self):
        self.redis.kill()
        self.redis.start()

    def kill_messages(self):
        self.redis.flush()

    def kill_redis_until_a_job_is_taken(self):
        """The jobs that were running end without Redis, and the next must start without it."""
        self.redis.kill()
        started, quiet_since = len(self.deployment.logged("job started")), time.monotonic()
        while len(self.deployment.logged("job started")) == started:
            states = Counter(job["state"] for job in listed(self.deployment))
            if not states["queued"]:
                break
            if states["running"]:
                quiet_since = time.monotonic()
            elif time.monotonic() - quiet_since > OUTAGE_SECONDS:
                self.wrong["NOT TAKEN WITHOUT REDIS"] += 1
                break
            time.sleep(0.5)
        self.redis.start()

    def delete_dataset(self, deleted="dataset"):
        if self.doomed:
            for fault in races.faults_in_racing_delete(self.deployment, deleted, self.doomed.pop()):
                print("In a race:", fault)
                self.wrong["WRONG ANSWER IN A RACE"] += 1

    def delete_job(self):
        self.delete_dataset("job")


def listed(deployment):
    return deployment.http.get("/v1/jobs?limit=10000").json()["data"]


def unfinished(deployment):
    with suppress(httpx.TransportError, KeyError):
        return sum(job["finished_at"] is None for job in listed(deployment))
    return 1


def soak(folder, job_count, worker_count, rng):
    with Postgres(folder) as postgres, Redis(folder) as redis:
        urls = {"database_url": postgres.url, "broker_url": redis.url}
        with Deployment(folder, MODEL_DIR, lease_seconds=10, **urls) as deployment:
            for _ in range(worker_count - 1):
                deployment.start_worker()
            first = deployment.clean(samples.as_csv(samples.topics(ROWS)))
            expected = deployment.findings(first)
            doomed = [
                races.checked_by_its_predictions(deployment) for _ in range(2 + job_count // 10)
            ]
            jobs = [
                deployment.submit({"id": first["spec"]["dataset_id"]}) for _ in range(job_count)
            ]
            faults = Faults(deployment, postgres, redis, rng, doomed)
            deadline = time.monotonic() + LONGEST_SECONDS
            while time.monotonic() < deadline and (
                unfinished(deployment) or len(faults.struck) < len(faults.names)
            ):
                time.sleep(rng.uniform(2, 8))
                faults.strike()
            print("Faults:", dict(faults.struck))
            return Counter(ending(deployment, job, expected) for job in jobs) + faults.wrong


def ending(deployment, job, expected):
    job = deployment.job(job)
    if job["finished_at"] is None:
        return "LOST"
    if len(deployment.logged("job succeeded", job_id=job["id"])) > 1:
        return "DOUBLED"
    if job["state"] == "failed":
        return f"failed with {job['error']['code']}"
    if deployment.findings(job) != expected:
        return "DIFFERENT"
    return f"succeeded on attempt {job['attempt']}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("jobs", 100), ("workers", 3), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        endings = soak(Path(home), asked.jobs, asked.workers, random.Random(asked.seed))
    print("Jobs:", dict(endings))
    sys.exit(any(name.isupper() for name in endings))
