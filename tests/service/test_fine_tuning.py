"""The methods that fine-tune, over HTTP."""

import json

import pytest

from tests.support import samples

RATINGS = samples.ratings()


@pytest.fixture(scope="session")
def trained(deployment, tiny_model):
    method = {"name": "two-step", "model": tiny_model, "epochs": 6, "learning_rate": 0.003}
    return deployment.clean(
        samples.as_csv(RATINGS, without=()), method=method, mapping={"gold": "gold"}
    )


def test_two_step_reports_each_epoch(deployment, trained):
    metrics = deployment.http.get(f"/v1/jobs/{trained['id']}/metrics").json()
    assert [point["epoch"] for point in metrics["epochs"]] == [1, 2, 3, 4, 5, 6]
    last = metrics["epochs"][-1]
    assert {"loss", "pearson", "spearman"} <= set(last)
    assert (last["flagged"], last["recall"]) == (trained["summary"]["flagged"], 1)
    assert last["precision"] == 3 / last["flagged"]
    assert {"step", "loss"} <= set(metrics["steps"][0])
    assert trained["spec"]["strategy"] == "discard"
    stream = deployment.http.get(f"/v1/jobs/{trained['id']}/events")
    events = [part.split("\ndata: ") for part in stream.text.strip().split("\n\n")]
    assert [(name, json.loads(data)) for name, data in events] == [
        ("event: metrics", metrics),
        ("event: job", trained),
    ]


def test_the_gold_column_changes_no_finding(deployment, trained):
    blind = deployment.clean(samples.as_csv(RATINGS), method=trained["spec"]["method"])
    assert deployment.findings(blind) == deployment.findings(trained)


def test_a_job_can_start_from_another_and_train_on_more_data(embedded, tiny_model):
    method = {"name": "baseline", "model": tiny_model, "epochs": 1, "pretrain_epochs": 6}
    method["learning_rate"] = 0.003
    more = embedded.upload(samples.as_csv(samples.ratings(seed=1)))["id"]
    first = embedded.clean(samples.as_csv(RATINGS), method=method, pretrain_dataset_id=more)
    # At this rate it learns nothing, so all that it knows comes from the first job's model.
    method["learning_rate"] = 1e-9
    second = embedded.clean(
        samples.as_csv(RATINGS), method=method, pretrain_job_id=first["id"], joint_dataset_id=more
    )
    findings = embedded.findings(second)
    assert len(findings) == 120
    assert sum(abs(f["suggested"] - RATINGS[f["row"]]["gold"]) < 1.5 for f in findings) > 110
