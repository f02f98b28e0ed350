"""Deleting while others are at work, and erasures that fail at first."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import func, select, text

from labelsieve.api.app import create_app
from labelsieve.db import tables
from labelsieve.errors import NotFoundError, UnavailableError
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Reading
from labelsieve.services.access.records import find_dataset
from labelsieve.services.datasets import datasets, erasure
from labelsieve.services.jobs import jobs
from labelsieve.services.platform import readiness, storage, tidying
from tests.support import races, samples
from tests.support.deployment import eventually

on_postgres = pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def submitted(scope, tmp_path):
    path = tmp_path / "topics.csv"
    path.write_bytes(samples.as_csv(samples.topics()))
    dataset = datasets.create(scope, path, path.name, Reading())
    return jobs.submit(scope, JobSpec(dataset_id=dataset.id))


def count(scope, table):
    with scope.db.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def waiting_for_locks(scope):
    query = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = :db"
    with scope.db.read() as connection:
        return connection.scalar(text(query), {"db": scope.db.url.database})


@on_postgres
@pytest.mark.parametrize("deleted", ["dataset", "job"])
def test_a_delete_waits_for_the_dataset_before_it_locks_a_job(scope, tmp_path, deleted):
    job = submitted(scope, tmp_path)
    dataset_id = job.spec.dataset_id
    with ThreadPoolExecutor() as threads, scope.db.write() as connection:
        find_dataset(connection, scope, dataset_id, lock=True)
        step = (erasure.erase, dataset_id) if deleted == "dataset" else (jobs.erase, job.id)
        erased = threads.submit(step[0], scope, step[1])
        eventually(lambda: waiting_for_locks(scope) == 1)
        refined = threads.submit(jobs.enqueue, scope, jobs.NewJob(job.spec, "refine", job.id))
        eventually(lambda: waiting_for_locks(scope) == 2)
        assert connection.scalar(select(tables.jobs.c.id).with_for_update(nowait=True)) == job.id
    erased.result()
    with pytest.raises(NotFoundError):
        refined.result()
    assert count(scope, tables.jobs) == 0


def test_a_job_is_not_queued_under_a_parent_that_has_gone(scope, tmp_path):
    job = submitted(scope, tmp_path)
    jobs.erase(scope, job.id)
    with pytest.raises(NotFoundError, match=job.id):
        jobs.enqueue(scope, jobs.NewJob(job.spec, "refine", job.id))


@pytest.mark.parametrize(("method", "route"), [("POST", "reread"), ("GET", "file")])
@on_sqlite
def test_a_request_whose_file_is_erased_under_it_gets_404(scope, tmp_path, method, route):
    dataset_id = submitted(scope, tmp_path).spec.dataset_id

    class ErasingFirst(storage.Storage):
        def fetch(self, *arguments):
            erasure.erase(scope, dataset_id)
            return super().fetch(*arguments)

        def chunks(self, key):
            erasure.erase(scope, dataset_id)
            return super().chunks(key)

    backend = replace(scope.backend, storage=ErasingFirst(str(scope.settings.data_dir / "files")))
    with TestClient(create_app(backend), "http://localhost") as http:
        answer = http.request(method, f"/v1/datasets/{dataset_id}/{route}", json={})
    assert (answer.status_code, answer.json()["code"]) == (404, "dataset_not_found")


@pytest.mark.parametrize("deleted", ["dataset", "job"])
def test_requests_that_race_with_a_delete_never_get_a_server_error(deployment, deleted):
    assert races.faults_in_racing_delete(deployment, deleted) == []


@pytest.fixture
def on_s3(scope, bucket):
    return replace(scope, backend=replace(scope.backend, storage=storage.Storage(bucket.url)))


@on_sqlite
@pytest.mark.parametrize("deleted", ["dataset", "job"])
def test_an_erasure_that_s3_refuses_is_reported_and_finished_later(
    on_s3, bucket, tmp_path, deleted
):
    job = submitted(on_s3, tmp_path)
    dataset_id = job.spec.dataset_id
    on_s3.backend.storage.put(tmp_path / "topics.csv", storage.model_file(dataset_id, job.id, 1))
    rule = {"Effect": "Deny", "Principal": "*", "Action": "s3:DeleteObject"}
    policy = {"Statement": [rule | {"Resource": f"arn:aws:s3:::{bucket.name}/*"}]}
    bucket.fs.call_s3("put_bucket_policy", Bucket=bucket.name, Policy=json.dumps(policy))
    step = (erasure.erase, dataset_id) if deleted == "dataset" else (jobs.erase, job.id)
    with pytest.raises(UnavailableError, match="s3:DeleteObject") as raised:
        step[0](on_s3, step[1])
    assert raised.value.code == "erasure_incomplete"
    tidying.tidy(on_s3.backend)
    assert (len(bucket.files()), jobs.count_by_state(on_s3)) == (2, {})

    bucket.fs.call_s3("delete_bucket_policy", Bucket=bucket.name)
    tidying.tidy(on_s3.backend)
    kept = int(deleted == "job")
    assert len(bucket.files()) == count(on_s3, tables.datasets) == kept
    assert count(on_s3, tables.jobs) == 0


@on_sqlite
def test_an_erasure_takes_the_copies_that_downloads_hold_on_every_machine(on_s3, tmp_path):
    dataset_id = submitted(on_s3, tmp_path).spec.dataset_id
    settings = on_s3.settings.model_copy(update={"data_dir": tmp_path / "elsewhere"})
    settings.scratch_dir.mkdir(parents=True)
    other = replace(on_s3.backend, settings=settings, scratch_dir=settings.scratch_dir)
    with on_s3.backend.scratch() as here, other.scratch() as there:
        copies = [other.storage.fetch(storage.original_file(dataset_id), f) for f in (here, there)]
        tidying.tidy(other)
        erasure.erase(on_s3, dataset_id)
        assert [copy.exists() for copy in copies] == [False, True]
        tidying.tidy(other)
        assert not copies[1].exists()


@on_sqlite
def test_tidying_takes_a_scratch_folder_only_when_its_owner_has_gone(scope):
    left = scope.settings.scratch_dir / "request.left"
    left.mkdir()
    with scope.backend.scratch() as held:
        for folder in (left, held):
            os.utime(folder, (0, folder.stat().st_mtime - 60))
        tidying.tidy(scope.backend)
        assert (left.exists(), held.exists()) == (False, True)


@on_sqlite
def test_a_probe_makes_no_bucket(on_s3, bucket):
    assert readiness.check(on_s3.backend)["storage"] == "ok"
    mistyped = replace(on_s3.backend, storage=storage.Storage("s3://mistyped/sieve"))
    assert readiness.check(mistyped)["storage"] == "storage_unavailable"
    assert not bucket.fs.exists("mistyped")
