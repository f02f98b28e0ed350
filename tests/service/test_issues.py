"""Copies, leaks, junk and held-out rows, from a job to its lists and exports."""

import pytest

from tests.support import samples

COPIES = (0, 120, 121)
"""Row 0 has a label that the two others do not."""
JUNK, LEAKED, LEAK, WRONG_TEST_ROW = 122, 1, 123, 124


def faulty_rows():
    rows, more = samples.topics(150)[:120], samples.topics(150)[120:]
    added = [rows[0], rows[0], {"text": "xq zzkw 9f8#@ vvqpx jjkq", "label": "cooking"}]
    rows[0] = rows[0] | {"label": "weather"}
    test = [rows[LEAKED], more[0] | {"label": "weather"}, *more[1:]]
    return [
        {"id": number, "text": row["text"], "label": row["label"], "split": split}
        for number, (row, split) in enumerate(
            [*((row, "train") for row in rows + added), *((row, "test") for row in test)]
        )
    ]


@pytest.fixture(scope="module")
def job(deployment):
    return deployment.clean(samples.as_csv(faulty_rows()))


@pytest.fixture
def listed(deployment, job):
    def get(route, **query):
        response = deployment.http.get(f"/v1/jobs/{job['id']}/{route}", params=query)
        assert response.status_code == 200, response.text
        return response.json()

    return get


@pytest.fixture
def decide(deployment, job):
    """Its changes are undone after the test."""
    dataset, changes = f"/v1/datasets/{job['spec']['dataset_id']}", []

    def send(method, path, **request):
        response = deployment.http.request(method, path.replace("~", dataset), **request)
        assert response.is_success, response.text
        answer = response.json()
        changes.append(answer.get("change_id") or answer["id"])
        return answer

    yield send
    for change in changes:
        deployment.http.delete(f"{dataset}/changes/{change}")


def exported(deployment, job, **options):
    return {int(row["id"]): row for row in samples.read_csv(deployment.export(job, **options))}


def test_a_leak_is_listed_with_the_row_that_it_copies(job, listed):
    issue = listed("issues", kind="leak")["data"][0]
    row = {
        "dataset_id": job["spec"]["dataset_id"],
        "texts": [faulty_rows()[LEAK]["text"]],
        "given": "football",
        "decision": None,
    }
    assert issue["related"][0] == row | {"row": LEAKED, "held_out": False}
    assert issue == row | {
        "row": LEAK,
        "held_out": True,
        "kind": "leak",
        "score": 1.0,
        **{name: issue[name] for name in ("reason", "group", "group_rows", "related")},
    }


def test_issues_are_paged_and_agree_with_the_summary_and_the_findings(deployment, job, listed):
    for kind, count in job["summary"]["issues"].items():
        rows, page = [], {"next": None, "has_more": True}
        while page["has_more"]:
            page = listed("issues", kind=kind, limit=2, **{"after": page["next"]} if rows else {})
            rows += [each["row"] for each in page["data"]]
        assert len(rows) == count
        assert sorted(rows) == sorted(each["row"] for each in deployment.findings(job, issue=kind))
    sets = listed("issues", kind="duplicate", grouped=True)["data"]
    assert len(sets) == len({each["group"] for each in listed("issues", kind="duplicate")["data"]})
    assert (sets[0]["row"], *(each["row"] for each in sets[0]["related"])) == COPIES


def test_the_map_has_every_row_and_a_region_of_it_filters_the_findings(deployment, job, listed):
    whole = listed("map")
    assert whole["rows"] == len(whole["points"]) == len(faulty_rows())
    left = {point["row"] for point in whole["points"] if point["x"] <= 0.5}
    assert {each["row"] for each in deployment.findings(job, region="0.5,1,0,0")} == left
    sample = listed("map", limit=30)
    assert 15 <= len(sample["points"]) <= 30
    assert set(samples.WRONG_ROWS) <= {point["row"] for point in sample["points"]}
    assert deployment.http.get(f"/v1/jobs/{job['id']}/map?region=0,0,2").status_code == 422


def test_nothing_is_dropped_or_added_unless_asked(deployment, job):
    plain = exported(deployment, job)
    assert len(plain) == len(faulty_rows())
    assert "sieve_issues" not in plain[0]
    marked = exported(deployment, job, issues=True)
    assert [marked[row]["sieve_issues"] for row in (2, JUNK, LEAK)] == [
        "",
        "junk",
        "duplicate|leak",
    ]


@pytest.mark.parametrize("strategy", ["mark", "repair", "discard"])
def test_the_dropped_rows_are_listed_with_their_reasons(deployment, job, listed, strategy):
    options = {"strategy": strategy, "drop": "duplicate,junk,leak"}
    dropped = {each["row"]: each for each in listed("dropped", **options)["data"]}
    kept = exported(deployment, job, **options)
    assert dropped.keys() == set(range(len(faulty_rows()))) - kept.keys()
    assert dropped[LEAKED]["cause"] == "leak"
    assert JUNK in dropped
    # Under `mark`, the copy that stays is the first with the label that most of them have.
    assert kept.keys() & set(COPIES) == {0 if strategy == "repair" else 120}
    assert dropped[121] == {
        "row": 121,
        "texts": [faulty_rows()[121]["text"]],
        "given": "cooking",
        "cause": "duplicate",
        "reason": f"It is a copy of row {0 if strategy == 'repair' else 120}, which stays.",
    }


