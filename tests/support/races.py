"""Sends every kind of request about a dataset at the moment when it, or its job, is deleted."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.support import samples

PREDICTED = samples.as_csv(
    [
        row | {name: 0.9 if name == row["gold"] else 0.05 for name in samples.TOPICS}
        for row in samples.topics()
    ]
)
BY_PREDICTIONS = {"text": ["text"], "predictions": list(samples.TOPICS)}


def checked_by_its_predictions(deployment):
    """A job that has succeeded. It needs no encoder, so it is the quickest there is."""
    return deployment.clean(PREDICTED, mapping=BY_PREDICTIONS)


def faults_in_racing_delete(deployment, deleted, job=None):
    """`deleted` is `dataset` or `job`. Gives the answers that a race may not bring about."""
    job = job or checked_by_its_predictions(deployment)
    of = {"job": f"/v1/jobs/{job['id']}", "dataset": f"/v1/datasets/{job['spec']['dataset_id']}"}
    deployment.http.put(f"{of['dataset']}/decisions/0", json={"action": "keep"}).raise_for_status()
    requests = [
        *(("POST", f"{of['job']}/{route}", {}) for route in ("audit", "refine", "verdict")),
        ("POST", f"{of['job']}/decisions?flagged=true", {"action": "keep"}),
        ("PUT", f"{of['dataset']}/decisions/1", {"action": "keep"}),
        ("POST", f"{of['dataset']}/reread", {}),
        ("DELETE", of[deleted], None),
        *(("GET", f"{of['job']}/{route}", None) for route in ("findings", "export")),
        ("GET", f"{of['dataset']}/file", None),
    ]
    together = threading.Barrier(len(requests))

    def send(request):
        method, route, body = request
        together.wait()
        try:
            answer = deployment.http.request(method, route, json=body, headers=close)
        except httpx.RemoteProtocolError as error:
            # A download that has begun can only be broken off.
            return None if route.endswith(("/export", "/file")) else (route, error)
        allowed = answer.is_success or (method != "DELETE" and answer.status_code in (404, 409))
        return None if allowed else (method, route, answer.text)

    close = {"Connection": "close"}
    with ThreadPoolExecutor(len(requests)) as threads:
        faults = [fault for fault in threads.map(send, requests) if fault]
    # This stops whatever jobs the requests made.
    deployment.http.delete(of["dataset"])
    return faults
