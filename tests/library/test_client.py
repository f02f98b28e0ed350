import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pydantic import ValidationError

from labelsieve import Client
from labelsieve.cli import display
from labelsieve.client.answers import parse
from labelsieve.errors import InputError, NotFoundError, UnavailableError
from labelsieve.schemas.common import Page
from labelsieve.schemas.datasets import Dataset
from labelsieve.schemas.jobs import Job
from labelsieve.schemas.methods import AutoOptions
from tests.support import samples
from tests.support.samples import WRONG_ROWS
from tests.support.servers import HOST

CONTENT = samples.as_csv(samples.topics())


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "tópics.csv").write_bytes(CONTENT)
    return path


@contextmanager
def lossy_proxy(deployment):
    """Passes requests on, but loses every first answer to a POST and cuts each download short."""
    posts = []

    class Proxy(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            answer = deployment.http.request(
                self.command, self.path, content=body, headers=dict(self.headers)
            )
            if self.command == "POST":
                posts.append(self.path)
                if len(posts) % 2:
                    return
            self.send_response(answer.status_code)
            self.send_header("Content-Length", str(len(answer.content)))
            self.end_headers()
            self.wfile.write(answer.content[:100] if "/export" in self.path else answer.content)

        do_GET = do_POST = relay

    with ThreadingHTTPServer((HOST, 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://{HOST}:{server.server_port}", posts
        server.shutdown()


def test_the_client_goes_from_upload_to_download(embedded, file, tmp_path):
    with Client(embedded.url) as client:
        dataset = client.upload(file, header=True)
        assert (client.dataset(dataset.id), next(client.datasets())) == (dataset, dataset)
        assert len(list(client.rows(dataset.id))) == 120
        job = client.wait(client.submit(dataset.id, mapping=dataset.mapping, strategy="discard").id)
        assert list(client.jobs(dataset_id=dataset.id)) == [job]
        assert client.metrics(job.id).epochs[-1]["flagged"] == 3
        assert sorted(f.row for f in client.findings(job.id, flagged=True)) == list(WRONG_ROWS)

        client.decide(dataset.id, 7, "keep")
        change = client.decide_all(job.id, "relabel", flagged=True, undecided=True)
        assert (change.rows, client.finding(job.id, 31).decision.label) == (2, "football")
        client.undo(dataset.id, change.id)
        assert [decision.row for decision in client.decisions(dataset.id)] == [7]
        cleaned = client.export(job.id, tmp_path)
        assert (cleaned.name, len(samples.read_csv(cleaned.read_bytes()))) == (
            "tópics.cleaned.csv",
            118,
        )

        client.delete_dataset(dataset.id)
        with pytest.raises(NotFoundError) as raised:
            client.job(job.id)
        assert raised.value.code == "job_not_found"


def test_waiting_raises_the_jobs_error(embedded):
    job = embedded.submit(embedded.upload(samples.as_csv(samples.topics(12))))
    with Client(embedded.url) as client, pytest.raises(InputError, match="20"):
        client.wait(job["id"], progress=False)


def test_retries_never_double_a_job_or_a_dataset_or_leave_half_a_file(embedded, file, tmp_path):
    dataset = embedded.upload(CONTENT)
    with lossy_proxy(embedded) as (url, posts), Client(url) as client:
        job = client.wait(client.submit(dataset["id"]).id)
        assert (posts, list(client.jobs(dataset_id=dataset["id"]))) == (["/v1/jobs"] * 2, [job])
        with pytest.raises(UnavailableError):
            client.upload(file)
        assert posts.count("/v1/datasets") == 1
        with pytest.raises(UnavailableError):
            client.export(job.id, tmp_path / "out.csv")
    assert list(tmp_path.iterdir()) == [file]


def test_values_that_only_a_newer_server_knows_are_kept(embedded, capsys):
    dataset = embedded.upload(CONTENT)
    dataset["reading"]["format"] = "avro"
    assert parse(Dataset, dataset).reading.format == "avro"

    answer = embedded.wait(embedded.submit(dataset)) | {"kind": "check", "colour": "red"}
    answer["spec"]["mapping"]["task"] = answer["summary"]["task"] = "span"
    answer["summary"]["noise"]["basis"] = "crowd"
    answer["spec"]["strategy"] = "blend"
    assert parse(Job, answer).spec.method == AutoOptions(**answer["spec"]["method"])
    answer["spec"]["method"] = {"name": "vote", "rounds": 3}
    job = parse(Page[Job], {"data": [answer], "has_more": False, "next": None}).data[0]
    assert (job.kind, job.spec.method.rounds, job.summary.noise.basis) == ("check", 3, "crowd")
    assert job.checked().created_at <= job.finished_at
    display.print_json(job)
    assert json.loads(capsys.readouterr().out) | {"colour": "red"} == answer
    display.print_summary(job)
    assert "(span) against 'text' with vote" in capsys.readouterr().out

    assert parse(Job, answer | {"state": "paused"}).state == "paused"
    with pytest.raises(ValidationError):
        parse(Job, answer | {"attempt": "first"})