def test_a_persons_decision_beats_a_drop(deployment, job, decide):
    for row in (121, JUNK, LEAKED):
        decide("PUT", f"~/decisions/{row}", json={"action": "keep"})
    kept = exported(deployment, job, drop=["duplicate", "junk", "leak"])
    assert kept.keys() & {*COPIES, JUNK, LEAKED} == {121, JUNK, LEAKED}


@pytest.mark.parametrize("strategy", ["repair", "discard", "resample"])
def test_the_model_never_changes_drops_or_copies_a_held_out_row(deployment, job, decide, strategy):
    assert WRONG_TEST_ROW in [
        each["row"] for each in deployment.findings(job, held_out=True, flagged=True)
    ]
    content = deployment.export(job, strategy=strategy, drop="duplicate,leak,junk,outlier")
    change = decide("POST", f"/v1/jobs/{job['id']}/decisions", json={"action": "relabel"})
    assert [each["code"] for each in change["left"]] == ["held_out"]
    for file in (content, deployment.export(job)):
        test_rows = [
            (r["text"], r["label"]) for r in samples.read_csv(file) if r["split"] == "test"
        ]
        assert test_rows == [(row["text"], row["label"]) for row in faulty_rows()[LEAK:]]


def test_a_merge_holds_over_repairs_and_decisions_until_it_is_undone(deployment, job, decide):
    dataset = f"/v1/datasets/{job['spec']['dataset_id']}"
    decide("PUT", "~/decisions/3", json={"action": "relabel", "label": "weather"})
    before = exported(deployment, job)
    merge = decide("POST", "~/merges", json={"merged": "Weather", "into": "football"})
    assert deployment.http.get(f"{dataset}/merges").json()["data"] == [merge]
    assert {row: each["label"] for row, each in exported(deployment, job).items()} == {
        row: each["label"].replace("weather", "football") for row, each in before.items()
    }
    back = deployment.http.post(f"{dataset}/merges", json={"merged": "football", "into": "weather"})
    assert (back.status_code, back.json()["code"]) == (409, "already_merged")

    again = deployment.upload(samples.as_csv(faulty_rows()))
    source = {"source_dataset_id": job["spec"]["dataset_id"]}
    deployment.http.post(f"/v1/datasets/{again['id']}/carry-over", json=source)
    (carried,) = deployment.http.get(f"/v1/datasets/{again['id']}/merges").json()["data"]
    assert (carried["merged"], carried["into"]) == ("weather", "football")

    assert deployment.http.delete(f"{dataset}/changes/{merge['change_id']}").status_code == 204
    assert exported(deployment, job) == before


def test_a_separate_test_set_is_checked_and_erased_by_itself(deployment):
    rows = faulty_rows()
    test = deployment.upload(samples.as_csv(rows[LEAK:], without=["split"]), "test.csv")
    job = deployment.clean(samples.as_csv(rows[:LEAK], ["split"]), test_dataset_id=test["id"])
    dataset = f"/v1/datasets/{job['spec']['dataset_id']}"
    merge = deployment.http.post(
        f"{dataset}/merges", json={"merged": "football", "into": "cooking"}
    )
    job = deployment.wait(deployment.http.post(f"/v1/jobs/{job['id']}/refine").json())

    def listed(route):
        return deployment.http.get(f"/v1/jobs/{job['id']}/{route}").json()["data"]

    assert job["summary"]["rows"] == len(deployment.findings(job)) == LEAK
    assert job["summary"]["held_out"]["rows"] == len(rows) - LEAK
    # Rows 7 and 31 are football, labelled weather. Row 62 is weather, labelled cooking.
    suggested = {each["row"]: each["suggested"] for each in deployment.findings(job, flagged=True)}
    assert (suggested[7], suggested[62]) == ("cooking", "weather")
    leak = listed("issues?kind=leak")[0]
    assert (leak["dataset_id"], leak["row"], leak["related"][0]["row"]) == (test["id"], 0, LEAKED)
    assert listed("test-rows")[0]["texts"] == [rows[WRONG_TEST_ROW]["text"]]

    assert deployment.http.delete(f"/v1/datasets/{test['id']}").status_code == 204
    assert listed("test-rows") == []
    assert listed("issues?kind=leak")[0]["texts"] == []
    assert LEAKED not in exported(deployment, job, drop="leak")

    deployment.http.delete(f"{dataset}/changes/{merge.json()['change_id']}")
    assert "decisions_changed" in [each["code"] for each in deployment.job(job)["warnings"]]
