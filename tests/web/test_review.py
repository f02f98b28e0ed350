"""Deciding on rows by keyboard: one at a time, in the table and in the audit."""

from playwright.sync_api import expect

from tests.web.tables import CLASSES, awkward_rows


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
    expect(page.locator("#trouble")).to_contain_text("There is no class 'cookery'")
    page.locator(f"#row-{second['row']} input").fill(CLASSES["cooking"])
    page.keyboard.press("Enter")
    expect(page.locator("#counts")).to_contain_text("2 of 3 decided")
    assert team.decisions(job)[second["row"]] == ("relabel", CLASSES["cooking"])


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


def test_the_audit_hides_the_suggestion_until_it_has_an_answer(page, team, job):
    audit = team.api("POST", f"/jobs/{job['id']}/audit", json={"size": 120})
    url = f"/jobs/{job['id']}/audit"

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

    page.goto(f"{url}?row={audit['rows'][-1]['row']}")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".headline")).to_have_text("There is no estimate yet.")
    expect(page.get_by_role("link", name="Answer the other 120 rows")).to_be_visible()
