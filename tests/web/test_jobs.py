"""A job while it runs, and its results."""

import re

from playwright.sync_api import expect

from tests.support import samples
from tests.web.tables import ARABIC, CLASSES, as_jsonl, scored_pairs


def test_watching_cancelling_and_comparing(sign_in, new_team, tiny_model):
    page, dataset = (
        sign_in(new_team.key),
        new_team.upload(samples.as_csv(samples.ratings()), "r.csv"),
    )
    page.goto(f"/datasets/{dataset['id']}")
    page.get_by_text("Method and options").click()
    page.locator("[name='method.name']").select_option("two-step")
    options = page.locator("[data-method=two-step]")
    options.locator("[name='method.model']").select_option(tiny_model)
    options.locator("[name='method.epochs']").fill("1000")
    options.locator("[name='method.segment_reordering']").select_option("true")
    page.get_by_role("button", name="Find wrong labels").click()

    expect(page.locator("#progress")).to_contain_text(
        re.compile(r"Training.*about \d+ \w+ left", re.S)
    )
    titles = ["Loss by step", "Validation quality by epoch", "Flagged rows by epoch"]
    expect(page.locator("figcaption")).to_have_count(3)
    assert sorted(page.locator("figcaption").all_inner_texts()) == sorted(titles)
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".empty h2")).to_have_text("The job was cancelled")
    expect(page.locator(".about")).to_contain_text("epochs 1000, segment reordering true")
    [first] = new_team.api("GET", "/jobs")["data"]
    assert first["spec"]["method"]["epochs"] == 1000
    assert first["spec"]["method"]["segment_reordering"] is True

    mapping = {"text": "text", "label": "label", "predictions": "id"}
    second = new_team.api("POST", "/jobs", json={"dataset_id": dataset["id"], "mapping": mapping})
    page.goto(f"/datasets/{dataset['id']}")
    page.get_by_role("link", name="Compare jobs").click()
    legend = page.locator("figure", has_text="Flagged rows").locator(".u-legend")
    expect(legend).to_contain_text(f"two-step · {first['id'][-4:]}")
    expect(legend).to_contain_text(f"auto · {second['id'][-4:]}")
    expect(page.locator(".record tr", has_text="two-step")).to_contain_text("epochs 1000")


def test_a_cell_of_the_confusion_lists_its_rows(page, job):
    page.goto(f"/jobs/{job['id']}")
    expect(page.locator(".bars tbody tr").first).to_contain_text("<i>hasty</i>")
    name = f"given {CLASSES['weather']}, suggested {CLASSES['football']}"
    page.get_by_role("link", name=f"2 rows {name}").click()
    expect(page.locator(".findings > li")).to_have_count(2)
    expect(page.locator("#row-7")).to_contain_text(ARABIC)


def test_scored_pairs(page, team):
    mapping = {"text": ["a", "b"], "label": "label", "task": "score", "predictions": "guess"}
    job = team.clean(as_jsonl(scored_pairs()), "pairs.jsonl", mapping=mapping)
    page.goto(f"/jobs/{job['id']}")
    page.get_by_role("link", name="2 rows given 1, suggested 5").click()
    expect(page.locator(".findings > li")).to_have_count(2)
    page.get_by_role("link", name="One at a time").click()
    expect(page.locator("article mark")).to_have_text(["was", "seemed"])

    page.wait_for_load_state()
    page.keyboard.press("5")
    expect(page.locator("#counts")).to_contain_text("1 of 2 decided")
    page.keyboard.type("l3.5\n")
    expect(page.locator("#counts")).to_contain_text("2 of 2 decided")
    assert sorted(team.decisions(job).values()) == [("relabel", 3.5), ("relabel", 5)]
