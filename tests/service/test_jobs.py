"""The whole path over HTTP, on both deployments."""

import io
import json
import zipfile
from collections import Counter
from unittest.mock import ANY

import pytest

from tests.support import samples
from tests.support.deployment import eventually
from tests.support.samples import WRONG_ROWS

ROWS = samples.topics()
RATINGS = samples.ratings()


def test_a_job_needs_only_its_dataset(cleaned):
    assert cleaned == {
        "id": ANY,
        "kind": "clean",
        "parent_id": None,
        "state": "succeeded",
        "spec": {
            "dataset_id": ANY,
            "mapping": {"text": ["text"], "label": "label", "task": "class"}
            | dict.fromkeys(["verified", "confidence", "group", "rater", "predictions", "gold"])
            | dict.fromkeys(["item", "votes", "opinions", "split"]),
            "method": {"name": "auto", "effort": None, "model": None, "cross_encoder": None},
            "strategy": "repair",
            "seed": 0,
            "validation_dataset_id": None,
            "joint_dataset_id": None,
            "pretrain_dataset_id": None,
            "pretrain_job_id": None,
            "test_dataset_id": None,
            "embeddings_dataset_id": None,
            "reference_job_id": None,
            "predictions_dataset_id": None,
            "judge": None,
            "guidelines": None,
            "class_descriptions": None,
            "webhook_url": None,
        },
        "progress": {"stage": "succeeded", "fraction": 1, "seconds_left": None},
        "waiting": None,
        "place": None,
        "webhook": None,
        "warnings": [],
        "error": None,
        "summary": {
            "rows": 120,
            "usable": 120,
            "flagged": 3,
            "likely_wrong": 3,
            "repairable": 3,
            "skill": "good",
            "task": "class",
            "classes": 3,
            "class_names": ["cooking", "football", "weather"],
            "noise": {
                "value": pytest.approx(3 / 120, abs=0.02),
                "low": None,
                "high": None,
                "basis": "model",
            },
            "confusion": [
                {"given": "weather", "suggested": "football", "rows": 2},
                {"given": "cooking", "suggested": "weather", "rows": 1},
            ],
            "label_sets": [],
            "class_errors": [],
            "scale": [],
            "raters": [],
            "patterns": [],
            "crowd": None,
            "opinions": [],
            "judge": None,
            "issues": {"duplicate": 0, "leak": 0, "outlier": 0, "junk": 0},
            "overlaps": [],
            "held_out": None,
            "reference": None,
            "model": "sentence-transformers/all-MiniLM-L6-v2",
            "device": ANY,
            "rows_per_second": ANY,
            "details": ANY,
        },
        "attempt": 1,
        "created_at": ANY,
        "started_at": ANY,
        "finished_at": ANY,
    }


def test_findings_come_most_suspect_first(deployment, cleaned):
    findings = deployment.findings(cleaned)
    chances = [finding["p_wrong"] for finding in findings]
    assert chances == sorted(chances, reverse=True)
    assert sorted(finding["row"] for finding in findings) == list(range(120))
    assert sorted(findings[:3], key=lambda finding: finding["row"]) == [
        {
            "row": row,
            "texts": [ROWS[row]["text"]],
            "given": ROWS[row]["label"],
            "suggested": ROWS[row]["gold"],
            "p_wrong": pytest.approx(1, abs=0.3),
            "flagged": True,
            "level": "likely_wrong",
            "repairable": True,
            "reason": ANY,
            "neighbours": ANY,
            "patterns": [],
            "held_out": False,
            "issues": [],
            "opinions": [],
            "consensus": None,
            "missing": [],
            "extra": [],
            "position": [ANY, ANY],
            "decision": None,
        }
        for row in WRONG_ROWS
    ]
    url = f"/v1/jobs/{cleaned['id']}/findings"
    first = deployment.http.get(url, params={"limit": 70}).json()
    rest = deployment.http.get(url, params={"after": first["next"]}).json()
    assert (first["data"] + rest["data"], rest["has_more"]) == (findings, False)
    assert deployment.http.get(f"{url}/{findings[5]['row']}").json() == findings[5]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"flagged": True}, set(WRONG_ROWS)),
        ({"flagged": True, "given": "Weather", "suggested": "football"}, {7, 31}),
        ({"q": "OLIVE oil"}, {i for i, row in enumerate(ROWS) if "olive oil" in row["text"]}),
        ({"repairable": False}, set(range(120)) - set(WRONG_ROWS)),
        ({"q": "%"}, set()),
        ({"q": "["}, set()),
        ({"q": "\x00"}, set()),
        ({"undecided": False}, set()),
    ],
)
def test_findings_can_be_filtered(deployment, cleaned, filters, expected):
    assert {finding["row"] for finding in deployment.findings(cleaned, **filters)} == expected


