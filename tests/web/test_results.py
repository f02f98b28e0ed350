"""What a result rests on, and that it claims no more than it has shown."""

import re

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from labelsieve.db.tables import jobs
from tests.support import samples
from tests.web.questions import question_after
from tests.web.tables import PREDICTED, as_jsonl, awkward_rows

ROWS = samples.topics(180)


def store(team, job, **columns):
    with team.backend.db.write() as connection:
        connection.execute(update(jobs).where(jobs.c.id == job["id"]).values(**columns))


def test_verdicts_predictions_and_deleting(sign_in, new_team):
    team, page = new_team, sign_in(new_team.key)
    job = team.clean(samples.as_csv(ROWS[:120]), "topics.csv")
    url, dataset_id = f"/jobs/{job['id']}", job["spec"]["dataset_id"]
    answers = [
        {"text": row["text"], "label": "unchecked", "truth": "sport" if n < 25 else row["gold"]}
        for n, row in enumerate(ROWS[120:])
    ]
    test = team.upload(samples.as_csv(answers), "answers.csv")

    page.goto(f"{url}/verdict")
    page.get_by_label("Test on").select_option(test["id"])
    page.get_by_label("Its label column").select_option("truth")
    page.get_by_role("button", name="Get the verdict").click()
    expect(page.locator(".arms")).to_be_visible()
    [first] = team.api("GET", f"{url}/verdicts")["data"]
    for _ in range(6):
        last = team.api("POST", f"{url}/verdict")
        team.api("POST", f"/jobs/{last['id']}/cancel")
        assert team.wait(last)["state"] == "cancelled"

    for address in (f"{url}/verdict", f"/jobs/{first['id']}", f"{url}/report"):
        text = re.sub(r"<.*?>", "", team.http.get(address, follow_redirects=True).text)
        assert "answers.csv, column truth, against text: 35 of its 60 rows" in text, address
        assert "25 of the test set&#39;s 60 rows were not used" in text, address
        assert "not among the dataset&#39;s labels: &#34;sport&#34;" in text, address
    page.reload()
    expect(page.locator("main")).to_contain_text("was cancelled.")
    page.locator("#verdicts a").first.click()
    page.wait_for_url(f"/jobs/{last['id']}/verdict")
    expect(page.locator(".arms")).to_have_count(0)
    page.goto(url)
    expect(page.locator(".next")).to_contain_text(first["answer"].capitalize())

    again = team.api("POST", "/jobs", json={"dataset_id": dataset_id})
    team.api("POST", f"/jobs/{again['id']}/cancel")
    team.wait(again)
    page.goto("/")
    listed = page.locator("li", has_text="topics.csv")
    expect(listed).to_contain_text(re.compile(r"\d+ of 120 flagged\s+Since:\s+cancelled"))

    texts = team.upload(samples.as_csv(answers, without=("label", "truth")), "texts.csv")
    page.goto(f"/datasets/{texts['id']}")
    page.get_by_role("button", name="Label these rows").click()
    expect(page.locator(".headline")).to_have_text("60 rows got a suggested label.")
    expect(page.locator(".lead")).to_contain_text(f"auto · {job['id'][-4:]}, which learnt the")
    page.get_by_role("link", name="texts.csv").click()
    expect(page.locator(".list")).to_contain_text("60 rows labelled")

    for row in team.api("POST", f"{url}/audit", json={"size": 20})["rows"]:
        answer = {"action": "drop" if row["row"] in samples.WRONG_ROWS else "keep"}
        team.api("PUT", f"/datasets/{dataset_id}/decisions/{row['row']}", json=answer)
    assert "changed on 20 rows since this verdict" in team.http.get(f"{url}/report").text
    refined = team.wait(team.api("POST", f"{url}/refine"))
    assert "(precision)" in team.http.get(f"{url}/report").text
    report = team.http.get(f"/jobs/{refined['id']}/report").text
    assert ("of all labels are wrong" in report, "(precision)" in report) == (True, False)
    assert "(precision)" not in team.http.get(f"/jobs/{refined['id']}/audit").text
    assert ("20 decisions made row by row" in report, "last answer was" in report) == (True, True)

    page.goto(url)
    delete = page.get_by_role("button", name="Delete this job")
    question = question_after(delete.click, page, agree=False)
    assert "(20 of 20 rows answered)" in question
    assert "for this job and for 1 job refined from it" in question
    assert "7 verdicts" in question


@pytest.fixture(scope="module")
def own_job(team):
    """Its stored summary is edited, to stand for what other methods and data give."""
    job = team.clean(as_jsonl(awkward_rows()), "edited.jsonl", mapping=PREDICTED)
    yield job
    team.api("DELETE", f"/datasets/{job['spec']['dataset_id']}")


def test_levels_and_patterns_lead_to_their_rows(page, team, own_job):
    pattern = {"number": 0, "kind": "rater", "description": "Rows by <i>hasty</i>", "rows": 3}
    changes = {"flagged": 5, "likely_wrong": 3, "patterns": [pattern]}
    store(team, own_job, summary=own_job["summary"] | changes)
    page.goto(url := f"/jobs/{own_job['id']}")
    headline = "3 of 120 labels are likely wrong, and 2 more are worth a look."
    expect(page.locator(".headline")).to_have_text(headline)
    look = page.get_by_role("link", name="2 worth a look")
    expect(look).to_have_attribute("href", f"{url}/review?show=flagged&level=worth_a_look")
    expect(page.locator("#patterns")).to_contain_text(pattern["description"])
    page.get_by_role("link", name="Review 3 rows").click()
    page.wait_for_url(re.compile(r"/review\?pattern=0"))
    assert "Rows by &lt;i&gt;hasty" in team.http.get(f"{url}/report").text


def test_a_weak_model_gives_no_figure_and_its_repairs_are_asked_about(page, team, own_job):
    store(team, own_job, summary=own_job["summary"] | {"skill": "weak", "likely_wrong": 0})
    page.goto(url := f"/jobs/{own_job['id']}")
    expect(page.locator(".headline")).to_have_text("3 of 120 labels are worth a look.")
    expect(page.locator(".lead")).to_contain_text("the rows are only ranked")
    assert not re.search("%|safe|can be repaired", page.locator("main").inner_text())
    assert "may make the file worse" in team.http.get(f"{url}/report").text

    download = page.get_by_role("button", name="Download the cleaned file")
    assert "relabels up to 3 rows" in question_after(download.click, page, agree=False)
    page.get_by_label("Flagged rows").select_option("mark")
    expect(page.locator("[data-risk]:visible")).to_have_count(0)
    with page.expect_download() as started:
        download.click()
    assert "strategy=mark" in started.value.url

    team.api("POST", f"{url}/decisions?flagged=true", json={"action": "keep"})
    page.goto(f"{url}/review")
    page.get_by_role("link", name="Download the cleaned file").click()
    expect(page.locator("[data-risk]:visible")).to_contain_text("may make the file worse")


def test_a_cancelled_job_says_so_until_its_worker_has_stopped(team, own_job):
    store(team, own_job, state="running", cancel_requested=True, summary=None, lease_until=4e9)
    html = team.http.get(f"/jobs/{own_job['id']}").text
    store(team, own_job, state="succeeded", summary=own_job["summary"])
    assert ("Cancelling…" in html, "/cancel" in html) == (True, False)
