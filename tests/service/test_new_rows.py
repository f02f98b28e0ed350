"""New rows against an earlier job, from the request to the export."""

import pytest

from tests.support import samples

ROWS = samples.topics(200)
EARLIER, LATER = ROWS[:120], ROWS[120:]
MUSIC = [
    f"The {who} played {what} at the concert."
    for who in ("violinist", "pianist", "orchestra", "guitarist")
    for what in ("a sonata", "a symphony", "a slow melody")
]
WRONG, COPY, OVERRULED = 0, 30, 31


def new_rows():
    rows = [LATER[0] | {"label": "weather"}, *LATER[1:30], EARLIER[1], EARLIER[2]]
    rows += [{"text": text, "label": "music"} for text in MUSIC]
    return [{"id": n, "text": row["text"], "label": row["label"]} for n, row in enumerate(rows)]


@pytest.fixture(scope="module")
def first(deployment):
    job = deployment.clean(samples.as_csv(EARLIER), "week-1.csv")
    decisions = f"/v1/datasets/{job['spec']['dataset_id']}/decisions"
    decided = deployment.http.put(f"{decisions}/2", json={"action": "relabel", "label": "cooking"})
    assert decided.is_success, decided.text
    return job


@pytest.fixture(scope="module")
def second(deployment, first):
    return deployment.clean(samples.as_csv(new_rows()), "week-2.csv", reference_job_id=first["id"])


def get(deployment, job, route, **query):
    return deployment.http.get(f"/v1/jobs/{job['id']}/{route}", params=query).json()["data"]


def test_the_summary_says_how_the_rows_compare(first, second):
    found = second["summary"]["reference"]
    (topic,), (music,) = found["new_topics"], found["new_classes"]
    assert found == {
        "job_ids": [first["id"]],
        "rows": 120,
        "decisions": 1,
        "noise": pytest.approx(3 / 120, abs=0.02),
        "scale": None,
        "merged": {},
        "twins": [],
        "copies": 2,
        "new_classes": [{"name": "music", "rows": 12, "resembles": music["resembles"]}],
        "new_topics": [topic | {"rows": 12}],
        "shifts": [],
    }
    assert "concert" in topic["words"]
    assert {"drift", "new_classes"} <= {each["code"] for each in second["warnings"]}
    assert second["summary"]["rows"] == len(new_rows())


def test_an_export_repairs_follows_the_decision_and_keeps_the_new_class(deployment, second):
    rows, cleaned = new_rows(), samples.read_csv(deployment.export(second))
    changed = {n: row["label"] for n, row in enumerate(cleaned) if row["label"] != rows[n]["label"]}
    assert changed == {WRONG: LATER[0]["gold"], OVERRULED: "cooking"}
    assert not any(row["sieve_flagged"].lower() == "true" for row in cleaned[-len(MUSIC) :])


def test_copies_are_listed_with_their_earlier_rows_and_can_be_dropped(deployment, first, second):
    issues = {each["row"]: each for each in get(deployment, second, "issues", kind="duplicate")}
    (earlier,) = issues[OVERRULED]["related"]
    assert (earlier["dataset_id"], earlier["row"]) == (first["spec"]["dataset_id"], 2)
    assert (earlier["texts"], earlier["decision"]["label"]) == ([EARLIER[2]["text"]], "cooking")
    assert len(issues) == second["summary"]["issues"]["duplicate"]
    kept = {int(row["id"]) for row in samples.read_csv(deployment.export(second, drop="duplicate"))}
    assert set(range(len(new_rows()))) - kept == {COPY, OVERRULED}


def test_a_new_topic_lists_its_rows(deployment, second):
    group = second["summary"]["reference"]["new_topics"][0]["group"]
    listed = get(deployment, second, "issues", kind="outlier", group=group)
    assert sorted(each["texts"][0] for each in listed) == sorted(MUSIC)


