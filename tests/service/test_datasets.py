import gzip
import hashlib
import json
import os
import signal
import socket
from unittest.mock import ANY

import httpx
import pytest

from tests.support import samples
from tests.support.deployment import Deployment, eventually
from tests.support.servers import HOST

ROWS = samples.topics()
CONTENT = samples.as_csv(ROWS)


def stored_files(deployment):
    folders = deployment.data_dir / "files", deployment.data_dir / "scratch"
    return {path for folder in folders for path in folder.rglob("*") if path.is_file()}


def test_an_upload_is_described_whole(deployment):
    response = deployment.http.post("/v1/datasets", files={"file": ("topics.csv", CONTENT)})
    dataset = response.json()
    assert response.status_code == 201
    assert dataset == {
        "id": ANY,
        "name": "topics.csv",
        "bytes": len(CONTENT),
        "sha256": hashlib.sha256(CONTENT).hexdigest(),
        "created_at": ANY,
        "rows": 120,
        "columns": ["id", "text", "label"],
        "reading": {
            "format": "csv",
            "encoding": "utf-8",
            "delimiter": ",",
            "quoting": "standard",
            "header": True,
            "skip_rows": 0,
            "decimal": ".",
            "sheet": None,
        },
        "mapping": {"text": ["text"], "label": "label", "task": "class"}
        | dict.fromkeys(["verified", "confidence", "group", "rater", "predictions", "gold"])
        | dict.fromkeys(["item", "votes", "opinions", "split"]),
        "preview": [{"row": i, "cells": r} for i, r in enumerate(samples.read_csv(CONTENT)[:10])],
        "warnings": [],
        "sheets": [],
        "choices": {"reading": dict.fromkeys(dataset["reading"]), "spec": None},
        "work": {"decisions": 0, "jobs": 0, "audits": 0, "verdicts": 0, "needed_by": []},
    }
    assert deployment.http.get(response.headers["location"]).json() == dataset
    assert deployment.http.get("/v1/datasets?limit=1").json()["data"] == [dataset]
    assert deployment.http.get(f"/v1/datasets/{dataset['id']}/file").content == CONTENT


def test_rows_are_paged_by_key(deployment):
    url, params, pages = f"/v1/datasets/{deployment.upload(CONTENT)['id']}/rows", {"limit": 50}, []
    while not pages or pages[-1]["has_more"]:
        pages.append(deployment.http.get(url, params=params).json())
        params["after"] = pages[-1]["next"]
    assert [(len(page["data"]), page["next"]) for page in pages] == [
        (50, "49"),
        (50, "99"),
        (20, None),
    ]
    assert [row["cells"] for page in pages for row in page["data"]] == samples.read_csv(CONTENT)
    assert deployment.http.get(url, params={"after": "x"}).json()["code"] == "invalid_cursor"


def test_a_guess_can_be_overridden_at_upload_or_later(deployment):
    assert deployment.upload(CONTENT, header="false")["rows"] == 121
    first = deployment.upload(CONTENT)
    second = deployment.http.post(
        f"/v1/datasets/{first['id']}/reread", json={"header": False}
    ).json()
    assert (second["rows"], second["columns"]) == (121, ["column_1", "column_2", "column_3"])
    assert second["id"] != first["id"]


def test_reading_again_replaces_only_a_dataset_that_nothing_has_used(deployment, tiny_model):
    http = deployment.http
    unused, decided, own, validation = (deployment.upload(CONTENT) for _ in range(4))
    http.put(f"/v1/datasets/{decided['id']}/decisions/0", json={"action": "keep"})
    method = {"name": "baseline", "model": tiny_model, "epochs": 1000}
    job = deployment.submit(own, method=method, validation_dataset_id=validation["id"])
    try:
        for dataset in (unused, decided, own, validation):
            assert http.post(
                f"/v1/datasets/{dataset['id']}/reread?replace=true", json={}
            ).is_success
        assert http.get(f"/v1/datasets/{unused['id']}").status_code == 404
        work = [
            http.get(f"/v1/datasets/{d['id']}").json()["work"] for d in (decided, own, validation)
        ]
    finally:
        http.post(f"/v1/jobs/{job['id']}/cancel")
    assert [(each["decisions"], each["jobs"], each["needed_by"]) for each in work] == [
        (1, 0, []),
        (0, 1, []),
        (0, 0, [job["id"]]),
    ]


