"""From an empty workspace to the downloads, as someone with only a browser goes."""

import re

from playwright.sync_api import expect
from python_calamine import CalamineWorkbook

from tests.support import samples

_DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def click(page, name, role="button"):
    page.get_by_role(role, name=name).click()


def download(page, control, folder):
    with page.expect_download() as started:
        control.click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def test_from_upload_to_download(visitor, new_team, tmp_path):
    page = visitor
    page.goto("/")
    page.get_by_label("Your key").fill(new_team.key)
    click(page, "Sign in")
    expect(page.locator("h1")).to_have_text("Find the wrong labels in your data")
    upload_to_download(page, tmp_path)


def test_the_same_in_production(visit, production, tmp_path):
    page = visit(production.url)
    page.goto("/")
    upload_to_download(page, tmp_path)


def upload_to_download(page, tmp_path):
    rows = samples.topics()
    page.wait_for_load_state()
    page.evaluate(_DROP, ["topics.csv", samples.as_csv(rows).decode()])
    expect(page.locator("#preview")).to_contain_text(rows[0]["text"])
    click(page, "Find wrong labels")
    expect(page.locator(".headline")).to_have_text("3 of 120 labels are likely wrong.")

    click(page, "Review the flagged rows", "link")
    expect(page.locator(".similar li")).to_have_count(5)
    page.wait_for_load_state()
    decided = {}
    for number, key in enumerate("akd"):
        expect(page.locator("#counts")).to_contain_text(f"{number} of 3 decided")
        decided[key] = int(page.locator("article").get_attribute("data-row"))
        page.keyboard.press(key)
    click(page, "See what to do next", "link")

    click(page, "Audit a sample", "link")
    page.get_by_label("Rows to check").fill("30")
    click(page, "Start the audit")
    expect(page.locator("#counts")).to_contain_text("of 30 answered")
    page.wait_for_load_state()
    while page.locator("article").count():
        asked = page.locator("article").get_attribute("data-row")
        page.keyboard.press("k")
        expect(page.locator(f"article[data-row='{asked}']")).to_have_count(0)
    expect(page.locator(".headline")).to_contain_text("of the labels are wrong")
    expect(page.locator(".figures")).to_contain_text("95% interval")
    click(page, "See what to do next", "link")
    expect(page.locator(".opening")).to_contain_text("The audit puts the share")

    expect(page.locator(".next .primary")).to_have_text("Refine with my decisions")
    click(page, "Refine with my decisions")
    click(page, "See whether cleaning helps", "link")
    expect(page.locator("h1")).to_contain_text("refine")
    click(page, "Get the verdict")
    expect(page.locator(".headline")).to_have_text(re.compile(r"Cleaning (helped|hurt|made no)"))
    expect(page.locator(".arms")).to_contain_text("The labels as given")

    click(page, "Review", "link")
    expect(page.get_by_label("Which rows")).to_have_value("unrepaired")
    expect(page.locator("article")).to_be_visible()

    click(page, "Results", "link")
    page.get_by_label("Format").select_option("xlsx")
    workbook = download(page, page.get_by_role("button", name="Download the cleaned"), tmp_path)
    assert workbook.name == "topics.cleaned.xlsx"
    header, *cells = CalamineWorkbook.from_path(workbook).get_sheet_by_index(0).to_python()
    labels = {line[header.index("text")]: line[header.index("label")] for line in cells}
    accepted, kept, dropped = (rows[decided[key]] for key in "akd")
    assert sorted(decided.values()) == list(samples.WRONG_ROWS)
    assert labels[accepted["text"]] == accepted["gold"]
    assert labels[kept["text"]] == kept["label"]
    assert dropped["text"] not in labels

    report = download(page, page.get_by_role("link", name="A report to send"), tmp_path)
    page.goto(report.as_uri())
    expect(page.locator(".figures")).to_contain_text("95% interval")
    expect(page.locator(".arms")).to_be_visible()
