"""Jobs with a judge, on both deployments. No answer is ever paid for twice."""

import threading
from contextlib import ExitStack

import pytest
from sqlalchemy import func, select

from labelsieve.db.engine import Database
from labelsieve.db.judge_tables import judge_answers
from tests.support import samples
from tests.support.deployment import Deployment, eventually
from tests.support.judges import ScriptedJudge, error
from tests.support.servers import Redis

KEY = "sk-a-secret-key"
ROWS = samples.topics()
FILE = samples.as_csv(ROWS)


@pytest.fixture(scope="module")
def server():
    with ScriptedJudge.knowing(ROWS) as running:
        yield running


@pytest.fixture(scope="module", params=["embedded", "production"])
def judged(request, server, tmp_path_factory, model_dir):
    folder = tmp_path_factory.mktemp("judged")
    settings = server.settings | {"judge_api_key": KEY, "judge_max_rows": 100, "log_level": "debug"}
    settings["database_url"] = f"sqlite:///{folder / 'judged.db'}"
    with ExitStack() as stack:
        if request.param == "production":
            settings["database_url"] = request.getfixturevalue("postgres").new_database()
            settings["broker_url"] = stack.enter_context(Redis(folder)).url
        deployment = stack.enter_context(Deployment(folder, model_dir, **settings))
        deployment.database = Database(settings["database_url"])
        stack.callback(deployment.database.close)
        yield deployment


@pytest.fixture
def dataset(judged, server):
    server.script, server.requests = None, []
    uploaded = judged.upload(FILE)
    yield uploaded
    judged.http.delete(f"/v1/datasets/{uploaded['id']}")


def stored(deployment):
    with deployment.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(judge_answers))


def follow_up(deployment, job, name):
    response = deployment.http.post(f"/v1/jobs/{job['id']}/{name}", json={})
    assert response.status_code == 202, response.text
    return deployment.wait(response.json())


def test_answers_are_shown_reused_and_erased(judged, server, dataset):
    job = judged.wait(judged.submit(dataset, judge={"budget": 40}))
    usage, (source,) = job["summary"]["judge"], job["summary"]["opinions"]
    assert (usage["calls"], usage["prompt_tokens"], len(set(server.asked))) == (40, 360, 40)
    assert (source["source"], source["used"]) == ("judge", True)
    findings = judged.findings(job)
    assert {each["row"] for each in findings if each["repairable"]} == set(samples.WRONG_ROWS)
    shown = {each["row"]: each["opinions"] for each in findings if each.get("opinions")}
    assert len(shown) == 40
    for row, opinions in shown.items():
        assert opinions == [
            {"source": "judge", "label": ROWS[row]["gold"], "reason": "As recorded."}
        ]

    # The same bytes, uploaded again as the command does, take the answers over.
    again = judged.upload(FILE)
    repeated = judged.wait(judged.submit(again, judge={"budget": 40}))
    assert judged.findings(repeated) == findings
    judged.http.delete(f"/v1/datasets/{dataset['id']}").raise_for_status()
    decision = {"action": "relabel", "label": ROWS[7]["gold"]}
    judged.http.put(f"/v1/datasets/{again['id']}/decisions/7", json=decision).raise_for_status()
    assert follow_up(judged, repeated, "refine")["summary"]["judge"]["reused"] == 40
    if not judged.has_broker:
        follow_up(judged, repeated, "verdict")
    assert len(server.requests) == 40
    judged.http.delete(f"/v1/datasets/{again['id']}").raise_for_status()
    assert stored(judged) == 0


def test_a_cancelled_or_failed_judge_keeps_what_was_paid_for(judged, server, dataset):
    released = threading.Event()
    server.script = lambda number, _: number >= 10 and released.wait(120) and error(500)
    job = judged.submit(dataset, judge={"budget": 40})
    eventually(lambda: stored(judged) == 10 < len(server.requests))
    written = [path for path in judged.data_dir.rglob("*") if path.name == "input.json"]
    assert written
    assert not any(KEY in path.read_text() for path in written)
    judged.http.post(f"/v1/jobs/{job['id']}/cancel")
    judged.wait(job, "cancelled")
    released.set()

    paid, server.requests = set(server.asked[:10]), []
    server.script = lambda number, _: number >= 15 and error(401, f"{KEY} has run out.")
    job = judged.wait(judged.submit(dataset, judge={"budget": 40}))
    assert not paid & set(server.asked)
    assert job["summary"]["judge"].items() >= {"reused": 10, "calls": 15}.items()
    assert "judge_failed" in [warning["code"] for warning in job["warnings"]]
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert KEY not in str(job) + judged.log.read_text()


def test_a_spec_that_cannot_have_a_judge_is_refused(judged, server, dataset, embedded):
    def code(deployment, dataset, **spec):
        response = deployment.http.post("/v1/jobs", json={"dataset_id": dataset["id"], **spec})
        return response.status_code, response.json()["code"]

    assert code(judged, dataset, judge={"budget": 101}) == (422, "judge_budget_too_large")
    assert code(judged, dataset, judge={"budget": 5}, method="baseline") == (422, "unused_option")
    assert code(embedded, embedded.upload(FILE), judge={"budget": 5}) == (422, "judge_not_set_up")
    assert not server.requests
