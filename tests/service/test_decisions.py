from concurrent.futures import ThreadPoolExecutor
from unittest.mock import ANY

import pytest

from tests.support import samples
from tests.support.samples import WRONG_ROWS

ROWS = samples.topics()


class Review:
    def __init__(self, deployment, job):
        self.deployment, self.http, self.job = deployment, deployment.http, job
        self.dataset = f"/v1/datasets/{job['spec']['dataset_id']}"

    def decide(self, row, action, label=None, **more):
        body = {"action": action, "label": label, **more}
        return self.http.put(f"{self.dataset}/decisions/{row}", json=body).json()

    def listed(self, **params):
        return self.http.get(f"{self.dataset}/decisions", params=params | {"limit": 1000}).json()[
            "data"
        ]

    def current(self):
        return {each["row"]: (each["action"], each["label"]) for each in self.listed()}

    def exported(self, strategy):
        rows = samples.read_csv(self.deployment.export(self.job, strategy=strategy))
        return {int(row["id"]): row for row in rows}


@pytest.fixture(scope="session")
def shared_review(deployment):
    return Review(deployment, deployment.clean(samples.as_csv(ROWS)))


@pytest.fixture
def review(shared_review):
    yield shared_review
    for row in shared_review.current():
        shared_review.http.delete(f"{shared_review.dataset}/decisions/{row}")


def test_a_decision_records_who_and_when(review):
    decision = review.decide(7, "relabel", " Cooking", by="Zoë")
    assert decision == {
        "row": 7,
        "action": "relabel",
        "label": "cooking",
        "change_id": ANY,
        "in_bulk": False,
        "by": "Zoë",
        "at": ANY,
    }
    (finding,) = review.deployment.findings(review.job, undecided=False)
    assert finding["decision"] == decision
    assert len(review.deployment.findings(review.job, undecided=True)) == 119


@pytest.mark.parametrize("strategy", ["mark", "repair", "discard", "resample"])
def test_a_person_beats_the_model_in_every_export(review, strategy):
    review.decide(7, "keep")
    review.decide(31, "relabel", "cooking")
    review.decide(0, "drop")
    rows = review.exported(strategy)
    assert 0 not in rows
    assert [
        (rows[i]["label"], rows[i]["sieve_given"], rows[i]["sieve_source"]) for i in (7, 31)
    ] == [
        ("weather", "weather", "person"),
        ("cooking", "weather", "person"),
    ]


def test_undo_restores_what_a_change_replaced(review):
    review.decide(7, "keep")
    change = review.http.post(
        f"/v1/jobs/{review.job['id']}/decisions?flagged=true", json={"action": "relabel"}
    ).json()
    assert change == {"id": ANY, "rows": 3}
    assert review.current() == {row: ("relabel", ROWS[row]["gold"]) for row in WRONG_ROWS}
    review.decide(62, "drop")
    assert review.http.delete(f"{review.dataset}/changes/{change['id']}").status_code == 204
    assert review.current() == {7: ("keep", None), 62: ("drop", None)}
    review.http.delete(f"{review.dataset}/decisions/7")
    assert review.current() == {62: ("drop", None)}
    undone = [each for each in review.listed(history=True) if each["change_id"] == change["id"]]
    assert [(each["stands"], each["undone_by"]) for each in undone] == [(False, "local")] * 3


def test_accepting_all_suggestions_leaves_unflagged_rows_alone(review):
    review.http.post(f"/v1/jobs/{review.job['id']}/decisions", json={"action": "relabel"})
    assert set(review.current()) == set(WRONG_ROWS)


def test_two_reviewers_at_once_lose_nothing(review):
    def work(name):
        return [review.decide(row, "keep", by=name)["change_id"] for row in range(20)]

    with ThreadPoolExecutor() as pool:
        made = {change for changes in pool.map(work, ["one", "two"]) for change in changes}
    assert len(made) == 40
    assert made <= {each["change_id"] for each in review.listed(history=True)}
    assert sorted(each["row"] for each in review.listed()) == list(range(20))


@pytest.mark.parametrize(
    ("row", "action", "label", "code"),
    [
        (120, "keep", None, "row_not_found"),
        (1, "relabel", None, "missing_label"),
        (1, "relabel", "footbal", "unknown_class"),
        (1, "drop", "cooking", "unused_label"),
    ],
)
def test_a_bad_decision_is_refused(review, row, action, label, code):
    assert review.decide(row, action, label)["code"] == code
    assert review.current() == {}


def test_a_decision_on_another_column_leaves_this_one_alone(review):
    assert review.decide(1, "relabel", "999", column="id")["action"] == "relabel"
    assert review.exported("mark")[1]["sieve_source"] == "given"


def test_decisions_follow_their_texts_to_a_new_upload(review):
    review.decide(7, "relabel", "football")
    review.decide(31, "relabel", "football")
    review.decide(3, "keep")
    review.decide(4, "drop")
    rows = [dict(row) for row in ROWS]
    rows[31]["label"], rows[3]["label"] = "football", "weather"
    new = f"/v1/datasets/{review.deployment.upload(samples.as_csv(rows[::-1]))['id']}"
    source = {"source_dataset_id": review.job["spec"]["dataset_id"]}
    assert review.http.post(f"{new}/carry-over", json=source).json()["rows"] == 4
    carried = review.http.get(f"{new}/decisions").json()["data"]
    assert {119 - each["row"]: (each["action"], each["label"]) for each in carried} == {
        7: ("relabel", "football"),
        31: ("keep", None),
        3: ("relabel", "cooking"),
        4: ("drop", None),
    }
    assert review.http.post(f"{new}/carry-over", json=source).json()["rows"] == 0


def test_of_two_copies_only_the_dropped_one_is_dropped_again(deployment):
    rows = [row | {"label": str(row["label"] == "weather").lower()} for row in [*ROWS, ROWS[0]]]
    old, new = (deployment.upload(samples.as_csv(rows))["id"] for _ in range(2))
    deployment.http.put(f"/v1/datasets/{old}/decisions/120", json={"action": "drop"})
    deployment.http.put(
        f"/v1/datasets/{old}/decisions/0", json={"action": "relabel", "label": True}
    )
    deployment.http.post(f"/v1/datasets/{new}/carry-over", json={"source_dataset_id": old})
    carried = deployment.http.get(f"/v1/datasets/{new}/decisions").json()["data"]
    assert {each["row"]: each["label"] or each["action"] for each in carried} == {
        0: "true",
        120: "drop",
    }


def test_refining_learns_from_the_decisions(review):
    url = f"/v1/jobs/{review.job['id']}/refine"
    assert review.http.post(url).json()["code"] == "no_decisions"
    review.decide(7, "keep")
    review.decide(1, "relabel", "cooking")
    review.decide(2, "drop")
    refined = review.deployment.wait(review.http.post(url).json())
    assert (refined["kind"], refined["parent_id"]) == ("refine", review.job["id"])
    findings = {finding["row"]: finding for finding in review.deployment.findings(refined)}
    assert not findings[7]["flagged"]
    assert (findings[1]["flagged"], findings[1]["suggested"]) == (True, "cooking")
    assert findings[2]["given"] == ROWS[2]["label"]
