"""What needs no browser: a server with no key and no worker, the command, and the arithmetic."""

from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from labelsieve.api.app import create_app
from labelsieve.schemas.audits import Audit
from labelsieve.schemas.findings import FindingFilter
from labelsieve.schemas.summary import Confusion, Summary
from labelsieve.services.platform.backend import Backend, Scope
from labelsieve.services.review import browsing
from labelsieve.settings import Settings
from labelsieve.web import add_pages, wording
from labelsieve.web.confusion_grid import grid_of
from labelsieve.web.differences import marked
from labelsieve.web.rendering import templates
from labelsieve.web.review_status import ReviewStatus
from tests.support import samples
from tests.web.tables import ARABIC


@pytest.fixture
def idle(tmp_path):
    unset = dict.fromkeys(("database_url", "broker_url", "storage_url"))
    app = create_app(Backend.open(Settings(data_dir=tmp_path, **unset)))
    add_pages(app)
    with TestClient(app, base_url="http://localhost") as client:
        yield client


def test_with_no_key_made_nobody_signs_in(idle):
    response = idle.get("/sign-in?next=/jobs")
    assert "No jobs yet" in response.text
    assert "Sign out" not in response.text


def test_a_job_says_when_no_worker_is_taking_it(idle, team):
    file = {"file": ("topics.csv", samples.as_csv(samples.topics()))}
    dataset = idle.post("/v1/datasets", files=file).json()
    job = idle.post("/v1/jobs", json={"dataset_id": dataset["id"]}).json()
    for address in ("/jobs", f"/jobs/{job['id']}"):
        assert "No worker is taking jobs" in idle.get(address).text
    second = idle.post("/v1/jobs", json={"dataset_id": dataset["id"]}).json()
    assert "It starts next." in idle.get(f"/jobs/{job['id']}").text
    assert "It has place 2 in the queue" in idle.get(f"/jobs/{second['id']}").text
    assert "No worker" not in team.http.get("/jobs").text
    assert "Wait until it succeeds" in idle.get(f"/jobs/{job['id']}/review").text


def test_what_the_operator_has_not_set_up_is_not_offered(idle):
    file = {"file": ("topics.csv", samples.as_csv(samples.topics()))}
    html = idle.get(f"/datasets/{idle.post('/v1/datasets', files=file).json()['id']}").text
    assert "LABELSIEVE_JUDGE_URL" in html
    assert not any(f'name="{name}"' in html for name in ("judge.budget", "webhook_url"))
    assert "Import a file" not in idle.get("/").text


def test_the_command_writes_the_report(site, job, tmp_path):
    report = tmp_path / "report.html"
    assert site.run("report", job["id"], "-o", report).returncode == 0
    html = report.read_text("utf-8")
    assert "3 of 120 labels are likely wrong." in html
    assert ARABIC in html
    assert not any(outside in html for outside in ("<script", "<link", "<img", "href=", "url("))

    refused = site.run("report", "job_gone", "-o", report)
    assert (refused.returncode, report.read_text("utf-8")) == (2, html)


def test_counting_stops_at_a_limit(team, job, monkeypatch):
    scope = Scope(team.backend, team.workspace)
    assert browsing.count_decided(scope, job["id"], FindingFilter()) == (120, 0, True)
    monkeypatch.setattr(browsing, "MOST_COUNTED", 100)
    assert browsing.count_decided(scope, job["id"], FindingFilter()) == (100, 0, False)


def test_many_classes_get_a_list_in_place_of_a_grid(job):
    names = [f"class {number}" for number in range(13)]
    pairs = [Confusion(given=name, suggested=names[0], rows=2) for name in names[1:]]
    summary = Summary(**job["summary"] | {"class_names": names, "confusion": pairs})
    assert grid_of(summary) is None
    html = templates.get_template("parts/findings.html").module.confusion(summary, None, "/jobs/j")
    assert 'href="/jobs/j/table?show=flagged&amp;given=class+12&amp;suggested=class+0"' in html


def test_a_set_of_many_classes_can_be_chosen_without_digits(job):
    names = [f"class {number}" for number in range(30)]
    summary = Summary(**job["summary"] | {"task": "multilabel", "class_names": names})
    view, row = (
        SimpleNamespace(summary=summary),
        SimpleNamespace(decision=None, given=("class 3",), suggested=None),
    )
    html = templates.get_template("parts/deciding.html").module.choices(view, row, False, True)
    assert (html.count('name="class"'), html.count("checked"), html.count("spare")) == (30, 1, 29)


@pytest.mark.parametrize(
    ("flags", "decided", "checked", "unlearnt", "counted", "step"),
    [
        (0, 0, 0, 0, None, "audit"),
        (30, 29, 29, 29, None, "review"),
        (30, 30, 30, 30, None, "audit"),
        (900, 0, 0, 0, None, "audit"),
        (900, 30, 60, 60, 60, "audit"),
        (900, 40, 95, 95, 95, "refine"),
        (900, 40, 95, 0, 95, "review"),
        (900, 90, 300, 0, 95, "verdict"),
    ],
)
def test_the_next_step(flags, decided, checked, unlearnt, counted, step):
    audit = counted and Audit.model_construct(size=100, counted=counted)
    counts = browsing.RowCounts(flags, decided, complete=True)
    assert ReviewStatus(counts, audit, None, checked, unlearnt).next_step == step


@pytest.mark.parametrize(
    ("texts", "html"),
    [
        (
            ["A <b>", "a <i>!"],
            ["A &lt;<mark>b</mark>&gt;", "a &lt;<mark>i</mark>&gt;<mark>!</mark>"],
        ),
        (["it is not at all bad", "it is bad"], ["it is <mark>not at all</mark> bad", "it is bad"]),
        (["我喜欢猫", "我喜欢狗"], ["我喜欢<mark>猫</mark>", "我喜欢<mark>狗</mark>"]),
        (["यह किताब है", "यह कलम है"], ["यह <mark>किताब</mark> है", "यह <mark>कलम</mark> है"]),
        (["nothing", "<shared>"], ["nothing", "&lt;shared&gt;"]),
    ],
)
def test_differences(texts, html):
    assert marked(texts, 100) == html


def test_a_share_is_never_rounded_to_none_or_all():
    shown = [wording.percent(share) for share in (0, 0.0004, 0.068, 0.31, 0.998, 1)]
    assert shown == ["0%", "under 0.1%", "6.8%", "31%", "over 99%", "100%"]
