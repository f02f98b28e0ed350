"""A dataset's health: copies, leaks, junk, twin classes, the map, and downloads without them."""

import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.service.test_new_rows import EARLIER, new_rows
from tests.support import samples
from tests.web.looks import check_looks
from tests.web.tables import (
    COPIED,
    COPIES,
    FAULTY,
    JUNK,
    LEAK,
    LEAKED,
    TWINS,
    as_jsonl,
    faulty_rows,
)

ROWS = faulty_rows()


@pytest.fixture(scope="module")
def _faulty_job(team):
    return team.clean(as_jsonl(ROWS), "faulty.jsonl", mapping=FAULTY)


@pytest.fixture
def job(team, _faulty_job):
    return team.undecided(_faulty_job)


def downloaded(page):
    with page.expect_download() as started:
        page.get_by_role("button", name="Download the cleaned file").click()
    return [*map(json.loads, started.value.path().read_text().splitlines())]


def test_copies_stand_side_by_side_and_are_decided_by_key(page, team, job):
    page.goto(f"/jobs/{job['id']}")
    expect(page.locator("#held-out")).to_contain_text("The 41 test rows taught the model nothing")
    page.locator("#health").get_by_role("link", name="Copies").click()
    copies = page.locator(".copies", has=page.locator(f"#row-{COPIED}"))
    first, second = (copies.locator("li").nth(at) for at in (0, 1))
    second.locator(".texts").click()
    assert first.bounding_box()["y"] == second.bounding_box()["y"]

    page.keyboard.press("d")
    expect(second).to_contain_text("Dropped")
    assert team.decisions(job) == {int(second.get_attribute("data-row")): ("drop", None)}
    page.keyboard.press("u")
    expect(second.get_by_role("button", name="Drop")).to_be_visible()
    assert team.decisions(job) == {}
    copies.get_by_role("link", name="See all 6").click()
    expect(page.locator("li[data-row]")).to_have_count(1 + len(COPIES))


def test_a_copy_whose_label_is_flagged_shows_it_and_can_be_repaired(page, team):
    rows = faulty_rows()
    right = rows[COPIED]["label"]
    rows[COPIES[0]]["label"] = "weather" if right == "football" else "football"
    job = team.clean(as_jsonl(rows), "copied.jsonl", mapping=FAULTY)
    page.goto(f"/jobs/{job['id']}/issues?kind=duplicate")
    page.get_by_role("link", name="See all 6").click()
    copy = page.locator(f"#row-{COPIES[0]}")
    suggested = copy.locator(".suggested").inner_text()
    expect(page.get_by_role("button", name="Accept")).to_have_count(1)
    copy.get_by_role("button", name="Accept").click()
    expect(copy).to_contain_text("Relabelled")
    assert team.decisions(job) == {COPIES[0]: ("relabel", suggested)}


def test_leaks_and_flagged_test_rows_are_marked(page, job):
    page.goto(f"/jobs/{job['id']}/issues?kind=leak")
    expect(page.locator(".opening")).to_contain_text("flatter the test score")
    expect(page.locator(f"#row-{LEAK}")).to_contain_text("test row")
    expect(page.locator(f"#row-{LEAKED}")).not_to_contain_text("test row")
    page.get_by_role("link", name="Flagged test rows").click()
    expect(page.locator("#row-202")).to_contain_text("test row")
    expect(page.get_by_role("button", name="Accept all")).to_have_count(0)


def test_a_separate_test_set_is_only_shown_and_may_be_deleted(page, team, tiny_model):
    rows = samples.ratings(70)
    test = team.upload(samples.as_csv([*rows[60:], rows[LEAKED]]), "test.csv")
    spec = {"method": {"model": tiny_model}, "test_dataset_id": test["id"]}
    job = team.clean(samples.as_csv(rows[:60]), "train.csv", **spec)
    page.goto(f"/jobs/{job['id']}/issues?kind=leak")
    leak = page.locator("li", has_text="Row 10 of the test set")
    expect(leak).to_contain_text(rows[LEAKED]["text"])
    expect(leak.get_by_role("button")).to_have_count(0)
    team.api("DELETE", f"/datasets/{test['id']}")
    page.reload()
    expect(leak).to_contain_text("The test set has been deleted")
    assert team.http.get(f"/jobs/{job['id']}/test-rows").status_code == 200


def test_twin_classes_are_merged_in_one_step_that_can_be_undone(page, team, job):
    def labels():
        lines = team.http.get(f"/v1/jobs/{job['id']}/export").text.splitlines()
        return {json.loads(line)["label"] for line in lines}

    record = f"/datasets/{job['spec']['dataset_id']}/decisions"
    page.goto(f"/jobs/{job['id']}/twins")
    for undo in (page.get_by_role("button", name="Undo the merge"), page.locator("#undo")):
        page.get_by_role("button", name="Merge both into cooking").click()
        expect(page.locator("#merges")).to_contain_text(f"{TWINS[1]} is merged into cooking")
        assert labels() == {"cooking", "football", "weather"}
        assert "is merged into" in team.http.get(record).text
        assert "is merged into" in team.http.get(f"/jobs/{job['id']}/review").text
        undo.click()
        expect(page.locator(".twins")).to_be_visible()
        assert labels() == {*TWINS, "football", "weather"}


