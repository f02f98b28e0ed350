from unittest.mock import ANY

import pytest

from labelsieve.client import Client
from labelsieve.errors import InputError, NotFoundError
from tests.support import samples
from tests.support.samples import WRONG_ROWS

TOPICS = samples.topics()


@pytest.fixture
def client(deployment):
    with Client(deployment.url) as connected:
        yield connected


def clean_scores(deployment, rows, **mapping):
    """Predictions in the file spare the job the encoder."""
    mapping |= {"text": "text", "label": "label", "predictions": "guess"}
    return deployment.clean(
        samples.as_csv([row | {"guess": row["gold"]} for row in rows]), mapping=mapping
    )


def answer(client, job, rows, truth):
    for row in rows:
        gold = truth[row.row]["gold"]
        decision = ("keep",) if gold == row.given else ("relabel", gold)
        client.decide(job["spec"]["dataset_id"], row.row, *decision)


def exactly(share):
    share = pytest.approx(share, abs=1e-6)
    return {"value": share, "low": share, "high": share, "basis": "audit"}


def test_an_audit_from_the_draw_to_a_refined_job(deployment, client):
    chances = [
        {name: 0.1 + 0.7 * (name == row["gold"]) for name in samples.TOPICS} for row in TOPICS
    ]
    content = samples.as_csv([row | own for row, own in zip(TOPICS, chances, strict=True)])
    job = deployment.clean(content, mapping={"predictions": list(samples.TOPICS)})
    route, dataset_id = f"/v1/jobs/{job['id']}/audit", job["spec"]["dataset_id"]
    with pytest.raises(NotFoundError, match="has no audit"):
        client.audit(job["id"])

    assert deployment.http.post(route, json={"size": 10}).json()["size"] == 20
    drawn = deployment.http.post(route, json={"size": 30}).json()
    hidden = dict.fromkeys(["decision", "wrong", "suggested", "p_wrong", "flagged"])
    assert drawn == {
        "job_id": job["id"],
        "size": 30,
        "answered": 0,
        "counted": 0,
        "needed": 20,
        "estimate": job["summary"]["noise"],
        "precision": None,
        "recall": None,
        "warnings": [],
        "rows": [
            {"row": row, "texts": [TOPICS[row]["text"]], "given": TOPICS[row]["label"], **hidden}
            for row in (each["row"] for each in drawn["rows"])
        ],
    }
    for size in (30, 5):
        assert deployment.http.post(route, json={"size": size}).json() == drawn
    client.undo(dataset_id, client.decide_all(job["id"], "relabel").id)
    client.decide_all(job["id"], "keep")
    assert deployment.http.get(route).json() == drawn

    answer(client, job, client.audit(job["id"]).rows, TOPICS)
    audit = client.audit(job["id"])
    assert (audit.answered, audit.counted, audit.needed) == (30, 30, 0)
    assert audit.estimate.low <= 3 / 120 <= audit.estimate.high
    assert [row.wrong for row in audit.rows] == [row.row in WRONG_ROWS for row in audit.rows]
    assert None not in [row.p_wrong for row in audit.rows]
    assert client.job(job["id"]).summary.noise == audit.estimate
    assert [each.summary.noise for each in client.jobs(dataset_id=dataset_id)] == [audit.estimate]

    # Neither a row that a person picked nor a decision in bulk moves the estimate.
    picked = min(set(range(120)) - {row.row for row in audit.rows})
    client.decide(dataset_id, picked, "drop")
    bulk = client.decide_all(job["id"], "drop", overwrite=True)
    assert client.audit(job["id"]) == audit
    client.undo(dataset_id, bulk.id)

    refined = client.wait(client.refine(job["id"]).id, progress=False)
    assert (client.audit(refined.id), refined.summary.noise) == (audit, audit.estimate)
    extended = deployment.http.post(f"/v1/jobs/{refined.id}/audit").json()
    assert (extended["job_id"], extended["size"]) == (job["id"], 100)
    whole = client.draw_audit(job["id"], 1000)
    assert (whole.size, whole.rows[:30]) == (120, audit.rows)
    answer(client, job, whole.rows[30:], TOPICS)
    assert deployment.http.get(route).json()["estimate"] == exactly(3 / 120)


def test_what_an_answer_on_a_score_means(deployment, client):
    rows = samples.ratings()
    rows[0]["label"] = rows[1]["text"] = ""
    rows[2]["label"] = 500  # A slip of the finger does not stretch the range.
    job = clean_scores(deployment, rows)
    dataset_id, audit = job["spec"]["dataset_id"], client.draw_audit(job["id"], 200)
    assert sorted(row.row for row in audit.rows) == list(range(2, 120))
    near, far, dropped, withdrawn = audit.rows[:4]
    for typed in ("45", -3, 500):
        with pytest.raises(InputError, match="runs from 1 to 5"):
            client.decide(dataset_id, near.row, "relabel", typed)
        with pytest.raises(InputError, match="runs from 1 to 5"):
            client.decide_all(job["id"], "relabel", typed, flagged=True)
    assert client.decide(dataset_id, near.row, "relabel", "4,5").label == 4.5
    client.decide(dataset_id, near.row, "relabel", near.given + 0.7, beyond_scale=True)
    client.decide(dataset_id, far.row, "relabel", far.given + 0.9, beyond_scale=True)
    client.decide(dataset_id, dropped.row, "drop")
    client.decide(dataset_id, withdrawn.row, "keep")
    client.withdraw(dataset_id, withdrawn.row)
    audit = client.audit(job["id"])
    assert [row.wrong for row in audit.rows[:4]] == [False, True, True, None]
    assert (audit.needed, audit.estimate.basis) == (17, "model")

    client.decide(dataset_id, audit.rows[60].row, "keep")
    assert [each.code for each in client.audit(job["id"]).warnings] == ["answers_waiting"]


def test_flags_that_the_job_was_told_are_not_measured(embedded):
    rows = [row | {"checked": ""} for row in samples.ratings(40)]
    rows[7]["checked"] = rows[7]["gold"]
    job = clean_scores(embedded, rows, verified="checked")
    with Client(embedded.url) as client:
        client.decide(job["spec"]["dataset_id"], 31, "relabel", rows[31]["gold"])
        refined = client.wait(client.refine(job["id"]).id, progress=False)
        assert sorted(each.row for each in client.findings(refined.id, flagged=True)) == [7, 31]
        answer(client, job, client.draw_audit(refined.id).rows, rows)
        audit = client.audit(refined.id)
    assert (audit.job_id, audit.precision, audit.recall) == (refined.id, None, None)
    assert audit.estimate.model_dump() == exactly(2 / 40)


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ({"size": 0}, 422, "invalid_request"),
        ({"rows": 5}, 422, "invalid_request"),
        ({}, 404, "job_not_found"),
    ],
)
def test_a_bad_request_is_refused(embedded, body, status, code):
    response = embedded.http.post("/v1/jobs/job_0/audit", json=body)
    problem = {"type": ANY, "title": ANY, "status": status, "code": code, "detail": ANY}
    assert response.json() == problem
