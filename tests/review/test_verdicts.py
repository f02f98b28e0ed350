from unittest.mock import ANY

import pytest

from labelsieve.client import Client
from labelsieve.errors import InputError, NotFoundError
from tests.support import samples

TOPICS = samples.topics(180)


def arm(name, rows, relabelled):
    figures = dict.fromkeys(["value", "low", "high"], ANY)
    against_raw = None if name == "raw" else figures | {"answer": "no clear difference"}
    return {
        "name": name,
        "rows": rows,
        "relabelled": relabelled,
        "against_raw": against_raw,
    } | figures


def test_a_verdict_on_a_test_set_and_one_on_held_out_rows(embedded):
    job = embedded.clean(samples.as_csv(TOPICS[:120]))
    route, dataset_id = f"/v1/jobs/{job['id']}/verdict", job["spec"]["dataset_id"]
    test = embedded.upload(samples.as_csv(TOPICS[120:]))
    request = {"test_dataset_id": test["id"], "fine_tune": False, "seeds": 2}
    with Client(embedded.url) as client:
        with pytest.raises(NotFoundError, match="has no verdict"):
            client.verdict(job["id"])
        with pytest.raises(InputError, match="the job's own file"):
            client.request_verdict(job["id"], test_dataset_id=dataset_id)
        client.decide_all(job["id"], "drop", q=TOPICS[0]["text"])
        client.decide(dataset_id, 7, "keep")

        key = {"Idempotency-Key": job["id"]}
        asked = embedded.http.post(route, json=request, headers=key)
        assert (asked.status_code, asked.json()["answer"]) == (202, None)
        first = embedded.wait(asked.json())["id"]
        assert embedded.http.post(route, json=request, headers=key).json()["id"] == first
        on_test_set = embedded.http.get(route).json()
        assert on_test_set == {
            "id": first,
            "job_id": job["id"],
            "request": request | {"test_text": None, "test_label": None},
            "test_set": {"name": "data.csv", "rows": 60, "text": ["text"], "label": "label"},
            "decisions": 2,
            "warnings": [],
            "created_at": ANY,
            "finished_at": ANY,
            "state": "succeeded",
            "progress": {"stage": "succeeded", "fraction": 1, "seconds_left": None},
            "waiting": None,
            "error": None,
            "answer": "no clear difference",
            "sentence": "Cleaning made no clear difference: with the labels repaired, accuracy on "
            "60 test rows went from 100.0% to 100.0% (95% interval of the change: +0.0 to +0.0 "
            "points).",
            "judged": "repaired",
            "measure": "accuracy",
            "test_rows": 60,
            "arms": [
                arm("raw", 120, 0),
                arm("discarded", 117, 0),
                arm("repaired", 119, 2),
                arm("thinned", 117, 0),
            ],
            "caveats": [{"code": c, "message": ANY} for c in ("few_test_rows", "frozen_encoder")],
        }

        client.wait(client.request_verdict(job["id"]).id, progress=False)
        held_out = client.verdict(job["id"])
        assert (held_out.test_rows, held_out.arms[0].value) == (120, 117 / 120)
        assert [each.rows for each in held_out.arms] == [96, 94, 96, 94]
        assert held_out.caveats[-1].code == "bulk_decisions_left_out"
        assert embedded.http.get(asked.headers["Location"]).json() == on_test_set
        listed = embedded.http.get(f"{route}s").json()["data"]
        assert ([each["id"] for each in listed], listed[1]) == ([held_out.id, first], on_test_set)


def test_a_small_dataset_needs_a_test_set(embedded):
    job = embedded.clean(samples.as_csv(TOPICS[:30]))
    refused = embedded.http.post(f"/v1/jobs/{job['id']}/verdict")
    assert (refused.status_code, refused.json()["code"]) == (422, "needs_test_set")


def test_a_file_with_a_split_is_judged_on_its_own_test_rows(embedded):
    rows = [row | {"split": "test" if n >= 120 else "train"} for n, row in enumerate(TOPICS)]
    job = embedded.clean(samples.as_csv(rows))
    with Client(embedded.url) as client:
        client.decide(job["spec"]["dataset_id"], 120, "drop")
        client.wait(client.request_verdict(job["id"], seeds=2).id)
        verdict = client.verdict(job["id"])
    assert (verdict.test_rows, verdict.arms[0].rows) == (59, 120)
    assert "own_test_rows" in [caveat.code for caveat in verdict.caveats]
