"""Uploading, the preview, and the form that starts a job."""

from typing import get_args

import pytest
from playwright.sync_api import expect

from labelsieve.schemas.methods import MethodOptions
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Mapping, Reading
from tests.support import samples

TOPICS = samples.as_csv(samples.topics())


@pytest.fixture
def page(sign_in, new_team):
    return sign_in(new_team.key)


def choose(page, name, content):
    page.goto("/")
    page.set_input_files("[type=file]", {"name": name, "mimeType": "text/csv", "buffer": content})


def names_in(form):
    return {name.removesuffix("[]") for name in form.evaluate("f => [...f].map(e => e.name)")}


def test_a_refused_file_can_be_read_another_way(page, new_team):
    choose(page, "ragged.csv", b'text,label\n"never closed,a\n' + b"fine,b\n" * 30 + b"a,b,c\n")
    expect(page.locator("#refused [role=alert]")).to_contain_text("ragged.csv was not uploaded.")
    assert names_in(page.locator("#upload")) >= set(Reading.model_fields)

    page.get_by_text("Read the file another way").click()
    page.get_by_label("Cells are separated by").select_option("|")
    page.get_by_label("Double quotes").select_option("none")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("h1")).to_have_text("ragged.csv")
    assert new_team.api("GET", "/datasets")["data"][0]["reading"]["delimiter"] == "|"


def test_corrections_to_the_reading_add_up_and_leave_one_dataset(page, new_team):
    choose(page, "topics.csv", TOPICS)
    page.wait_for_url("/datasets/*")
    page.get_by_text("Read the file another way").click()
    page.locator("[name=header]").select_option("false")
    page.get_by_role("button", name="Read it again").click()
    expect(page.locator("#preview thead")).to_contain_text("column_1")
    page.wait_for_load_state()
    page.get_by_label("Rows to skip").fill("11")
    page.get_by_role("button", name="Read it again").click()
    expect(page.locator("main header")).to_contain_text("110 rows")

    [dataset] = new_team.api("GET", "/datasets")["data"]
    assert (dataset["reading"]["header"], dataset["reading"]["skip_rows"]) == (False, 11)


def test_reading_again_keeps_a_dataset_that_has_jobs(page, new_team):
    dataset = new_team.upload(TOPICS, "topics.csv")
    page.goto(f"/datasets/{dataset['id']}")
    job = new_team.api("POST", "/jobs", json={"dataset_id": dataset["id"]})
    new_team.api("POST", f"/jobs/{job['id']}/cancel")
    page.get_by_text("Read the file another way").click()
    page.get_by_role("button", name="Read it again").click()
    page.wait_for_url(lambda url: dataset["id"] not in url)
    assert len(new_team.api("GET", "/datasets")["data"]) == 2


def test_the_form_has_every_key_of_the_spec(page, new_team):
    page.goto(f"/datasets/{new_team.upload(TOPICS, 'topics.csv')['id']}")
    names = names_in(page.locator("#start"))
    assert {name.partition(".")[0] for name in names} >= set(JobSpec.model_fields)
    assert names >= {f"mapping.{role}" for role in Mapping.model_fields}
    for shape in get_args(get_args(MethodOptions)[0]):
        options = page.locator(f"[data-method='{shape().name}']")
        expect(options).to_be_hidden()
        offered = options.evaluate("f => [...f.elements].map(e => e.name.split('.')[1])")
        assert set(offered) >= set(shape.model_fields) - {"name"}


def test_a_refused_spec_is_explained_in_the_form(page, new_team):
    page.goto(f"/datasets/{new_team.upload(TOPICS, 'topics.csv')['id']}")
    page.get_by_text("Method and options").click()
    page.locator("[name='method.name']").select_option("two-step")
    page.get_by_role("button", name="Find wrong labels").click()
    expect(page.locator("#start [role=alert]")).to_contain_text("two-step is for scores")


def test_a_corrected_column_reaches_the_job_and_its_failure_is_explained(page, new_team):
    page.goto(f"/datasets/{new_team.upload(TOPICS, 'topics.csv')['id']}")
    page.locator("[name='mapping.label']").select_option("id")
    page.get_by_label("The labels are").select_option("class")
    expect(page.locator("[data-column=id] .badge")).to_have_text("label")
    page.get_by_role("button", name="Find wrong labels").click()
    expect(page.locator(".empty")).to_contain_text('No class in "id" has 3 rows')
    expect(page.get_by_role("link", name="Change the columns")).to_be_visible()


def test_deleting_asks_first(page, new_team):
    page.goto(f"/datasets/{new_team.upload(TOPICS, 'topics.csv')['id']}")
    page.get_by_role("button", name="Delete this dataset").click()  # Playwright answers no.
    assert len(new_team.api("GET", "/datasets")["data"]) == 1
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete this dataset").click()
    expect(page.locator("h1")).to_have_text("Find the wrong labels in your data")
