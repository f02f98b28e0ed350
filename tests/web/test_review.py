"""Deciding on rows by keyboard: one at a time, in the table and in the audit."""

import pytest
from playwright.sync_api import Error, expect
from sqlalchemy import delete, update

from labelsieve.db.tables import jobs, row_holds
from tests.web.tables import CLASSES, PREDICTED, as_jsonl, awkward_rows, scored_pairs


@pytest.fixture(autouse=True)
def _no_row_is_held(backend):
    """Each test is a new browser, to which the last test's would be another reviewer."""
    with backend.db.write() as connection:
        connection.execute(delete(row_holds))


def ranked(team, job):
    return team.api("GET", f"/jobs/{job['id']}/findings?flagged=true")["data"]


def press(page, key, then):
    """Presses a key, and waits for the row `then` to be shown and to take keys."""
    page.keyboard.press(key)
    expect(page.locator("article:not([aria-busy=true])")).to_have_attribute("data-row", str(then))


def test_one_key_decides_and_undo_goes_back(page, team, job):
    first, second, third = ranked(team, job)
    page.goto(f"/jobs/{job['id']}/review")
    press(page, "a", then=second["row"])
    press(page, "d", then=third["row"])
    accepted = {first["row"]: ("relabel", first["suggested"])}
    assert team.decisions(job) == accepted | {second["row"]: ("drop", None)}

    press(page, "u", then=second["row"])
    assert team.decisions(job) == accepted
    press(page, "k", then=third["row"])
    page.keyboard.press("k")
    expect(page.locator(".empty")).to_contain_text("All of these rows are decided")
    for finding in (third, second, first):
        press(page, "u", then=finding["row"])
    assert team.decisions(job) == {}
    expect(page.locator("#undo")).to_be_disabled()


def test_no_button_is_shown_before_it_works(page, team, job):
    held, accept = [], page.get_by_role("button", name="Accept")
    page.route("**/review.js", lambda route: held.append(route))
    with page.expect_request("**/review.js"):
        page.goto(f"/jobs/{job['id']}/review", wait_until="commit")
    with pytest.raises(Error, match="Timeout"):
        accept.click(timeout=1000)
    held[0].continue_()
    accept.click()
    expect(page.locator("#counts")).to_contain_text("1 of 3 decided")


def test_skipped_rows_come_round_again(page, team, job):
    first, second, third = (finding["row"] for finding in ranked(team, job))
    page.goto(f"/jobs/{job['id']}/review")
    press(page, "ArrowRight", then=second)
    press(page, "k", then=third)
    press(page, "ArrowLeft", then=second)
    expect(page.locator("article")).to_contain_text("Kept")
    press(page, "ArrowRight", then=third)
    press(page, "k", then=first)


def test_a_digit_chooses_a_class_and_the_name_is_recorded(page, team, job):
    first, second, _ = ranked(team, job)
    names = job["summary"]["class_names"]
    [other] = set(names) - {first["given"], first["suggested"]}
    page.goto(f"/jobs/{job['id']}/review")
    page.get_by_label("Deciding as").fill("day shift")
    page.keyboard.press("Escape")
    press(page, str(names.index(other) + 1), then=second["row"])
    assert team.decisions(job) == {first["row"]: ("relabel", other)}

    page.goto(f"/datasets/{job['spec']['dataset_id']}/decisions")
    expect(page.locator("tbody tr").first).to_contain_text("day shift (editor)")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("tbody tr").first).to_contain_text("Undone by editor")


def test_a_digit_is_the_key_of_the_class_that_it_names(page, team):
    digits = dict(zip(CLASSES.values(), "012", strict=True))
    rows = [
        {digits.get(key, key): digits.get(cell, cell) for key, cell in row.items()}
        for row in awkward_rows()
    ]
    mapping = PREDICTED | {"task": "class", "predictions": [*"012"]}
    job = team.clean(as_jsonl(rows), "digits.jsonl", mapping=mapping)
    first, second, _ = ranked(team, job)
    page.goto(f"/jobs/{job['id']}/review")
    press(page, first["suggested"], then=second["row"])
    assert team.decisions(job) == {first["row"]: ("relabel", first["suggested"])}


