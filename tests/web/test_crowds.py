"""Crowds and multi-label rows, from the form to the review."""

import pytest
from playwright.sync_api import expect

from tests.support import samples
from tests.web.looks import check_looks
from tests.web.tables import RATERS, as_jsonl, rated_items, tagged_rows


@pytest.fixture
def page(sign_in, new_team):
    return sign_in(new_team.key)


def started(page, team):
    page.get_by_role("button", name="Find wrong labels").click()
    page.wait_for_url("/jobs/*")
    return team.api("GET", page.url.removeprefix(str(team.http.base_url)))


def test_a_guessed_crowd_and_split_are_shown_and_can_be_overridden(page, new_team):
    rows = [
        {"text": row["text"], "split": "test" if number % 5 else "train", "b": "x", "c": "y"}
        | {f"rater_{at}": row[name] for at, name in enumerate(RATERS)}
        for number, row in enumerate(rated_items())
    ]
    page.goto(f"/datasets/{new_team.upload(samples.as_csv(rows), 'wide.csv')['id']}")
    votes = page.get_by_role("group", name="Votes")
    expect(votes.locator(":checked")).to_have_count(4)
    expect(page.locator("[name='mapping.split']")).to_have_value("split")

    for at in range(4):
        votes.get_by_label(f"rater_{at}").uncheck()
    page.locator("[name='mapping.split']").select_option(label="None")
    page.get_by_role("button", name="Find wrong labels").click()
    expect(page.locator("[name='mapping.label']")).to_be_focused()
    page.locator("[name='mapping.label']").select_option("rater_0")
    expect(page.get_by_label("Third text")).to_be_hidden()
    page.get_by_label("Second text").select_option("b")
    page.get_by_label("Third text").select_option("c")
    mapping = started(page, new_team)["spec"]["mapping"]
    chosen = {"text": ["text", "b", "c"], "label": "rater_0", "split": "off", "votes": None}
    assert {role: mapping.get(role) for role in chosen} == chosen


def test_a_crowd_shows_its_raters_and_each_items_votes(page, new_team):
    page.goto(f"/datasets/{new_team.upload(as_jsonl(rated_items()), 'crowd.jsonl')['id']}")
    page.locator("summary", has_text="Raters and crowds").evaluate("e => e.parentNode.open = true")
    for name in RATERS:
        page.get_by_role("group", name="Votes").get_by_label(name, exact=True).check()
    job = started(page, new_team)
    expect(page.locator("#crowd")).to_contain_text("360 ratings of 90 items, by 4 raters")
    expect(page.locator("#crowd")).to_contain_text("Krippendorff's alpha is 0.")
    expect(page.get_by_label("Flagged rows")).to_have_value("consensus")
    page.get_by_role("link", name="See the raters").click()
    expect(page.locator(".raters > li").first).to_contain_text(f"{RATERS[3]} seems random")

    url = f"/jobs/{job['id']}"
    page.goto(f"{url}/review?row=10")
    expect(page.locator(".votes li")).to_have_count(3)
    expect(page.locator(".votes li", has_text="ann").locator(".suggested")).to_have_text("football")
    rows = new_team.api("POST", f"{url}/audit", json={"size": 20})["rows"]
    for number, row in enumerate(reversed(rows)):
        kept = f"/datasets/{job['spec']['dataset_id']}/decisions/{row['row']}"
        new_team.api(
            "PUT", kept, json={"action": "keep", "column": job["spec"]["mapping"]["label"]}
        )
        if not number:  # As if in the review. Only someone who then skips a row is warned.
            shown = [new_team.http.get(f"{url}/audit{q}") for q in ("", f"?after={rows[0]['row']}")]
            assert ["not count yet" in each.text for each in shown] == [False, True]
    assert "of the majority labels are wrong" in new_team.http.get(f"{url}/audit").text
    check_looks(page, url, f"{url}/raters", f"{url}/review?row=10", f"{url}/table?show=unsure")


def test_multi_label_rows_are_decided_by_keyboard(page, new_team):
    mapping = {"text": "text", "label": "label", "verified": "checked"}
    job = new_team.clean(as_jsonl(tagged_rows()), "tagged.jsonl", mapping=mapping)
    url, names = f"/jobs/{job['id']}", job["summary"]["class_names"]

    def decided(address, keys, row):
        page.goto(url + address)
        page.keyboard.type(keys)
        expect(page.locator("#said")).to_contain_text(f"row {row}")
        action, label = new_team.decisions(job)[row]
        return action, label and set(label)

    page.goto(url)
    page.locator("[href*='missing=weather']").click()
    expect(page.locator("#row-7 .suggested")).to_contain_text("weather")
    page.get_by_role("button", name="Accept all").click()
    expect(page.locator("#row-7")).to_contain_text("Relabelled as")
    assert set(new_team.decisions(job)[7][1]) == {"football", "weather"}

    page.goto(f"{url}/review?row=31")
    expect(page.locator(".labelled .extra")).to_contain_text("cooking")
    assert decided("/review?row=31", "a", 31) == ("relabel", {"football", "weather"})
    cooking, weather = (str(names.index(name) + 1) for name in ("cooking", "weather"))
    assert decided("/review?row=0", f"{weather}\n", 0) == ("relabel", {"cooking", "weather"})
    # Coming back, the boxes are as the row was decided, so one more class is added to those.
    football, all_three = str(names.index("football") + 1), {"cooking", "football", "weather"}
    assert decided("/review?row=0", f"{football}\n", 0) == ("relabel", all_three)
    page.goto(f"{url}/review?row=0")
    page.keyboard.type(football)
    expect(page.locator("article .primary")).to_contain_text("Save these classes")
    assert decided("/review?row=0", f"{football}{weather}\n", 0) == ("keep", None)
    assert decided("/review?row=6", f"{cooking}\n", 6) == ("relabel", [])
    assert decided("/review?row=12", "\n", 12) == ("keep", None)
    assert decided("/review?row=18", "lnone\nfoo\n\n", 18) == ("relabel", {"cooking", "football"})

    rows = new_team.api("POST", f"{url}/audit", json={"size": 20})["rows"]
    first = next(row for row in rows if not row["decision"])
    flipped = set(first["given"]) ^ {"weather"}
    assert decided("/audit", f"{weather}\n", first["row"]) == ("relabel", flipped or [])
    check_looks(page, url, f"{url}/review?row=7", f"{url}/table", f"{url}/audit")
