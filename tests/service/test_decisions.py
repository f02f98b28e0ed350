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

    def decide_flagged(self, action, **more):
        route = f"/v1/jobs/{self.job['id']}/decisions?flagged=true"
        return self.http.post(route, json={"action": action, **more}).json()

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
        "replaced": None,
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
    change = review.decide_flagged("relabel", overwrite=True)
    assert change == {"id": ANY, "rows": 3, "replaced": 1, "left": []}
    assert review.current() == {row: ("relabel", ROWS[row]["gold"]) for row in WRONG_ROWS}
    review.decide(62, "drop")
    assert review.http.delete(f"{review.dataset}/changes/{change['id']}").status_code == 204
    assert review.current() == {7: ("keep", None), 62: ("drop", None)}
    review.http.delete(f"{review.dataset}/decisions/7")
    assert review.current() == {62: ("drop", None)}
    undone = [each for each in review.listed(history=True) if each["change_id"] == change["id"]]
    assert [(each["stands"], each["undone_by"]) for each in undone] == [(False, "local")] * 3


def test_bulk_leaves_single_decisions_alone_and_counts_what_it_replaces(review):
    review.decide(7, "keep")
    left = [{"code": "decided_singly", "rows": 1, "message": ANY}]
    assert review.decide_flagged("drop") == {"id": ANY, "rows": 2, "replaced": 0, "left": left}
    before = review.current()
    assert before == {7: ("keep", None), 31: ("drop", None), 62: ("drop", None)}
    assert review.decide_flagged("relabel", dry_run=True)["replaced"] == 2
    refused = review.decide_flagged("relabel", overwrite=True, max_replaced=2)
    assert (refused["status"], refused["code"]) == (409, "too_many_replaced")
    assert review.current() == before


def test_a_second_reviewer_hears_of_the_first(review):
    first = review.decide(7, "keep", by="Ana", expected="none")
    clash = review.decide(7, "drop", by="Ben", expected="none")
    assert (clash["status"], clash["code"]) == (409, "decision_changed")
    assert clash["detail"] == "Ana has already kept row 7, so nothing was changed."
    assert review.http.delete(f"{review.dataset}/decisions/7?expected=none").status_code == 409
    second = review.decide(7, "drop", by="Ben", expected=first["change_id"])
    assert second["replaced"] | {"replaced": None} == first


def test_a_clear_is_undone_like_any_other_change(review):
    review.decide(7, "keep")
    review.decide(7, "drop")
    clear = review.http.delete(f"{review.dataset}/decisions/7").headers["change-id"]
    assert "change-id" not in review.http.delete(f"{review.dataset}/decisions/7").headers
    later = review.decide(7, "relabel", "cooking")
    review.http.delete(f"{review.dataset}/changes/{later['change_id']}")
    assert review.current() == {}
    newest = review.listed(history=True)[:3]
    assert [each["cleared_in"] for each in newest] == [None, clear, clear]
    assert [each["undone_by"] for each in newest] == ["local"] * 3
    review.http.delete(f"{review.dataset}/changes/{clear}")
    assert review.current() == {7: ("drop", None)}


def test_labels_are_checked_and_recorded_before_any_job(deployment):
    rows = [row | {"stars": number % 6} for number, row in enumerate(ROWS)]
    dataset = deployment.upload(samples.as_csv(rows, without=("id", "gold")))
    review = Review(deployment, {"spec": {"dataset_id": dataset["id"]}})
    assert review.decide(1, "relabel", "footbal", column="label")["code"] == "unknown_class"
    assert review.decide(1, "relabel", "FOOTBALL", column="label")["label"] == "football"
    assert review.decide(2, "relabel", "45", column="stars")["status"] == 422
    review.decide(2, "drop", column="stars")
    assert [(d["column"], d["texts"]) for d in review.listed(every_column=True)] == [
        ("stars", [ROWS[2]["text"]]),
        ("label", [ROWS[1]["text"]]),
    ]
    new = deployment.upload(samples.as_csv(rows[::-1], without=("id", "gold")))
    source = {"source_dataset_id": dataset["id"]}
    change = deployment.http.post(f"/v1/datasets/{new['id']}/carry-over", json=source).json()
    copy = Review(deployment, {"spec": {"dataset_id": new["id"]}})
    assert {d["column"]: d["row"] for d in copy.listed(every_column=True)} == {
        "label": 118,
        "stars": 117,
    }
    deployment.http.delete(f"{copy.dataset}/changes/{change['id']}")
    assert copy.listed(every_column=True) == []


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
    assert review.decide(1, "relabel", "007", column="id")["action"] == "relabel"
    assert review.exported("mark")[1]["sieve_source"] == "given"
    review.http.delete(f"{review.dataset}/decisions/1?column=id")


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


def test_carrying_over_says_what_it_left_and_writes_no_missing_class(review):
    made = review.decide(7, "relabel", "football", by="Ana")
    review.decide(2, "keep")
    review.decide(31, "relabel", "weather")
    review.decide(3, "keep")
    review.decide(119, "keep")
    rows = [row | {"label": row["label"].replace("weather", "sky")} for row in ROWS[:119]]
    new = Review(
        review.deployment,
        {"spec": {"dataset_id": review.deployment.upload(samples.as_csv(rows))["id"]}},
    )
    new.decide(3, "drop")

    def carry(**more):
        source = {"source_dataset_id": review.job["spec"]["dataset_id"]}
        change = review.http.post(f"{new.dataset}/carry-over", json=source | more).json()
        return change["rows"], {left["code"]: left["rows"] for left in change["left"]}

    counts = 1, {"text_not_found": 1, "unknown_class": 2, "already_decided": 1}
    assert carry(dry_run=True) == carry() == counts
    assert new.current() == {3: ("drop", None), 7: ("relabel", "football")}
    assert (new.listed()[0]["by"], new.listed()[0]["at"]) == ("Ana", made["at"])
    assert carry(renamed={"Weather": "sky"}) == (2, {"text_not_found": 1, "already_decided": 2})
    assert new.current()[2] == new.current()[31] == ("keep", None)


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

    review.http.delete(f"{review.dataset}/decisions/1")
    row = Review(review.deployment, refined).exported("repair")[1]
    assert (row["label"], row["sieve_suggested"], row["sieve_source"]) == ("football", "", "given")
    finding = review.http.get(f"/v1/jobs/{refined['id']}/findings/1").json()
    assert (finding["suggested"], finding["repairable"]) == ("football", False)
    for address in ("/v1/jobs/{}", "/jobs/{}", "/jobs/{}/table", "/jobs/{}/report"):
        said = review.http.get(address.format(refined["id"])).text
        assert said.count("that this job learnt from, 1 has since been withdrawn") == 1, address
    Review(review.deployment, refined).decide_flagged("relabel")
    assert 1 not in review.current()