def test_keys_work_in_any_script_and_not_when_held(page, team, job):
    first, second, _ = (finding["row"] for finding in ranked(team, job))
    page.goto(f"/jobs/{job['id']}/review")
    page.dispatch_event("body", "keydown", {"key": "d", "code": "KeyD", "repeat": True})
    page.dispatch_event("body", "keydown", {"key": "ن", "code": "KeyK"})
    expect(page.locator("article")).to_have_attribute("data-row", str(second))
    assert team.decisions(job) == {first: ("keep", None)}


def test_a_decision_that_is_not_saved_says_so_and_stays(page, team, job):
    first, second, _ = (finding["row"] for finding in ranked(team, job))
    page.goto(f"/jobs/{job['id']}/review")
    page.context.set_offline(True)
    press(page, "k", then=first)
    expect(page.locator("#trouble")).to_contain_text("The server does not answer")
    page.context.set_offline(False)
    press(page, "k", then=second)
    expect(page.locator("#trouble")).to_be_empty()


def test_the_table_takes_keys_as_fast_as_they_come(page, team, job):
    first, second, third = ranked(team, job)
    page.goto(f"/jobs/{job['id']}/table")
    page.keyboard.type("kda")
    expect(page.locator("#counts")).to_contain_text("3 of 3 decided")
    assert team.decisions(job) == {
        first["row"]: ("keep", None),
        second["row"]: ("drop", None),
        third["row"]: ("relabel", third["suggested"]),
    }
    page.keyboard.type("uu")
    expect(page.locator(f"#row-{second['row']}:not(.settled)")).to_be_focused()
    page.keyboard.type("lcookery\n")
    expect(page.locator(".current .unsaved")).to_contain_text("There is no class 'cookery'")
    page.keyboard.type("dakota\n")
    expect(page.locator(".current .unsaved")).to_contain_text("There is no class 'dakota'")
    page.keyboard.type(CLASSES["weather"] + "\n")
    expect(page.locator("#counts")).to_contain_text("2 of 3 decided")
    expect(page.locator(".bulk")).to_contain_text("For the 1 undecided row:")
    assert team.decisions(job) == {
        first["row"]: ("keep", None),
        second["row"]: ("relabel", CLASSES["weather"]),
    }


def test_the_table_stays_on_a_row_that_is_not_saved(page, team, job):
    first, second, _ = (finding["row"] for finding in ranked(team, job))
    page.goto(f"/jobs/{job['id']}/table")
    page.context.set_offline(True)
    page.keyboard.press("a")
    expect(page.locator(f"#row-{first}.current:not([aria-busy=true])")).to_contain_text("Not saved")
    page.context.set_offline(False)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("k")
    expect(page.locator("#counts")).to_contain_text("1 of 3 decided")
    expect(page.locator(f"#row-{first}")).to_contain_text("Not saved")
    assert team.decisions(job) == {second: ("keep", None)}


def test_undo_takes_back_a_clear_and_outlasts_filters_and_pages(page, team, job):
    first, second, third = (finding["row"] for finding in ranked(team, job))
    page.goto(f"/jobs/{job['id']}/table")
    page.keyboard.type("kd")
    expect(page.locator("#counts")).to_contain_text("2 of 3 decided")
    page.locator(f"#row-{first}").get_by_role("button", name="Clear").click()
    expect(page.locator("#counts")).to_contain_text("1 of 3 decided")
    page.keyboard.press("u")
    expect(page.locator("#counts")).to_contain_text("2 of 3 decided")
    assert team.decisions(job) == {first: ("keep", None), second: ("drop", None)}

    page.get_by_role("link", name="One at a time").click()
    expect(page.locator("#undo")).to_be_enabled()
    expect(page.locator("article")).to_have_attribute("data-row", str(third))
    page.get_by_label("Which rows").select_option("all")
    expect(page.locator("#counts")).to_contain_text("2 of 120 decided")
    press(page, "u", then=second)
    expect(page.locator("#counts")).to_contain_text("1 of 120 decided")
    assert team.decisions(job) == {first: ("keep", None)}


def test_two_reviewers_get_different_rows_and_hear_of_a_clash(page, team, job):
    first, second, third = (finding["row"] for finding in ranked(team, job))
    review = f"/jobs/{job['id']}/review"
    page.goto(review)
    assert f'data-row="{second}"' in team.http.get(review).text
    decision = f"/datasets/{job['spec']['dataset_id']}/decisions/{first}"
    team.api("PUT", decision, json={"action": "drop", "by": "Ana"})
    page.keyboard.press("k")
    expect(page.locator(".unsaved")).to_contain_text(
        f"Ana (editor) has already dropped row {first}"
    )
    assert team.decisions(job) == {first: ("drop", None)}
    press(page, "k", then=third)
    expect(page.locator("#said")).to_contain_text("in place of the decision by")


