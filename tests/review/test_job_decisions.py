"""A refinement and a verdict keep to the decisions that stood when they started."""

from itertools import count
from types import SimpleNamespace

import pytest

from labelsieve.schemas.decisions import DecisionRequest, RowDecision
from labelsieve.schemas.tables import Reading
from labelsieve.services.datasets import datasets
from labelsieve.services.platform.backend import Backend, Scope
from labelsieve.services.review import decisions, job_decisions
from labelsieve.services.review.decision_log import DecisionWriter
from labelsieve.settings import Settings
from tests.support import samples


@pytest.fixture
def scope(tmp_path):
    unset = dict.fromkeys(("database_url", "broker_url", "storage_url"))
    backend = Backend.open(Settings(data_dir=tmp_path / "data", **unset))
    yield Scope(backend)
    backend.db.close()


def test_what_changes_after_the_start_is_told_apart(scope, tmp_path, monkeypatch):
    clock = count(1)
    monkeypatch.setattr(DecisionWriter, "_now", lambda _: next(clock))
    (file := tmp_path / "topics.csv").write_bytes(samples.as_csv(samples.topics()))
    dataset_id = datasets.create(scope, file, file.name, Reading()).id

    def decide(row, action):
        return decisions.decide(scope, dataset_id, row, DecisionRequest(action=action)).change_id

    def ask(question, kind):
        spec = {"mapping": {"label": "label"}}
        job = SimpleNamespace(
            kind=kind,
            state="succeeded",
            dataset_id=dataset_id,
            spec=spec,
            started_at=started,
            request=None,
        )
        with scope.db.read() as connection:
            return question(connection, job)

    def warned():
        kinds = ("clean", "refine", "verdict")
        return [kind for kind in kinds if ask(job_decisions.changed_warning, kind)]

    decide(1, "keep")
    decide(2, "drop")
    early_clear = decisions.withdraw(scope, dataset_id, 2, None)
    started = next(clock)
    assert warned() == []

    decisions.undo(scope, dataset_id, early_clear)
    assert warned() == ["verdict"]
    clear = decisions.withdraw(scope, dataset_id, 1, None)
    assert warned() == ["refine", "verdict"]
    assert ask(job_decisions.withdrawn_rows, "refine") == {1}
    assert ask(job_decisions.given_to, "refine") == [RowDecision(1, "keep")]

    decisions.undo(scope, dataset_id, clear)
    decisions.withdraw(scope, dataset_id, 2, None)
    assert warned() == []
    decide(1, "drop")
    assert warned() == ["refine", "verdict"]
    assert not ask(job_decisions.withdrawn_rows, "refine")
