"""When a review should go on, and when it can stop."""

import numpy as np
import pytest

from labelsieve.client import Client
from labelsieve.evaluation.audit.stopping import recent_yield
from tests.support import samples


@pytest.mark.parametrize(
    ("answers", "answer"),
    [
        ("", "too_early"),
        ("xxx", "go_on"),
        ("." * 19, "too_early"),
        ("." * 20, "stop"),
        ("x" * 50 + "." * 40, "go_on"),
        ("x" * 50 + "." * 41, "stop"),
        ("x...." * 40 + "." * 30, "go_on"),
        ("." * 50 + "x..x..x", "go_on"),
    ],
)
def test_the_last_answers_decide(answers, answer):
    wrong = np.array([each == "x" for each in answers], bool)
    assert recent_yield(np.arange(len(wrong)), wrong, np.arange(900, 990)).answer == answer


def test_rows_picked_from_far_down_the_ranking_do_not_stop_a_review():
    ranks = np.concatenate([np.arange(5), np.arange(500, 540)])
    found = recent_yield(ranks, ranks < 5, np.arange(5, 500))
    assert (found.checked, found.wrong, found.answer) == (5, 5, "go_on")


def test_a_review_goes_past_the_flags_and_then_stops(deployment):
    rows = [row | {"guess": row["gold"]} for row in samples.ratings()]
    mapping = {"text": "text", "label": "label", "predictions": "guess"}
    job = deployment.clean(samples.as_csv(rows), mapping=mapping)
    dataset_id = job["spec"]["dataset_id"]
    with Client(deployment.url) as client:
        client.undo(dataset_id, client.decide_all(job["id"], "relabel").id)
        assert (client.advice(job["id"]).answer, client.advice(job["id"]).low) == (
            "too_early",
            None,
        )
        said = []
        for finding in client.findings(job["id"]):
            client.decide(dataset_id, finding.row, "relabel", rows[finding.row]["gold"])
            said.append(client.advice(job["id"]))
            if said[-1].answer == "stop":
                break
        assert [each.answer for each in said] == ["go_on"] * 30 + ["stop"]
        assert said[-1].sentence == (
            "You can stop: 2 of the last 30 checks found a wrong label. At that rate the next 30 "
            "rows would have 1 to 5."
        )
        drawn = {each.row for each in client.draw_audit(job["id"], 60).rows}
        others = {each.row for each in client.decisions(dataset_id)} - drawn
        assert client.advice(job["id"]).checked == len(others)
