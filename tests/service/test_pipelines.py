"""A pipeline's week on both deployments: import, wait one's turn, and be told of the end."""

from contextlib import ExitStack
from itertools import repeat
from unittest.mock import ANY

import httpx
import pytest
from standardwebhooks import Webhook

from tests.support.deployment import Deployment, eventually
from tests.support.races import BY_PREDICTIONS, PREDICTED
from tests.support.servers import Redis, self_signed
from tests.support.site import Answer, Site

SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"


@pytest.fixture(scope="module", params=["embedded", "production"])
def server(request, tmp_path_factory, model_dir, s3_environment):
    folder, urls = tmp_path_factory.mktemp("pipelines"), {}
    key, certificate = self_signed(folder)
    with ExitStack() as running:
        site = running.enter_context(Site(key, certificate))
        if request.param == "production":
            urls["database_url"] = request.getfixturevalue("postgres").new_database()
            urls["broker_url"] = running.enter_context(Redis(folder)).url
        deployment = Deployment(
            folder,
            model_dir,
            allowed_sources=f"{site.url}/files, hf://datasets/team, s3://weekly-{request.param}",
            allowed_webhooks=f"{site.url}/hooks",
            webhook_secret=SECRET,
            **urls,
        )
        deployment.env |= s3_environment
        deployment.env |= {"SSL_CERT_FILE": str(certificate), "HF_ENDPOINT": site.url}
        deployment.site, deployment.bucket = site, f"weekly-{request.param}"
        running.enter_context(deployment)
        deployment.http.headers.update(key_for(deployment, "team"))
        yield deployment


def key_for(server, workspace):
    key = server.run("keys", "create", "--name", "a", "--workspace", workspace).stdout.strip()
    return {"Authorization": f"Bearer {key}"}


def test_each_kind_of_source_gives_what_an_upload_does(server, bucket):
    for path in ("/files/data.csv", "/datasets/team/set/resolve/main/data.csv"):
        server.site.answers[path] = Answer(PREDICTED)
    bucket.fs.mkdir(server.bucket)
    bucket.fs.pipe_file(f"{server.bucket}/data.csv", PREDICTED)
    uploaded = server.upload(PREDICTED) | {"id": ANY, "created_at": ANY}
    for folder in (f"{server.site.url}/files", "hf://datasets/team/set", f"s3://{server.bucket}"):
        answer = server.http.post("/v1/datasets/import", json={"url": f"{folder}/data.csv"})
        assert (answer.status_code, answer.json()) == (201, uploaded)
        assert server.http.get(answer.headers["Location"]).json() == uploaded


def test_an_import_stops_when_its_client_leaves(server):
    def trickle():
        for chunk in repeat(PREDICTED):
            yield chunk
            server.site.closing.wait(0.01)

    server.site.answers["/files/endless.csv"] = Answer(trickle())
    before = server.http.get("/v1/usage").json()
    asked = {"url": f"{server.site.url}/files/endless.csv"}
    with pytest.raises(httpx.ReadTimeout):
        server.http.post("/v1/datasets/import", json=asked, timeout=httpx.Timeout(60, read=0.5))
    eventually(lambda: server.logged("request", route="/v1/datasets/import", status=499))
    assert list(server.data_dir.glob("scratch/*")) == []
    assert server.http.get("/v1/usage").json() == before


def test_one_job_behind_fifty_starts_next_and_its_webhook_outlives_a_restart(server):
    site, busy = server.site, key_for(server, "busy")
    site.answers["/hooks/done"] = Answer(status=503)
    theirs = server.http.post("/v1/datasets", files={"file": PREDICTED}, headers=busy).json()
    with server.holding("start"):
        for _ in range(51):
            spec = {"dataset_id": theirs["id"], "mapping": BY_PREDICTIONS}
            server.http.post("/v1/jobs", json=spec, headers=busy).raise_for_status()
        eventually(lambda: server.logged("job started"))
        hook = f"{site.url}/hooks/done?token=private"
        job = server.submit(server.upload(PREDICTED), mapping=BY_PREDICTIONS, webhook_url=hook)
        assert (job["place"], job["waiting"]["code"]) == (1, "workers_busy")
    job = server.wait(job)
    assert server.logged("job started")[1]["job_id"] == job["id"]
    server.http.delete(f"/v1/datasets/{theirs['id']}", headers=busy).raise_for_status()

    eventually(lambda: server.job(job)["webhook"]["status"] == 503)
    for process in (server.server, *server.workers):
        process.kill()
        process.wait()
    site.answers["/hooks/done"] = Answer(status=204)
    server.start_server()
    eventually(lambda: server.job(job)["webhook"]["state"] == "delivered")
    told = site.requests[-1]
    assert told.path == "/hooks/done?token=private"
    figures = ("rows", "flagged", "likely_wrong", "repairable", "skill", "noise")
    assert Webhook(SECRET).verify(told.body, told.headers) == {
        "type": "job.succeeded",
        "timestamp": job["finished_at"],
        "data": {
            "id": job["id"],
            "dataset_id": job["spec"]["dataset_id"],
            "workspace": "team",
            "state": "succeeded",
            "error_code": None,
            **{name: job["summary"][name] for name in figures},
        },
    }
    assert "private" not in server.log.read_text()