def test_each_strategy_does_what_it_says(deployment, cleaned):
    def exported(strategy):
        return samples.read_csv(deployment.export(cleaned, strategy=strategy))

    marked = exported("mark")
    assert marked == [
        {
            "id": row["id"],
            "text": row["text"],
            "label": row["label"],
            "sieve_given": row["label"],
            "sieve_suggested": row["gold"] if i in WRONG_ROWS else "",
            "sieve_p_wrong": ANY,
            "sieve_flagged": "true" if i in WRONG_ROWS else "false",
            "sieve_source": "given",
        }
        for i, row in enumerate(ROWS)
    ]
    assert (
        exported("repair")
        == samples.read_csv(deployment.export(cleaned))
        == [
            row | {"label": ROWS[i]["gold"], "sieve_source": "model"} if i in WRONG_ROWS else row
            for i, row in enumerate(marked)
        ]
    )
    kept = [row for i, row in enumerate(marked) if i not in WRONG_ROWS]
    assert exported("discard") == kept
    resampled = exported("resample")
    assert len(resampled) == 120
    assert list(Counter(row["id"] for row in resampled)) == [row["id"] for row in kept]
    assert resampled == exported("resample")


def test_an_export_names_its_format(deployment, cleaned):
    response = deployment.http.get(f"/v1/jobs/{cleaned['id']}/export?format=jsonl")
    assert response.headers["content-type"] == "application/x-ndjson"
    assert 'filename="topics.cleaned.jsonl"' in response.headers["content-disposition"]
    assert json.loads(response.text.splitlines()[7])["sieve_flagged"] is True


def test_smoothing_moves_scores_toward_the_truth(deployment):
    job = deployment.clean(samples.as_csv(RATINGS), strategy="smooth")

    def error(rows):
        return sum(
            (float(row["label"]) - true["gold"]) ** 2
            for row, true in zip(rows, RATINGS, strict=True)
        )

    assert error(samples.read_csv(deployment.export(job))) < error(RATINGS) / 4
    bands = job["summary"]["scale"]
    assert sum(band["rows"] for band in bands) == 120
    for band in bands:
        inside = deployment.findings(job, given=f"{band['low']}..{band['high']}")
        assert (len(inside), sum(f["flagged"] for f in inside)) == (band["rows"], band["flagged"])


def test_a_model_can_be_downloaded_and_label_another_dataset(deployment, cleaned):
    archive = zipfile.ZipFile(
        io.BytesIO(deployment.http.get(f"/v1/jobs/{cleaned['id']}/model").content)
    )
    manifest = json.loads(archive.read("manifest.json"))
    dataset = deployment.http.get(f"/v1/datasets/{cleaned['spec']['dataset_id']}").json()
    assert (manifest["spec"], manifest["data_sha256"]) == (cleaned["spec"], dataset["sha256"])

    fresh = samples.topics(30, seed=1)
    other = deployment.upload(samples.as_csv(fresh, without=("label", "gold")))
    response = deployment.http.post(
        f"/v1/jobs/{cleaned['id']}/predictions", json={"dataset_id": other["id"]}
    )
    rows = samples.read_csv(deployment.export(deployment.wait(response.json())))
    assert [row["sieve_suggested"] for row in rows] == [row["gold"] for row in fresh]
    assert {(row["sieve_flagged"], row["sieve_source"]) for row in rows} == {("", "model")}


