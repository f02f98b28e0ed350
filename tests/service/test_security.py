import re
import socket

import httpx
import pytest

from labelsieve.web import ROUTES
from tests.support import samples
from tests.support.deployment import Deployment
from tests.support.servers import HOST

PUBLIC = {"/healthz", "/readyz"}
BODIES = {
    "submit_job": lambda ids: {"dataset_id": ids["dataset_id"]},
    "predict_labels": lambda ids: {"dataset_id": ids["dataset_id"]},
    "carry_decisions_over": lambda ids: {"source_dataset_id": ids["dataset_id"]},
    "make_dataset": lambda _: {"recipe": {"name": "corrupt"}},
    "merge_classes": lambda _: {"merged": "cooking", "into": "travel"},
    "decide_row": lambda _: {"action": "keep"},
    "decide_in_bulk": lambda _: {"action": "keep"},
}


@pytest.fixture(scope="module")
def locked(tmp_path_factory, model_dir):
    """A server with keys, whose own client holds the key of the default workspace."""
    with Deployment(tmp_path_factory.mktemp("locked"), model_dir) as deployment:
        deployment.http.headers.update(new_key(deployment, "--name", "owner"))
        yield deployment


@pytest.fixture(scope="module")
def ids(locked):
    job = locked.clean(samples.as_csv(samples.topics()))
    dataset_id = job["spec"]["dataset_id"]
    decision = locked.http.put(f"/v1/datasets/{dataset_id}/decisions/7", json={"action": "keep"})
    assert decision.json()["by"] == "owner"
    return {
        "dataset_id": dataset_id,
        "job_id": job["id"],
        "row": 7,
        "change_id": decision.json()["change_id"],
    }


def new_key(deployment, *options):
    printed = deployment.run("keys", "create", *options).stdout
    assert re.fullmatch(r"lsk_\S+\n", printed)
    return {"Authorization": f"Bearer {printed.strip()}"}


def walk(deployment, ids, headers):
    """Calls every operation in the OpenAPI document on the owner's dataset and job."""
    with httpx.Client(base_url=deployment.url, headers=headers, trust_env=False) as http:
        for path, operations in http.get("/openapi.json").json()["paths"].items():
            for method, operation in operations.items():
                body = BODIES.get(operation["operationId"], lambda _: {})(ids)
                body = body if "requestBody" in operation else None
                if path not in PUBLIC:
                    yield method, path, http.request(method, path.format(**ids), json=body)


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer lsk_guess"}])
def test_every_route_needs_a_key(locked, ids, headers):
    answers = list(walk(locked, ids, headers))
    assert len(answers) > 25
    assert {(a.status_code, a.headers["www-authenticate"]) for *_, a in answers} == {
        (401, "Bearer")
    }


def test_another_workspace_sees_nothing(locked, ids):
    for method, path, answer in walk(locked, ids, new_key(locked, "--workspace", "other")):
        if "{" in path or (method, path) == ("post", "/v1/jobs"):
            assert answer.status_code == 404, (method, path, answer.text)
        else:
            assert not any(ids[name] in answer.text for name in ("dataset_id", "job_id"))
    assert locked.http.get(f"/v1/jobs/{ids['job_id']}").json()["state"] == "succeeded"


def test_every_page_needs_a_key_of_its_workspace(locked, ids):
    other = new_key(locked, "--workspace", "third")
    pages = [route.path for route in ROUTES if not route.path.startswith("/sign-")]
    assert len(pages) > 10
    with httpx.Client(base_url=locked.url, trust_env=False) as http:
        for page in pages:
            url = page.format(**ids)
            assert http.get(url).headers["location"].startswith("/sign-in?next="), page
            answer = http.get(url, headers=other)
            assert answer.status_code == 404 if "{" in page else "data.csv" not in answer.text, page
            assert answer.headers["content-security-policy"].startswith("default-src 'self';")


def test_a_read_only_key_only_reads(locked, ids):
    for method, path, answer in walk(locked, ids, new_key(locked, "--read-only")):
        assert (answer.status_code == 403) == (method != "get"), (method, path)


def test_a_revoked_key_stops_working_and_no_key_is_stored(locked):
    headers = new_key(locked, "--name", "leaver")
    secret = headers["Authorization"].removeprefix("Bearer ").encode()
    assert not any(secret in file.read_bytes() for file in locked.data_dir.glob("labelsieve.db*"))
    assert locked.http.get("/v1/jobs", headers=headers).status_code == 200
    key_id = re.search(r"(key_\w+)\s+leaver", locked.run("keys", "list").stdout)[1]
    assert locked.run("keys", "revoke", key_id).returncode == 0
    assert locked.http.get("/v1/jobs", headers=headers).status_code == 401


@pytest.mark.parametrize(("with_key", "status"), [(False, b"401"), (True, b"413")])
def test_the_key_and_the_size_are_checked_before_the_body(locked, with_key, status):
    key = f"Authorization: {locked.http.headers['authorization']}\r\n" if with_key else ""
    with socket.create_connection((HOST, locked.port), timeout=60) as link:
        link.sendall(
            f"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\n{key}Content-Length: {2 << 30}\r\n"
            "Content-Type: multipart/form-data; boundary=b\r\n\r\n".encode()
        )
        assert link.recv(100).split()[1] == status


@pytest.mark.parametrize(
    ("method", "headers", "code"),
    [
        ("GET", {"Host": "rebound.example"}, "host_not_allowed"),
        ("GET", {"Origin": "https://other.example"}, "host_not_allowed"),
        ("POST", {"Origin": "http://localhost:1"}, "cross_site_request"),
        ("POST", {"Origin": "null"}, "cross_site_request"),
        ("POST", {"Sec-Fetch-Site": "same-site"}, "cross_site_request"),
    ],
)
def test_with_no_key_other_sites_are_kept_out(embedded, method, headers, code):
    response = embedded.http.request(method, "/v1/datasets", headers=headers)
    assert (response.status_code, response.json()["code"]) == (403, code)


def test_with_no_key_only_loopback_is_served(embedded):
    run = embedded.run("serve", "--host", "0.0.0.0", "--port", "0")
    assert (run.returncode, "labelsieve keys create" in run.stderr) == (2, True)


def test_too_many_requests_are_told_when_to_return(tmp_path, model_dir):
    with Deployment(tmp_path, model_dir, requests_per_minute=3) as deployment:
        answers = [deployment.http.get("/v1/jobs") for _ in range(5)]
    assert [answer.status_code for answer in answers[:3]] == [200] * 3
    assert (answers[-1].status_code, answers[-1].headers["retry-after"]) == (429, "5")