def test_rows_are_left_out_only_when_asked_and_are_listed(page, job):
    page.goto(f"/jobs/{job['id']}")
    plain = downloaded(page)
    assert (len(plain), "sieve_issues" in plain[0]) == (len(ROWS), False)

    for box in ("Name them in a column", "Keep one of each set", "Leave out junk"):
        page.get_by_label(box).check()
    page.get_by_role("button", name="List the rows that it leaves out").click()
    listed = page.locator(".suspects > li")
    expect(listed.filter(has_text=f"Row {JUNK} ·")).to_contain_text(ROWS[JUNK]["text"])
    cleaned = downloaded(page)
    expect(listed).to_have_count(len(ROWS) - len(cleaned))
    [kept] = [row for row in cleaned if row["text"] == ROWS[COPIED]["text"]]
    assert kept["sieve_issues"] == "duplicate"
    page.get_by_label("Leave out junk").uncheck()
    expect(listed.filter(has_text=f"Row {JUNK} ·")).to_have_count(0)


def test_a_region_of_the_map_opens_in_review(visit, site, team, job):
    page = visit(site.url, has_touch=True, extra_http_headers=dict(team.http.headers))
    x, y = team.api("GET", f"/jobs/{job['id']}/findings/7")["position"]
    page.goto(f"/jobs/{job['id']}")
    page.locator(".map").scroll_into_view_if_needed()
    box = page.locator(".map .frame").bounding_box()
    page.touchscreen.tap(box["x"] + x * box["width"], box["y"] + y * box["height"])
    page.locator("#region").get_by_role("link", name="Review").click()
    expect(page.locator("#in-region")).to_be_visible()
    page.get_by_role("link", name="Table").click()
    expect(page.locator("#row-7")).to_be_visible()
    [region] = parse_qs(urlsplit(page.url).query)["region"]
    inside = team.api("GET", f"/jobs/{job['id']}/findings?region={region}&flagged=true")["data"]
    expect(page.locator("li[data-row]")).to_have_count(len(inside))
    assert len(inside) < job["summary"]["flagged"]

    page.goto(f"/jobs/{job['id']}")
    page.locator(".map").scroll_into_view_if_needed()
    box = page.locator(".map .frame").bounding_box()
    page.mouse.move(box["x"] + box["width"] + 2, box["y"] + box["height"] + 2)
    page.mouse.down()
    page.mouse.move(box["x"] - 2, box["y"] - 2)
    page.mouse.up()
    expect(page.locator("#region")).to_contain_text(f"See {len(ROWS)} rows")
    page.get_by_text("The map in words").click()
    page.locator(".areas a").first.click()
    expect(page.locator("article")).to_be_visible()


def test_the_results_do_not_wait_for_the_map(page, job):
    held = []
    page.route("**/map", lambda route: held.append(route))
    with page.expect_request("**/map"):
        page.goto(f"/jobs/{job['id']}")
    expect(page.locator("#health")).to_be_visible()
    expect(page.locator("#map")).to_contain_text("Drawing the map")
    held[0].fulfill(status=404, body="")
    expect(page.locator("#map")).to_contain_text("could not be fetched")


def test_the_report_has_the_health_the_map_and_the_issues(team, job):
    html = team.http.get(f"/jobs/{job['id']}/report").text
    assert html.index('id="health"') < html.index('class="map"') < html.index("may be one class")
    assert len(re.findall(r"M\d+ \d+h0", html)) == len(ROWS) + job["summary"]["flagged"]
    assert not any(outside in html for outside in ("<script", "<i>", "<br/>", "href=", "url("))


def test_a_read_only_key_sees_it_all_on_a_phone_and_changes_nothing(sign_in, team, job):
    page = sign_in(team.new_key("looker", read_only=True))
    for view in ("", "/issues", "/issues?kind=junk", "/twins", "/dropped?drop=junk"):
        check_looks(page, f"/jobs/{job['id']}{view}")
        assert page.locator("[data-action], [data-merge], [data-api]").count() == 0


def test_new_rows_are_checked_against_an_earlier_job(page, team):
    first = team.clean(samples.as_csv(EARLIER), "week-1.csv")
    page.goto(f"/datasets/{team.upload(samples.as_csv(new_rows()), 'week-2.csv')['id']}")
    page.get_by_text("New rows for an earlier dataset").click()
    page.locator("[name=reference_job_id]").select_option(first["id"])
    page.get_by_role("button", name="Find wrong labels").click()
    expect(page.locator("#history")).to_contain_text("checked against 120 earlier rows")
    page.locator("#history").get_by_role("link", name="12 rows with words").click()
    expect(page.locator(".headline")).to_have_text("A new topic of 12 rows")
    page.get_by_role("link", name="Copies").click()
    earlier = page.locator("li", has_text="Row 1 of an earlier file")
    expect(earlier).to_contain_text(EARLIER[1]["text"])
    expect(earlier.get_by_role("button")).to_have_count(0)
