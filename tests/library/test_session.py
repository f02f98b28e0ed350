"""What every session must do, on this machine and over HTTP alike."""

import subprocess
import sys

import numpy as np
import pytest

from labelsieve import Client
from labelsieve.errors import ConflictError, InputError, NotFoundError
from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Reading
from labelsieve.session import workflows
from labelsieve.session.local import LocalSession
from tests.support import samples
from tests.support.samples import WRONG_ROWS

TOPICS = samples.topics(160)


@pytest.fixture(params=["local", "http"])
def session(request, monkeypatch, tmp_path, model_dir):
    monkeypatch.setenv("LABELSIEVE_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("LABELSIEVE_MODEL_DIR", str(model_dir))
    local = request.param == "local"
    with LocalSession() if local else Client(request.getfixturevalue("embedded").url) as opened:
        yield opened


def quiet(progress):
    pass


def test_the_whole_loop(session, tmp_path):
    (file := tmp_path / "topics.csv").write_bytes(samples.as_csv(TOPICS[:120]))
    (test := tmp_path / "test.csv").write_bytes(samples.as_csv(TOPICS[120:]))
    job = workflows.clean(session, file, Reading(), JobSpec(dataset_id=""), {}, quiet).checked()
    dataset_id = job.spec.dataset_id
    assert sorted(f.row for f in session.findings(job.id, flagged=True)) == list(WRONG_ROWS)

    with pytest.raises(ConflictError, match="nothing to learn from"):
        workflows.refine(session, job.id, quiet)
    for decision, kind, words in [
        ((7, "relabel", "fotball"), InputError, "nearest are: 'football'"),
        ((7, "kep"), InputError, "`action`: Input should be 'keep', 'relabel' or 'drop'"),
        ((120, "keep"), NotFoundError, "Rows run from 0 to 119"),
        ((7.5, "keep"), InputError, "position"),
        ((np.True_, "keep"), InputError, "position"),
    ]:
        with pytest.raises(kind, match=words):
            session.decide(dataset_id, *decision)
    assert list(session.decisions(dataset_id)) == []

    for row in workflows.audit(session, job.id, 20).rows:
        gold = np.str_(TOPICS[row.row]["gold"])
        answer = ("keep",) if gold == row.given else ("relabel", gold)
        session.decide(dataset_id, np.int64(row.row), *answer)
    audit = workflows.audit(session, job.id, None)
    assert (audit.size, audit.answered, audit.estimate.basis) == (20, 20, "audit")

    def interrupt(progress):
        if progress.stage != "reading":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        workflows.verdict(session, job.id, test, interrupt, seeds=20)
    stopped = session.watch(session.verdict(job.id).id, quiet)
    assert stopped.state == "cancelled"
    with pytest.raises(NotFoundError):
        session.dataset(session.verdict(job.id).request.test_dataset_id)

    refined = workflows.refine(session, job.id, quiet).checked()
    judged = workflows.verdict(session, refined.id, test, quiet, seeds=2).checked()
    verdict = session.verdict(refined.id)
    assert (verdict.id, verdict.test_rows) == (judged.id, 40)
    assert list(session.jobs(dataset_id=dataset_id)) == [
        session.job(each.id) for each in (judged, refined, stopped, job)
    ]

    cleaned = session.export(refined.id, tmp_path)
    labels = [row["label"] for row in samples.read_csv(cleaned.read_bytes())]
    assert (cleaned.name, labels) == ("topics.cleaned.csv", [r["gold"] for r in TOPICS[:120]])
    with pytest.raises(InputError, match="never overwritten"):
        session.export(refined.id, tmp_path, inputs=[cleaned])
    assert "topics.csv" in session.report(refined.id, tmp_path / "report.html").read_text()
    with pytest.raises(ConflictError, match="has no findings"):
        session.report(judged.id, tmp_path / "report.html")

    session.delete_dataset(verdict.request.test_dataset_id)
    session.delete_dataset(dataset_id)
    for job_id in (job.id, "job?x#y"):
        with pytest.raises(NotFoundError) as raised:
            session.job(job_id)
        assert raised.value.message == f"There is no job {job_id!r}."


def test_the_client_imports_none_of_the_server():
    script = "import sys; from labelsieve import Client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "labelsieve.client" in loaded
    assert {"labelsieve.services", "sqlalchemy", "fastapi", "pyarrow"} & set(loaded) == set()
