import json
import shutil
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree

import pytest

from benchmarks.papers.__main__ import main
from benchmarks.papers.experiments import EXPERIMENTS
from benchmarks.papers.profiles import PROFILES
from benchmarks.papers.report import render
from benchmarks.papers.setups import prepare
from tests.support.needs import shared
from tests.support.tiny_models import tiny_translator


def first_and_last(rows_of, profile):
    first, *_, last = (row for row in rows_of(profile) if profile.runs_by_tier[row.tier])
    return first, last


@pytest.fixture
def benchmark(encoder, tmp_path, monkeypatch, capsys):
    """Runs the command on two tiny rows of each table, and returns its results and its output."""
    sizes = ["case_study_rows", "rows", "added_rows", "rating_rows", "mined_rows", "test_rows"]
    sizes.append("sweep_rows")
    epochs = ["case_study_epochs", "curve_epochs", "epochs", "quality_epochs", "sweep_epochs"]
    bert = tmp_path / "bert"
    tiny = replace(
        PROFILES["cpu"],
        english=encoder,
        multilingual=encoder,
        translator=str(tiny_translator(tmp_path / "translator")),
        runs_by_tier=(1, 1, 1, 0),
        validation_rows=6,
        **dict.fromkeys(sizes, 12) | dict.fromkeys(epochs, 1),
    )
    monkeypatch.setattr("benchmarks.papers.experiments.BERT", str(shutil.copytree(encoder, bert)))
    monkeypatch.setitem(PROFILES, "cpu", tiny)
    for name, (title, rows_of) in EXPERIMENTS.items():
        monkeypatch.setitem(EXPERIMENTS, name, (title, partial(first_and_last, rows_of)))
    monkeypatch.setenv("LABELSIEVE_DATA_DIR", str(tmp_path))
    results = tmp_path / "results.jsonl"

    def benchmark(*arguments):
        main(["--data", str(shared("data")), "--results", str(results), *arguments])
        lines = results.read_text().splitlines()
        return [json.loads(line) for line in lines], capsys.readouterr().out

    return benchmark


def test_every_experiment_runs_once_and_is_shown(benchmark, tmp_path):
    first, tables = benchmark("--only", "table-7")
    assert [result["row"] for result in first] == ["BASE", "FT + DIS"]
    assert "Not run: `table-3-40`" in tables

    page = tmp_path / "page.md"
    page.write_text("Prose.\n")
    results, tables = benchmark("--docs", str(page), "--figures", str(tmp_path))
    for figure in ("memorisation.svg", "mined-pairs.svg"):
        assert ElementTree.parse(tmp_path / figure).findall(".//{*}polyline")
    assert results[:2] == first
    assert len({result["key"] for result in results}) == len(results)
    assert {result["experiment"] for result in results} == set(EXPERIMENTS)
    assert "Not run" not in tables
    assert "have not been run" not in tables

    assert benchmark("--docs", str(page)) == (results, tables)
    assert page.read_text().startswith("Prose.\n")
    assert page.read_text().count(tables) == 1


@pytest.mark.parametrize("profile", PROFILES.values())
def test_no_two_rows_of_a_table_are_the_same_run(profile):
    for _, rows_of in EXPERIMENTS.values():
        keys = [row.setup.key for row in rows_of(profile) if profile.runs_by_tier[row.tier]]
        assert len(set(keys)) == len(keys)


@pytest.mark.parametrize("profile", PROFILES.values())
@pytest.mark.parametrize("name", ["table-3-40", "mined-pairs"])
def test_the_noisiest_samples_are_as_noisy_as_they_say(profile, name):
    for row in EXPERIMENTS[name][1](profile):
        if row.setup.noise == 0.4 and row.setup.options.name == "baseline":
            noisy = prepare(row.setup, profile, shared("data"), seed=0).noisy
            assert (len(noisy), noisy.mean()) == (row.setup.rows, pytest.approx(0.4, abs=0.001))


def test_a_table_gives_the_mean_and_spread_beside_the_published_figure():
    key = next(EXPERIMENTS["table-3-40"][1](PROFILES["cpu"])).setup.key
    runs = [{"key": key, "test": {"pearson": r}, "epochs": [{}]} for r in (0.6, 0.7, 0.8)]
    assert "| BASE | 3 | 0.797 ± 0.019 | 0.700 ± 0.100 |" in render(PROFILES["cpu"], runs)
