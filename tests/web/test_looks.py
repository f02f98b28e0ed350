"""How the pages of a plain job look."""

import pytest
from playwright.sync_api import expect

from tests.web.looks import check_looks
from tests.web.tables import ARABIC, MARKUP


def addresses(job):
    dataset = f"/datasets/{job['spec']['dataset_id']}"
    views = ("", "/table", "/review?row=31", "/review?row=62", "/audit", "/verdict")
    lists = (
        "/",
        "/jobs",
        "/storage",
        "/nowhere",
        dataset,
        f"{dataset}/compare",
        f"{dataset}/decisions",
    )
    return [*lists, *(f"/jobs/{job['id']}{view}" for view in views)]


def test_every_page_in_a_narrow_window_in_light_and_dark(page, job):
    check_looks(page, *addresses(job))


@pytest.fixture(params=["table", "report"])
def flagged_rows(request, page, site, team, job, tmp_path):
    if request.param == "table":
        page.goto(f"/jobs/{job['id']}/table")
    else:
        file = tmp_path / "report.html"
        file.write_bytes(team.http.get(f"/jobs/{job['id']}/report").content)
        page.goto(file.as_uri())
    return page.locator(".list").last.locator(".texts p")


def test_texts_are_shown_as_they_are(flagged_rows):
    expect(flagged_rows.filter(has_text=MARKUP)).to_have_css("direction", "ltr")
    expect(flagged_rows.filter(has_text=ARABIC)).to_have_css("direction", "rtl")
    expect(flagged_rows.filter(has_text="half an emoji")).to_have_css("white-space", "pre-wrap")
