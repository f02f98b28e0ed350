import json
import subprocess
import sys
from unittest.mock import ANY

from prometheus_client.parser import text_string_to_metric_families

from tests.support import samples
from tests.support.deployment import eventually
from tests.support.needs import ROOT


def test_probes_name_the_parts(deployment):
    parts = ["database", "storage", *["broker"] * deployment.has_broker]
    assert deployment.http.get("/healthz").json() == {"status": "ok"}
    assert deployment.http.get("/readyz").json() == dict.fromkeys(parts, "ok")


def test_workers_are_listed(deployment):
    workers = eventually(lambda: deployment.http.get("/v1/workers").json()["data"])
    facts = dict.fromkeys(["id", "host", "device", "started_at", "seen_at"], ANY)
    assert workers == [facts | {"threads": 1}]
    assert deployment.run("worker", "--check").returncode == 0


def test_prometheus_counts_requests_and_jobs(deployment, cleaned):
    families = text_string_to_metric_families(deployment.http.get("/metrics").text)
    values = {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}
    assert values["labelsieve_jobs", "succeeded"] >= 1
    assert values["labelsieve_request_seconds_count", "/v1/jobs", "202", "POST"] >= 1


def test_logs_carry_ids_and_no_text(deployment, cleaned):
    text = samples.topics()[0]["text"]
    response = deployment.http.get(
        f"/v1/jobs/{cleaned['id']}/findings", params={"q": text, "limit": 0}
    )
    (line,) = eventually(lambda: deployment.logged(request_id=response.headers["x-request-id"]))
    assert (line["route"], line["status"]) == ("/v1/jobs/{job_id}/findings", 422)
    assert deployment.logged("job succeeded", job_id=cleaned["id"])
    assert text.split()[0] not in deployment.log.read_text()


def test_unknown_routes_are_problems_too(embedded):
    assert embedded.http.get("/v1/nothing").json()["code"] == "not_found"
    assert embedded.http.patch("/v1/jobs").json()["code"] == "method_not_allowed"


def test_the_api_docs_load_only_from_the_server(embedded):
    page = embedded.http.get("/docs").text
    links = [part.split('"')[0] for mark in ('src="', 'href="') for part in page.split(mark)[1:]]
    assert len(links) == 4
    assert all(link == "data:," or embedded.http.get(link).is_success for link in links)
    assert "//" not in "".join(links)


def test_the_committed_openapi_document_is_current(embedded):
    """To accept a change: curl URL/openapi.json | python -m json.tool > docs/openapi.json"""
    committed = json.loads((ROOT / "docs" / "openapi.json").read_text())
    assert embedded.http.get("/openapi.json").json() == committed


def test_the_server_and_the_worker_never_load_torch():
    script = (
        "import sys, labelsieve.cli.server, labelsieve.worker.celery_worker;"
        "print(*{'torch', 'transformers', 'onnxruntime'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
