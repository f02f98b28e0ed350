"""The speed benchmark's hold on a service. Its timings are not judged here."""

import pytest

from benchmarks.speed import answering
from benchmarks.speed.bench import Bench, Figure
from benchmarks.speed.service import started
from labelsieve.schemas.common import Paging
from labelsieve.schemas.tables import Reading
from labelsieve.services.datasets import datasets
from tests.support import samples
from tests.support.needs import shared


def test_a_figure_shows_its_ratio():
    assert str(Figure("a / b", 12_345.6, 2.5, "s")) == "a / b: 12,346 / 2.5 s = 4,938"


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_it_asks_for_every_page_and_leaves_the_database_empty(
    scope, database_url, runtime, monkeypatch
):
    monkeypatch.setenv("LABELSIEVE_DATABASE_URL", database_url)
    monkeypatch.setattr(answering, "_ROWS", 5000)
    monkeypatch.setattr(answering, "_TRIES", 1)
    figures = list(answering.pages(Bench(shared("data"), runtime)))
    assert len(figures) == len(answering._FILTERS)
    assert datasets.page(scope, Paging()).data == []


def test_it_refuses_a_database_that_is_in_use(scope, database_url, tmp_path):
    (tmp_path / "own.csv").write_bytes(samples.as_csv(samples.topics()))
    datasets.create(scope, tmp_path / "own.csv", "own.csv", Reading())
    environment = {"LABELSIEVE_DATABASE_URL": database_url}
    with pytest.raises(SystemExit, match="holds no datasets"), started(environment):
        pass