def test_the_newer_of_a_job_and_saved_choices_is_remembered(deployment):
    dataset = deployment.upload(samples.as_csv(ROWS, without=()), delimiter=",")
    http, url = deployment.http, f"/v1/datasets/{dataset['id']}"

    def chosen(found=None):
        spec = (found or http.get(url)).json()["choices"]["spec"]
        return spec and (spec["mapping"]["label"], spec["seed"])

    assert dataset["choices"]["reading"]["delimiter"] == ","
    http.put(f"{url}/choices", json={"mapping": {"label": "id"}, "seed": 1})
    assert chosen() == ("id", 1)
    job = deployment.submit(dataset, mapping={"label": "gold"}, seed=2)
    http.post(f"/v1/jobs/{job['id']}/cancel")
    assert chosen() == chosen(http.post(f"{url}/reread", json={})) == ("gold", 2)
    label, seed = chosen(http.post(f"{url}/reread", json={"header": False}))
    assert (label.startswith("column_"), seed) == (True, 2)
    assert http.put(f"{url}/choices").status_code == 204
    assert chosen() is None


@pytest.mark.parametrize(
    ("label", "task", "code"), [("a", "class", "one_class"), ("3", "score", "constant_scores")]
)
def test_a_column_with_one_label_is_refused_before_it_queues(deployment, label, task, code):
    dataset = deployment.upload(samples.as_csv([row | {"label": label} for row in ROWS]))
    spec = {"dataset_id": dataset["id"], "mapping": {"label": "label", "task": task}}
    refused = deployment.http.post("/v1/jobs", json=spec)
    assert (refused.status_code, refused.json()["code"]) == (422, code)


def test_an_upload_that_is_cancelled_while_it_is_read_is_not_kept(embedded):
    content = b"text,label\n" + b"a few words of text to make the file large,a\n" * 30_000
    request = httpx.Request("POST", embedded.url, files={"file": ("left.csv", content)})
    body, readers = request.read(), len(embedded.logged("reader process started"))
    left = len(embedded.logged("request", status=499))
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with socket.create_connection((HOST, embedded.port)) as connection:
        connection.sendall(f"POST /v1/datasets HTTP/1.1\r\n{head}\r\n".encode() + body)
        started = eventually(lambda: embedded.logged("reader process started")[readers:])
        os.kill(started[0]["child_pid"], signal.SIGSTOP)
    os.kill(started[0]["child_pid"], signal.SIGCONT)
    eventually(lambda: embedded.logged("request", status=499)[left:])
    assert "left.csv" not in embedded.http.get("/v1/datasets?limit=3").text


def test_cells_and_names_that_postgres_refuses_come_back(deployment):
    odd = ["half an emoji \ud83d", "a NUL \x00 here", "a typed \\u0000 and \\ud83d"]
    rows = [
        {"text": row["text"], "label": row["label"], "n\x00te \ud83d": odd[i % 3]}
        for i, row in enumerate(ROWS)
    ]
    rows[0]["text"] += " \x00 \ud83d"
    dataset = deployment.upload(
        "".join(json.dumps(row) + "\n" for row in rows).encode(), "odd.jsonl"
    )
    assert [list(row["cells"].values()) for row in dataset["preview"]] == [
        list(row.values()) for row in rows[:10]
    ]
    exported = deployment.export(deployment.wait(deployment.submit(dataset)), strategy="mark")
    back = [json.loads(line) for line in exported.splitlines()]
    assert [{name: row[name] for name in rows[0]} for row in back] == rows


def test_a_hostile_name_is_safe_in_headers(deployment):
    dataset = deployment.upload(gzip.compress(CONTENT), "../../Zürich;\r\nX-Evil: 1.csv.gz")
    response = deployment.http.get(f"/v1/datasets/{dataset['id']}/file")
    assert "x-evil" not in response.headers
    assert "Z%C3%BCrich" in response.headers["content-disposition"]
    assert not set(dataset["name"]) & set('/;"\r\n')