def test_a_running_job_is_cancelled_and_the_next_one_runs(deployment, tiny_model):
    dataset = deployment.upload(samples.as_csv(RATINGS))
    endless = {"name": "baseline", "model": tiny_model, "epochs": 1000, "batch_size": 1}
    running, queued, following = (
        deployment.submit(dataset, method=m) for m in (endless, endless, {})
    )
    eventually(lambda: deployment.job(running)["state"] == "running")
    assert (
        deployment.http.get(f"/v1/jobs/{running['id']}/export").json()["code"]
        == "job_not_succeeded"
    )
    assert deployment.http.post(f"/v1/jobs/{queued['id']}/cancel").json()["state"] == "cancelled"
    assert deployment.http.post(f"/v1/jobs/{running['id']}/cancel").status_code == 200
    deployment.wait(running, "cancelled")
    deployment.wait(following)
    assert deployment.job(queued)["attempt"] == 0
    assert deployment.http.post(f"/v1/jobs/{following['id']}/cancel").json()["code"] == "job_ended"

    listed = deployment.http.get(
        "/v1/jobs", params={"dataset_id": dataset["id"], "state": "cancelled"}
    )
    assert [job["id"] for job in listed.json()["data"]] == [queued["id"], running["id"]]
    assert deployment.http.delete(f"/v1/jobs/{following['id']}").status_code == 204
    assert deployment.job(following)["code"] == "job_not_found"
    assert not list(deployment.data_dir.glob(f"files/datasets/*/jobs/{following['id']}"))


def test_labels_that_cannot_be_checked_fail_the_job_with_the_reason(deployment):
    job = deployment.wait(deployment.submit(deployment.upload(samples.as_csv(ROWS[:12]))), "failed")
    assert (job["error"], job["attempt"]) == (
        {"code": "too_few_rows", "message": ANY, "bad_input": True},
        1,
    )


def test_an_idempotency_key_returns_the_first_job(deployment):
    spec = {"dataset_id": deployment.upload(samples.as_csv(ROWS[:12]))["id"]}
    first, again, other = (
        deployment.http.post("/v1/jobs", json=body, headers={"Idempotency-Key": spec["dataset_id"]})
        for body in (spec, spec, spec | {"seed": 1})
    )
    assert (
        first.headers["location"] == again.headers["location"] == f"/v1/jobs/{first.json()['id']}"
    )
    assert (other.status_code, other.json()["code"]) == (409, "idempotency_key_reused")
    deployment.wait(first.json(), "failed")


@pytest.mark.parametrize(
    ("spec", "status", "words"),
    [
        ({"dataset_id": "ds_none"}, 404, "no dataset"),
        ({"dataset_id": "\x00\ud83d"}, 404, "no dataset"),
        ({"stratgy": "mark"}, 422, "Did you mean `strategy`?"),
        ({"method": {"name": "two-step", "epochs": 0}}, 422, "epochs"),
        ({"method": "magic"}, 422, "'two-step'"),
        ({"method": "two-step"}, 422, "is for scores"),
        ({"strategy": "smooth"}, 422, "is for scores"),
        ({"mapping": {"label": "lable"}}, 422, "label"),
        ({"method": {"model": "/etc"}}, 403, "LABELSIEVE_ALLOWED_MODELS"),
        ({"validation_dataset_id": "ds_none"}, 422, "takes no validation"),
        ({"seed": "x" * (2 << 20)}, 413, "1 MiB"),
    ],
    ids=lambda value: str(value)[:30].encode(errors="replace").decode(),
)
def test_a_bad_spec_is_refused_at_once(deployment, cleaned, spec, status, words):
    body = json.dumps({"dataset_id": cleaned["spec"]["dataset_id"]} | spec)
    response = deployment.http.post(
        "/v1/jobs", content=body, headers={"Content-Type": "application/json"}
    )
    assert (response.status_code, response.headers["content-type"]) == (
        status,
        "application/problem+json",
    )
    assert words in response.json()["detail"]
