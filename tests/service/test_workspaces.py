"""What workspaces share: the queue, and the disk."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import update

from labelsieve.api.app import create_app
from labelsieve.db import tables
from labelsieve.errors import LimitError
from labelsieve.schemas.common import Paging
from labelsieve.schemas.decisions import DecisionRequest
from labelsieve.schemas.jobs import JobQuery
from labelsieve.schemas.spec import JobSpec
from labelsieve.services.datasets import datasets, erasure, usage
from labelsieve.services.jobs import dispatch, jobs
from labelsieve.services.platform import storage, tidying
from labelsieve.services.review import decisions
from tests.support import samples
from tests.support.scopes import CONTENT, run, submit, upload, with_settings

SIZE, DAY = len(CONTENT), 24 * 3600
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def test_workspaces_take_turns_and_each_job_starts_in_its_place(scope):
    callers, queued = {name: replace(scope, workspace=name) for name in "abc"}, {}
    for name, count in zip("abc", (4, 2, 1), strict=True):
        dataset = upload(callers[name])
        queued |= {f"{name}{n}": submit(callers[name], dataset) for n in range(count)}
    run(scope, queued.pop("a0"))
    places = {name: jobs.get(callers[name[0]], job.id).place for name, job in queued.items()}
    assert places == {"b0": 1, "c0": 2, "a1": 3, "b1": 4, "a2": 5, "a3": 6}
    assert [job.place for job in jobs.page(callers["a"], JobQuery()).data] == [6, 5, 3, None]
    for name in sorted(places, key=places.get):
        assert dispatch.next_job(scope.backend, ["jobs"]) == queued[name].id
        run(scope, queued[name])


def with_model(scope, job, tmp_path, size):
    (tmp_path / "model").write_bytes(bytes(size))
    key = storage.model_file(job.spec.dataset_id, job.id, 1)
    scope.backend.storage.put(tmp_path / "model", key)
    return run(scope, job)


def test_the_quota_counts_files_and_models_and_never_stops_a_review(scope, tmp_path):
    scope = with_settings(scope, max_workspace_bytes=2 * SIZE)
    first, second = upload(scope), upload(scope)
    upload(replace(scope, workspace="other"))
    run(scope, submit(scope, first))
    job = with_model(scope, submit(scope, second), tmp_path, 500)
    with TestClient(create_app(scope.backend), "http://localhost") as http:
        each = {"name": "topics.csv", "rows": 120, "file_bytes": SIZE}
        assert http.get("/v1/usage").json() == {
            "workspace": "default",
            "bytes": 2 * SIZE + 500,
            "file_bytes": 2 * SIZE,
            "model_bytes": 500,
            "max_bytes": 2 * SIZE,
            "embedding_bytes": 0,
            "keep_days": None,
            "datasets": 2,
            "rows": 240,
            "jobs": 2,
            "largest": [
                each | {"id": second.id, "model_bytes": 500},
                each | {"id": first.id, "model_bytes": 0},
            ],
        }
        refused = [
            http.post("/v1/datasets", files={"file": CONTENT}),
            http.post(f"/v1/datasets/{first.id}/reread", json={}),
            http.post("/v1/jobs", json={"dataset_id": first.id}),
        ]
        assert {(r.status_code, r.json()["code"]) for r in refused} == {(413, "quota_exceeded")}
        assert http.put(f"/v1/datasets/{first.id}/decisions/0", json={"action": "keep"}).is_success
    jobs.erase(scope, job.id)
    submit(scope, first)
    erasure.erase(scope, second.id)
    upload(scope)


def test_uploads_at_once_cannot_all_take_the_last_room(scope):
    scope = with_settings(scope, max_workspace_bytes=2 * SIZE)

    def try_upload(_):
        with suppress(LimitError):
            upload(scope)

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(try_upload, range(6)))
    assert usage.get(scope).datasets == len(list(scope.settings.data_dir.glob("files/*/*"))) == 2


def let_days_pass(scope, days):
    times = {
        tables.datasets: ["created_at"],
        tables.jobs: ["created_at", "finished_at"],
        tables.decisions: ["decided_at", "undone_at", "carried_at"],
    }
    with scope.db.write() as connection:
        for table, names in times.items():
            connection.execute(update(table).values({n: table.c[n] - days * DAY for n in names}))


def test_retention_erases_only_what_nobody_has_worked_on(scope):
    names = ["idle", "queued", "checked", "decided", "validating", "reference", "predicting", "old"]
    old = {name: upload(scope) for name in names}
    earlier = {name: run(scope, submit(scope, dataset)) for name, dataset in old.items()}
    decisions.decide(scope, old["idle"].id, 0, DecisionRequest(action="keep"))
    waiting = submit(scope, old["queued"])
    let_days_pass(scope, 31)
    tidying.tidy(scope.backend)
    assert usage.get(scope).datasets == len(old)

    new = upload(scope)
    run(scope, submit(scope, old["checked"]))
    decisions.decide(scope, old["decided"].id, 0, DecisionRequest(action="keep"))
    spec = JobSpec(
        dataset_id=new.id,
        validation_dataset_id=old["validating"].id,
        pretrain_job_id=earlier["reference"].id,
    )
    job = jobs.enqueue(scope, jobs.NewJob(spec, "predictions", earlier["predicting"].id))
    run(scope, job, summary={"reference": {"job_ids": [earlier["old"].id]}})
    scope = with_settings(scope, keep_days=30)

    def kept():
        tidying.tidy(scope.backend)
        shown = {dataset.id for dataset in datasets.page(scope, Paging()).data}
        assert shown == {path.name for path in scope.settings.data_dir.glob("files/datasets/*")}
        return shown

    let_days_pass(scope, 29)
    assert kept() == {new.id, *(dataset.id for dataset in old.values())} - {old["idle"].id}
    let_days_pass(scope, 2)
    assert kept() == {waiting.spec.dataset_id}


@on_sqlite
@pytest.mark.parametrize("made_by", ["this version", "0.1.0"])
def test_sqlite_gives_erased_space_back(scope, tmp_path, made_by):
    file = tmp_path / "test.db"
    with closing(sqlite3.connect(file)) as connection:
        assert connection.execute("PRAGMA auto_vacuum").fetchone() == (2,)
        if made_by == "0.1.0":
            connection.executescript("PRAGMA auto_vacuum = NONE; VACUUM")

    def size():
        return sum(each.stat().st_size for each in tmp_path.glob("test.db*"))

    kept = upload(scope)
    rows = [row | {"text": row["text"] * 400} for row in samples.topics()]
    large = upload(scope, samples.as_csv(rows))
    full = size()
    erasure.erase(scope, large.id)
    assert size() < full / 4
    assert len(datasets.rows(scope, kept.id, Paging(limit=1000)).data) == 120