@pytest.mark.parametrize(
    ("spec", "status", "code"),
    [
        ({"reference_job_id": "job_0000000000000000"}, 404, "job_not_found"),
        ({"method": "baseline"}, 422, "unused_option"),
        ({"method": {"effort": "thorough"}}, 422, "unused_option"),
        ({"mapping": {"item": "id"}}, 422, "unused_option"),
        ({"mapping": {"task": "multilabel"}}, 422, "mismatched_dataset"),
        ({"mapping": {"text": ["text", "id"]}}, 422, "mismatched_dataset"),
        ({"dataset_id": "first"}, 422, "reference_is_same_file"),
    ],
)
def test_what_cannot_be_checked_so_is_refused(deployment, first, second, spec, status, code):
    dataset_id = (first if "dataset_id" in spec else second)["spec"]["dataset_id"]
    spec = {"reference_job_id": first["id"]} | spec | {"dataset_id": dataset_id}
    refusal = deployment.http.post("/v1/jobs", json=spec)
    assert (refusal.status_code, refusal.json()["code"]) == (status, code)


def test_one_row_is_checked_by_every_earlier_week_that_is_left(deployment, first, second):
    one = samples.as_csv([{"text": EARLIER[2]["text"].upper(), "label": "weather"}])
    third = deployment.clean(one, reference_job_id=second["id"])
    assert third["summary"]["reference"]["rows"] == 120 + len(new_rows())
    (finding,) = deployment.findings(third)
    assert (finding["suggested"], finding["repairable"]) == ("cooking", True)
    assert finding["reason"].startswith("A person gave")
    for route in ("audit", "verdict"):
        refusal = deployment.http.post(f"/v1/jobs/{third['id']}/{route}", json={})
        assert refusal.json()["code"] == "too_few_rows"

    deployment.http.delete(f"/v1/datasets/{first['spec']['dataset_id']}")
    (issue,) = get(deployment, third, "issues", kind="duplicate")
    assert [each["dataset_id"] for each in issue["related"]] == [second["spec"]["dataset_id"]]
    decisions = f"/v1/datasets/{third['spec']['dataset_id']}/decisions"
    deployment.http.put(f"{decisions}/0", json={"action": "relabel", "label": "football"})
    refined = deployment.wait(deployment.http.post(f"/v1/jobs/{third['id']}/refine").json())
    assert "history_incomplete" in {each["code"] for each in refined["warnings"]}
    assert samples.read_csv(deployment.export(refined))[0]["label"] == "football"

    assert len(samples.read_csv(deployment.export(third, drop="duplicate"))) == 1
    deployment.http.delete(f"/v1/jobs/{second['id']}")
    refusal = deployment.http.post(f"/v1/jobs/{third['id']}/refine")
    assert (refusal.status_code, refusal.json()["code"]) == (409, "reference_deleted")


def test_merges_twins_and_splits_of_the_earlier_file_hold_for_a_few_new_rows(embedded):
    ids = {name: str(number) for number, name in enumerate(samples.TOPICS)}

    def file(rows, labels):
        made = [
            {"text": row["text"], "label": ids[name], "label_text": name, "split": "train"}
            for row, name in zip(rows, labels, strict=True)
        ]
        made[-1]["split"] = "test"
        return samples.as_csv(made)

    first = embedded.clean(file(EARLIER, [row["gold"] for row in EARLIER]))
    dataset = f"/v1/datasets/{first['spec']['dataset_id']}"
    assert embedded.http.post(f"{dataset}/merges", json={"merged": "2", "into": "0"}).is_success
    for row in (1, 4):
        embedded.http.put(f"{dataset}/decisions/{row}", json={"action": "keep"})
    new = [LATER[0], LATER[1], LATER[2], EARLIER[1], EARLIER[4]]
    labels = ["cooking", "football", "weather", "cooking", "cooking"]
    job = embedded.clean(file(new, labels), reference_job_id=first["id"])

    cleaned = [(r["label"], r["label_text"]) for r in samples.read_csv(embedded.export(job))]
    wanted = ["cooking", "football", "cooking", "football", "cooking"]
    assert cleaned == [(ids[name], name) for name in wanted]
    assert [each["row"] for each in embedded.findings(job, flagged=True)] == [3, 4]
