"""What reaches beyond this server: the judge, imports and webhooks."""

import json

import pytest
from playwright.sync_api import expect

from tests.support import samples
from tests.support.deployment import eventually
from tests.support.site import Answer
from tests.web.conftest import JUDGE_KEY
from tests.web.tables import CLASSES, MARKUP, PREDICTED, as_jsonl, awkward_rows


@pytest.fixture
def page(sign_in, new_team):
    return sign_in(new_team.key)


def test_the_judge_is_asked_only_on_request_and_its_opinion_is_shown(page, new_team, elsewhere):
    rows = awkward_rows()
    truth = {row["text"][:20]: max(CLASSES.values(), key=row.get) for row in rows}

    def judge():
        [text] = json.loads(json.loads(elsewhere.requests[-1].body)["messages"][-1]["content"])[
            "texts"
        ]
        message = {"content": json.dumps({"label": truth.get(text[:20]), "reason": MARKUP})}
        usage = {"prompt_tokens": 90, "completion_tokens": 10}
        return Answer(json.dumps({"choices": [{"message": message}], "usage": usage}).encode())

    elsewhere.answers["/v1/chat/completions"] = judge
    dataset = f"/datasets/{new_team.upload(as_jsonl(rows), 'awkward.jsonl')['id']}"
    new_team.api("PUT", f"{dataset}/choices", json={"mapping": PREDICTED})
    page.goto(dataset)
    assert JUDGE_KEY not in page.content()
    page.get_by_text("A second opinion").click()
    expect(page.locator("#judge")).to_contain_text("No row is sent unless you give a number.")
    page.locator("#descriptions").get_by_label(CLASSES["weather"]).fill("Rain or shine.")
    page.get_by_label("Guidelines").fill("Go by the topic.")
    page.get_by_label("Rows to ask about").fill("30")
    host = elsewhere.url.removeprefix("http://")
    expect(page.locator("#judge")).to_contain_text(f"up to 30 rows go to small-judge at {host}")
    expect(page.locator("#tokens")).to_contain_text("00 tokens")
    page.get_by_role("button", name="send up to 30 rows to the judge").click()

    expect(page.locator("#opinions")).to_contain_text("the judge's estimate, and not an audit's")
    expect(page.locator("#opinions")).to_contain_text("30 calls to small-judge, of 3,000 tokens")
    [job] = new_team.api("GET", "/jobs")["data"]
    assert job["spec"]["class_descriptions"] == {CLASSES["weather"]: "Rain or shine."}
    page.goto(f"/jobs/{job['id']}/review?row=7")
    expect(page.locator("article")).to_contain_text("The judge says")
    page.get_by_role("link", name="Table").click()
    said = f"The judge says {CLASSES['football']} {MARKUP}"
    expect(page.locator("#row-7 .opinion")).to_have_text(said)
    page.goto(dataset)
    expect(page.get_by_label("Guidelines")).to_have_value("Go by the topic.")
    expect(page.get_by_label("Rows to ask about")).to_have_value("")


def test_an_import_its_webhook_and_the_space_that_it_takes(page, new_team, elsewhere):
    content = samples.as_csv(samples.topics(12))
    elsewhere.answers |= {"/files/week.csv": Answer(content), "/hooks/a": Answer(status=410)}
    page.goto("/")
    page.get_by_text("Import a file from an address").click()
    page.get_by_label("Address").fill(f"{elsewhere.url}/files/weak.csv")
    page.get_by_role("button", name="Import it").click()
    expect(page.locator("#import [role=alert]")).to_contain_text("404")
    page.get_by_label("Address").fill(f"{elsewhere.url}/files/week.csv")
    page.get_by_role("button", name="Import it").click()

    page.wait_for_url("/datasets/*")
    page.get_by_text("Method and options").click()
    page.get_by_label("Webhook").fill(f"{elsewhere.url}/hooks/a?token=hidden")
    page.get_by_role("button", name="Find wrong labels").click()
    page.wait_for_url("/jobs/*")
    expect(page.locator(".empty")).to_contain_text("That is too few")
    eventually(lambda: new_team.api("GET", "/jobs")["data"][0]["webhook"]["attempts"])
    page.reload()
    outcome = "Given up after 1 attempt. The receiver answered 410."
    expect(page.locator("#webhook")).to_have_text(outcome)

    page.goto("/")
    page.get_by_role("link", name="What this workspace stores").click()
    expect(page.locator("h1")).to_have_text(f"This workspace stores {len(content)} Bytes.")
