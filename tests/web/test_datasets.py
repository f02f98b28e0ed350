"""Uploading, the preview, and the form that starts a job."""

import io
import re
from typing import get_args

import pytest
import xlsxwriter
from playwright.sync_api import expect

from labelsieve.schemas.methods import MethodOptions
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Mapping, Reading
from tests.support import samples
from tests.web.questions import question_after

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
    page.locator("#upload").get_by_label("Cells are separated by").select_option("|")
    page.locator("#upload").get_by_label("Double quotes").select_option("none")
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


def read_again(page):
    before = page.url
    page.wait_for_load_state()
    page.locator("#reread").evaluate("form => form.closest('details').open = true")
    page.get_by_role("button", name="Read it again").click()
    page.wait_for_url(lambda url: url != before)


def test_reading_again_keeps_a_dataset_with_a_decision_made_since_the_page_loaded(page, new_team):
    dataset = new_team.upload(TOPICS, "topics.csv")
    page.goto(f"/datasets/{dataset['id']}")
    expect(page.get_by_role("link", name="Record of decisions")).to_be_visible()
    new_team.api("PUT", f"/datasets/{dataset['id']}/decisions/3", json={"action": "drop"})
    read_again(page)
    expect(page.locator("#kept")).to_contain_text("was kept, with its 1 decision.")
    assert len(new_team.api("GET", "/datasets")["data"]) == 2
    offered = page.locator("[data-method=baseline] [name=validation_dataset_id] option").last
    expect(offered).to_have_text(re.compile(f"topics.csv · 120 rows · .* · {dataset['id'][-4:]}"))
    page.get_by_role("link", name="Bring its decisions in").click()
    expect(page.locator("#plan")).to_contain_text("1 decision can be carried over.")


def test_the_sheet_columns_and_options_are_remembered(page, new_team):
    rows = [[row["text"], row["label"], row["gold"]] for row in samples.topics(30)]
    book = io.BytesIO()
    with xlsxwriter.Workbook(book) as workbook:
        for name, count in (("first", 30), ("second", 25)):
            sheet = workbook.add_worksheet(name)
            for number, row in enumerate([["text", "label", "other"], *rows[:count]]):
                sheet.write_row(number, 0, row)
    choose(page, "book.xlsx", book.getvalue())
    expect(page.locator(".notice.warn").first).to_contain_text("To read another, set “Sheet”.")
    page.get_by_text("Read the file another way").click()
    page.locator("select[name=sheet]").select_option("second")
    read_again(page)

    page.locator("[name='mapping.label']").select_option("other")
    page.get_by_text("Method and options").click()
    page.locator("[name='method.name']").select_option("baseline")
    epochs = page.locator("[data-method=baseline] [name='method.epochs']")
    epochs.fill("7")

    def as_chosen():
        expect(page.locator("main header")).to_contain_text("25 rows")
        expect(page.locator("[name=sheet]")).to_have_value("second")
        expect(page.locator("[name='mapping.label']")).to_have_value("other")
        expect(epochs).to_be_visible()
        expect(epochs).to_have_value("7")

    read_again(page)
    as_chosen()
    page.goto("/")
    page.get_by_role("link", name="book.xlsx").click()
    as_chosen()


def test_a_heading_with_a_line_break_can_be_chosen(page, new_team):
    content = samples.as_csv([row | {"the\r\ntopic": row["gold"]} for row in samples.topics(12)])
    page.goto(f"/datasets/{new_team.upload(content, 'few.csv')['id']}")
    page.locator("[name='mapping.label']").select_option(index=4)
    page.get_by_role("button", name="Find wrong labels").click()
    expect(page.locator(".empty")).to_contain_text("That is too few")
    [job] = new_team.api("GET", "/jobs")["data"]
    assert job["spec"]["mapping"]["label"] == "the\r\ntopic"
    page.get_by_role("link", name="Change the columns").click()
    expect(page.locator("[name='mapping.label']")).to_have_value("the\r\ntopic")


def test_the_form_has_every_key_of_the_spec(page, new_team):
    page.goto(f"/datasets/{new_team.upload(TOPICS, 'topics.csv')['id']}")
    page.get_by_text("A second opinion").click()
    expect(page.locator("#descriptions input")).to_have_count(3)
    names = names_in(page.locator("#start"))
    assert {re.split(r"[.{]", name)[0] for name in names} >= set(JobSpec.model_fields)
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


def test_one_class_is_refused_in_the_form_in_its_own_words(page, new_team):
    content = samples.as_csv([row | {"label": "same"} for row in samples.topics()])
    page.goto(f"/datasets/{new_team.upload(content, 'one.csv')['id']}")
    page.get_by_role("button", name="Find wrong labels").click()
    expect(page.locator("#start [role=alert]")).to_contain_text("another column, set “Label”.")
    assert new_team.api("GET", "/jobs")["data"] == []


def test_deleting_says_what_goes_and_asks_and_back_does_not_show_it(page, new_team):
    dataset = new_team.upload(TOPICS, "topics.csv")
    page.goto("/")
    page.get_by_role("link", name="topics.csv").click()
    page.wait_for_url("/datasets/*")
    for row in (1, 2):
        new_team.api("PUT", f"/datasets/{dataset['id']}/decisions/{row}", json={"action": "keep"})
    delete = page.get_by_role("button", name="Delete this dataset")
    assert "That also deletes 2 decisions." in question_after(delete.click, page, agree=False)
    assert len(new_team.api("GET", "/datasets")["data"]) == 1
    question_after(delete.click, page, agree=True)
    expect(page.locator("h1")).to_have_text("Find the wrong labels in your data")
    page.go_back()
    expect(page.locator("h1")).to_have_text("There is nothing here")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Find the wrong labels in your data")