def test_a_typed_score_is_checked(page, team):
    mapping = {"text": ["a", "b"], "label": "label", "task": "score", "predictions": "guess"}
    job = team.clean(as_jsonl(scored_pairs()), "scores.jsonl", mapping=mapping)
    first, second, third = (finding["row"] for finding in ranked(team, job))
    page.goto(f"/jobs/{job['id']}/review")
    page.keyboard.type("l45\n")
    expect(page.locator(".unsaved")).to_contain_text("runs from 1 to 5")
    expect(page.locator("body")).not_to_contain_text("beyond_scale")
    page.keyboard.type("4,5")
    press(page, "Enter", then=second)
    page.keyboard.type("l6\n")
    page.get_by_role("button", name="Save it anyway").click()
    expect(page.locator("article")).to_have_attribute("data-row", str(third))
    assert team.decisions(job) == {first: ("relabel", 4.5), second: ("relabel", 6)}


def test_the_review_goes_on_past_the_last_flag_and_says_when_to_stop(page, team, job):
    listed = team.api("GET", f"/jobs/{job['id']}/findings")["data"]
    page.goto(f"/jobs/{job['id']}/review?level=likely_wrong")
    expect(page.locator("article .badge").first).to_have_text("likely wrong")
    press(page, "a", then=listed[1]["row"])
    press(page, "a", then=listed[2]["row"])
    page.keyboard.press("a")
    expect(page.locator(".empty .advice")).to_contain_text("Go on: 3 of the last 3 checks")
    page.get_by_role("link", name="Go on with the next rows").click()
    expect(page.locator("article")).to_have_attribute("data-row", str(listed[3]["row"]))
    decisions = f"/datasets/{job['spec']['dataset_id']}/decisions"
    for finding in listed[4:31]:
        team.api("PUT", f"{decisions}/{finding['row']}", json={"action": "keep"})
    page.wait_for_load_state()
    press(page, "k", then=listed[31]["row"])
    expect(page.locator(".advice.stop")).to_contain_text("You can stop: 2 of the last 30 checks")


def test_a_pattern_is_named_and_a_weak_model_is_not_vouched_for(page, team, job):
    def set_summary(summary):
        with team.backend.db.write() as connection:
            connection.execute(update(jobs).filter_by(id=job["id"]).values(summary=summary))

    pattern = {"number": 9, "kind": "rater", "description": "Rows by <i>hasty</i>", "rows": 3}
    set_summary(job["summary"] | {"skill": "weak", "patterns": [pattern]})
    try:
        page.goto(f"/jobs/{job['id']}/review?pattern=9")
        expect(page.locator("#pattern")).to_contain_text(pattern["description"])
        expect(page.get_by_role("link", name="Table")).to_have_attribute(
            "href", f"/jobs/{job['id']}/table?pattern=9&show=flagged"
        )
        level = ranked(team, job)[0]["level"]
        page.goto(f"/jobs/{job['id']}/table?level={level}")
        assert f"level={level}" in page.locator(".bulk").get_attribute("data-bulk")
        assert "safe" not in page.locator("main").inner_text().lower()
        asked = []
        page.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
        page.get_by_role("button", name="Accept all").click()
        assert "its suggestions may add errors" in asked[0]
        assert team.decisions(job) == {}
    finally:
        set_summary(job["summary"])


def test_carrying_over_is_previewed_and_the_record_fits_a_phone(page, team, job):
    old, rows = job["spec"]["dataset_id"], awkward_rows()
    for row in (0, 2):
        team.api("PUT", f"/datasets/{old}/decisions/{row}", json={"action": "keep", "by": "Ana"})
    renamed = [row | {"label": row["label"].replace(CLASSES["weather"], "sky")} for row in rows]
    new = team.upload(as_jsonl(renamed), "awkward.jsonl")["id"]
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"/datasets/{new}/carry-over")
    page.get_by_label("Earlier upload").select_option(old)
    expect(page.locator("#plan")).to_contain_text("1 left behind. This file has no class")
    page.get_by_label("is now called").select_option("sky")
    page.get_by_role("button", name="Carry 2 decisions over").click()
    expect(page.locator("tbody tr").last).to_contain_text(rows[0]["text"])
    expect(page.locator("tbody tr").last).to_contain_text("Ana (editor)")
    expect(page.get_by_role("button", name="Undo all 2").first).to_be_in_viewport(ratio=1)
    team.api("DELETE", f"/datasets/{new}")


