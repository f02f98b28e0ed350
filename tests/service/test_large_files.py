"""A large file is read in a process of its own, with the same results and errors."""

import gzip
import os
import random
import signal
from concurrent.futures import ThreadPoolExecutor

from tests.support import samples
from tests.support.deployment import eventually

ROWS = [row | {"note": "long " * 2000} for row in samples.topics()]
CONTENT = samples.as_csv(ROWS)


def post(deployment, content):
    return deployment.http.post("/v1/datasets", files={"file": ("large.csv", content)})


def test_it_is_uploaded_read_again_and_made_into_another(deployment):
    before = len(deployment.logged("reader process started"))
    route = f"/v1/datasets/{deployment.upload(CONTENT)['id']}"
    assert deployment.http.get(f"{route}/rows").json()["data"][99]["cells"]["id"] == "099"
    assert deployment.http.post(f"{route}/reread", json={"header": False}).json()["rows"] == 121
    recipe = {"recipe": {"name": "corrupt", "rate": 0.1}, "mapping": {"text": ["text"]}}
    assert deployment.http.post(f"{route}/make", json=recipe).json()["columns"][-1] == "gold"
    assert len(deployment.logged("reader process started")) == before + 3


def test_a_small_file_that_may_unpack_to_a_large_one_counts_as_large(embedded):
    before = len(embedded.logged("reader process started"))
    rows = [row | {"note": random.Random(row["id"]).randbytes(400).hex()} for row in ROWS]
    embedded.upload(samples.as_csv(rows))
    embedded.upload(gzip.compress(samples.as_csv(rows)))
    assert len(embedded.logged("reader process started")) == before + 1


def test_its_fault_is_explained_as_a_small_files_is(embedded):
    large, small = (
        post(embedded, content + b"1,2,3,4,5,6\r\n")
        for content in (CONTENT, CONTENT.replace(b"long ", b""))
    )
    assert (large.status_code, large.json()) == (422, small.json())


def test_a_reader_that_dies_ends_only_its_own_request(embedded):
    before = len(embedded.logged("reader process started"))
    with ThreadPoolExecutor() as threads, embedded.holding("start"):
        answer = threads.submit(post, embedded, CONTENT)
        (started,) = eventually(lambda: embedded.logged("reader process started")[before:])
        os.kill(started["child_pid"], signal.SIGKILL)
    assert (answer.result().status_code, answer.result().json()["code"]) == (503, "reader_crashed")
    assert post(embedded, CONTENT).status_code == 201
