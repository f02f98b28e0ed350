"""The manual's commands run, and it leaves out no setting, command or route."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from labelsieve.cli import app
from labelsieve.settings import Settings
from tests.support import samples
from tests.support.deployment import environment
from tests.support.needs import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(DOCS.glob("*.md"))]
PAGES.append(ROOT / "benchmarks/papers/README.md")


def blocks(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    return tmp_path


def run(program, script, folder, env):
    done = subprocess.run([*program, script], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_readme_runs(checkout, model_dir):
    # `test` is this very run, `serve` never ends, and the launcher has tests of its own.
    lines = blocks(ROOT / "README.md", "sh").splitlines()
    commands = [line for line in lines if not re.match(r"python3 run.py (test|serve)", line)]
    script = "\n".join(commands).replace("python3 run.py", f"{sys.executable} -m labelsieve")
    printed = run(["bash", "-ec"], script, checkout, environment(checkout, model_dir))
    assert "The most suspect rows" in printed
    rows = samples.read_csv((checkout / "cleaned.csv").read_bytes())
    assert rows == samples.read_csv(
        Path(re.search("cleaned file is (.+)", printed)[1]).read_bytes()
    )
    answers = samples.read_csv((ROOT / "examples/support_tickets.answers.csv").read_bytes())
    planted, repaired = (
        {row["id"] for row in answers},
        {r["id"] for r in rows if r["sieve_source"] == "model"},
    )
    assert len(repaired & planted) > 0.7 * max(len(planted), len(repaired))


def test_the_walkthrough_runs(checkout, embedded):
    script = blocks(DOCS / "walkthrough.md", "sh")
    run(["bash", "-eo", "pipefail", "-c"], script, checkout, os.environ | {"URL": embedded.url})
    row = samples.read_csv((checkout / "cleaned.csv").read_bytes())[4]
    assert (row["label"], row["sieve_given"], row["sieve_source"]) == (
        "billing",
        "bug_report",
        "person",
    )


def test_the_python_page_runs(checkout, embedded, model_dir):
    script = blocks(DOCS / "python.md", "python").replace("http://127.0.0.1:8000", embedded.url)
    printed = run([sys.executable, "-c"], script, checkout, environment(checkout, model_dir))
    assert "4 bug_report -> billing" in printed
    assert "accuracy on" in printed
    assert (checkout / "cleaned.parquet").exists()
    assert (checkout / "report.html").exists()


def test_the_notebook_runs(checkout, model_dir):
    notebook = nbformat.read(checkout / "examples/walkthrough.ipynb", as_version=4)
    place = {"metadata": {"path": checkout / "examples"}}
    NotebookClient(notebook, resources=place).execute(env=environment(checkout, model_dir))
    shown = json.dumps([cell.get("outputs") for cell in notebook.cells])
    before, after = map(int, re.search(r"(\d+) before, (\d+) after", shown).groups())
    assert after < before / 4
    assert "checked against 340 earlier rows" in shown
    assert not list(checkout.glob("data/files/datasets/*"))


def test_every_setting_is_documented():
    documented = set(
        re.findall(r"^\| `LABELSIEVE_(\w+)`", (DOCS / "settings.md").read_text(), re.M)
    )
    assert documented == {name.upper() for name in Settings.model_fields}


def test_every_command_is_documented():
    names = {each.name or each.callback.__name__ for each in app.registered_commands}
    names |= {group.name for group in app.registered_groups}
    assert set(re.findall(r"`labelsieve ([a-z]+)", (DOCS / "cli.md").read_text())) == names


def test_every_route_is_documented():
    text = (DOCS / "api.md").read_text()
    paths = json.loads((DOCS / "openapi.json").read_text())["paths"]
    assert [path for path in paths if re.sub(r"\{\w+_id\}", "{id}", path) + "`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