def test_bulk_takes_the_undecided_rows_that_a_search_finds(page, team, job):
    rows = awkward_rows()
    first, *rest = (number for number, row in enumerate(rows) if "goalkeeper" in row["text"])
    team.api(
        "PUT", f"/datasets/{job['spec']['dataset_id']}/decisions/{first}", json={"action": "keep"}
    )
    page.goto(f"/jobs/{job['id']}/table")
    page.keyboard.type("/GOALKEEPER\n")
    page.get_by_role("link", name="Look in all rows").click()
    expect(page.locator(".findings > li")).to_have_count(1 + len(rest))

    page.wait_for_load_state()
    expect(page.locator(".bulk")).to_contain_text(f"For the {len(rest)} undecided rows")
    page.get_by_role("button", name="Keep all").click()  # It asks first, and Playwright says no.
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Drop all").click()
    expect(page.locator(".settled")).to_have_count(1 + len(rest))
    assert team.decisions(job) == {first: ("keep", None)} | dict.fromkeys(rest, ("drop", None))
    page.keyboard.press("u")
    expect(page.locator(".settled")).to_have_count(1)


def test_the_table_grows_as_it_is_scrolled(page, job):
    page.goto(f"/jobs/{job['id']}/table?show=all")
    for count in (50, 100):
        expect(page.locator("li[data-row]")).to_have_count(count)
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(page.locator("li[data-row]")).to_have_count(120)
    assert len(set(page.locator("li[data-row]").evaluate_all("all => all.map(e => e.id)"))) == 120


def test_an_audit_that_refutes_the_flags_says_so_beside_them(new_team):
    rows = awkward_rows()
    for row, other in zip(rows[::3], rows[1::3], strict=True):
        row["label"] = other["label"]
    job = new_team.clean(as_jsonl(rows), "refuted.jsonl", mapping=PREDICTED)
    url, dataset = f"/jobs/{job['id']}", f"/datasets/{job['spec']['dataset_id']}"
    drawn = new_team.api("POST", f"{url}/audit", json={"size": 40})["rows"]
    assert 'id="refuted"' not in new_team.http.get(url).text
    for row in drawn:
        new_team.api("PUT", f"{dataset}/decisions/{row['row']}", json={"action": "keep"})
    for view in ("", "/audit", "/report"):
        assert 'id="refuted"' in new_team.http.get(url + view).text


def test_the_audit_hides_the_suggestion_until_it_has_an_answer(page, team, job):
    audit = team.api("POST", f"/jobs/{job['id']}/audit", json={"size": 120})
    url = f"/jobs/{job['id']}/audit"
    assert "Go on with the audit" in team.http.get(f"/jobs/{job['id']}").text

    # Rows 7 and 2 have the same label, and only row 7 is flagged. Nothing else may differ.
    def without_the_row(row):
        text, html = awkward_rows()[row]["text"], team.http.get(f"{url}?row={row}").text
        for own in (text, f"Row {row}<", f'data-row="{row}"', f"?row={row}", f"?after={row}"):
            assert own in html
            html = html.replace(own, "")
        return html

    assert without_the_row(7) == without_the_row(2)

    page.goto(f"{url}?row=7")
    page.keyboard.press("a")
    page.keyboard.press("k")
    expect(page.locator("#revealed")).to_contain_text(f"and suggested {CLASSES['football']}")
    assert team.decisions(job) == {7: ("keep", None)}
    press(page, "u", then=7)
    expect(page.locator("#revealed")).to_have_count(0)
    page.keyboard.press("ArrowRight")
    expect(page.locator("article[data-row='7']")).to_have_count(0)
    expect(page.locator("#revealed")).to_have_count(0)

    page.goto(f"{url}?row={audit['rows'][-2]['row']}")
    press(page, "ArrowLeft", then=audit["rows"][-3]["row"])
    page.goto(f"{url}?row={audit['rows'][-1]['row']}")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".headline")).to_have_text("There is no estimate yet.")
    expect(page.get_by_role("link", name="Answer the other 120 rows")).to_be_visible()