@pytest.mark.parametrize(
    ("request_parts", "status", "words"),
    [
        ({"files": {"file": ("a.csv", b"")}}, 422, "empty"),
        ({"files": {"file": ("a.csv", CONTENT + b"1,2,3,4,5\r\n")}}, 422, "Line 122"),
        ({"files": {"other": ("a.csv", CONTENT)}}, 422, "part named `file`"),
        ({"files": [("file", ("a.csv", CONTENT))] * 2}, 422, "one file"),
        ({"files": {"file": ("a.csv", CONTENT)}, "data": {"delimeter": ";"}}, 422, "`delimiter`?"),
        ({"content": CONTENT}, 422, "multipart"),
        (
            {
                "content": b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n' + CONTENT,
                "headers": {"Content-Type": "multipart/form-data; boundary=b"},
            },
            422,
            "cut short",
        ),
    ],
    ids=["empty", "extra cell", "wrong part", "two files", "misspelt", "no form", "cut short"],
)
def test_a_refused_upload_says_why_and_leaves_nothing(deployment, request_parts, status, words):
    before = stored_files(deployment), deployment.http.get("/v1/datasets?limit=1").json()
    response = deployment.http.post("/v1/datasets", **request_parts)
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json() == {
        "type": "about:blank",
        "title": ANY,
        "status": status,
        "code": ANY,
        "detail": ANY,
    }
    assert words in response.json()["detail"]
    assert stored_files(deployment) <= before[0]
    assert deployment.http.get("/v1/datasets?limit=1").json() == before[1]


def test_the_upload_limit_holds_with_and_without_a_length(tmp_path, model_dir):
    def endless():
        yield b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
        yield from [CONTENT] * 40

    with Deployment(tmp_path, model_dir, max_upload_bytes=len(CONTENT)) as deployment:
        headers = {"Content-Type": "multipart/form-data; boundary=b"}
        answers = [
            deployment.http.post("/v1/datasets", files={"file": ("a.csv", CONTENT + b"\n")}),
            deployment.http.post("/v1/datasets", files={"file": ("a.csv", CONTENT * 40)}),
            deployment.http.post("/v1/datasets", content=endless(), headers=headers),
        ]
        assert [answer.status_code for answer in answers] == [413] * 3
        assert "LABELSIEVE_MAX_UPLOAD_BYTES" in answers[0].json()["detail"]
        assert stored_files(deployment) == set()
        assert deployment.upload(CONTENT)["rows"] == 120


def test_deleting_a_dataset_erases_all_of_it(deployment):
    secret = "xylophonist"
    rows = [row | {"text": f"{row['text']} {secret}"} for row in ROWS]
    job = deployment.clean(samples.as_csv(rows))
    dataset_id = job["spec"]["dataset_id"]
    deployment.http.put(f"/v1/datasets/{dataset_id}/decisions/1", json={"action": "drop"})
    (cache,) = [mark.parent for mark in deployment.data_dir.glob(f"cache/*/{dataset_id}*")]

    assert deployment.http.delete(f"/v1/datasets/{dataset_id}").status_code == 204

    for path in (f"/v1/datasets/{dataset_id}", f"/v1/jobs/{job['id']}"):
        assert deployment.http.get(path).status_code == 404
    assert not cache.exists()
    assert not list(deployment.data_dir.rglob(f"*{dataset_id}*"))
    files = [path for path in deployment.folder.rglob("*") if path.is_file()]
    assert [path for path in files if secret.encode() in path.read_bytes()] == []


def test_corrupting_keeps_the_true_labels_in_a_column(deployment):
    url = f"/v1/datasets/{deployment.upload(CONTENT, 'topics.csv')['id']}/make"
    made = deployment.http.post(url, json={"recipe": {"name": "corrupt", "rate": 0.25}}).json()
    assert (made["name"], made["mapping"]["label"]) == ("topics.corrupt.csv", "label")
    rows = samples.read_csv(deployment.http.get(f"/v1/datasets/{made['id']}/file").content)
    assert [(r["id"], r["text"], r["gold"]) for r in rows] == [
        (r["id"], r["text"], r["label"]) for r in ROWS
    ]
    assert sum(row["label"] != row["gold"] for row in rows) == 30
