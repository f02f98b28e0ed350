"""Data directories that earlier versions wrote must open, whole, in this one.

Each archive in `stored/` holds a data directory, and the answers that its own version gave. Never
change one. When the stored format changes, add another: python -m tests.service.test_stored
"""

import json
import shutil
import tarfile
import tempfile
from pathlib import Path

import pytest

from labelsieve.migrations import REVISIONS
from tests.support import samples
from tests.support.deployment import MODEL_DIR, Deployment

STORED = Path(__file__).with_name("stored")
ROWS = samples.topics(45)


def holds(now, then):
    """Later versions may add fields."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_the_current_format_has_an_archive():
    assert (STORED / f"{REVISIONS[-1]}.tar.gz").exists()


@pytest.mark.parametrize("archive", sorted(STORED.glob("*.tar.gz")), ids=lambda path: path.name)
def test_a_stored_directory_opens_whole(archive, tmp_path, model_dir):
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    then = json.loads((tmp_path / "answers.json").read_text())
    with Deployment(tmp_path, model_dir) as server:
        server.http.headers["Authorization"] = f"Bearer {then['key']}"
        for path, answer in then["answers"].items():
            assert holds(server.http.get(path).json(), answer), path
        job = then["job"]
        assert server.export(job).decode() == then["export"]
        asked = {"dataset_id": job["spec"]["dataset_id"]}
        labelling = server.http.post(f"/v1/jobs/{job['id']}/predictions", json=asked).json()
        found = server.findings(server.wait(labelling))
        assert sum(f["suggested"] == ROWS[f["row"]]["gold"] for f in found) >= len(ROWS) - 2


def store(folder):
    with Deployment(folder, MODEL_DIR) as server:
        key = server.run("keys", "create", "--name", "stored").stdout.strip()
        server.http.headers["Authorization"] = f"Bearer {key}"
        job = server.clean(samples.as_csv(ROWS), "topics.csv")
        dataset, path = f"/v1/datasets/{job['spec']['dataset_id']}", f"/v1/jobs/{job['id']}"
        for drawn in server.http.post(f"{path}/audit", json={"size": 20}).json()["rows"]:
            decision = {"action": "relabel", "label": ROWS[drawn["row"]]["gold"]}
            server.http.put(f"{dataset}/decisions/{drawn['row']}", json=decision)
        test = server.upload(samples.as_csv(samples.topics(60, seed=1)), "test.csv")
        server.wait(
            server.http.post(f"{path}/verdict", json={"test_dataset_id": test["id"]}).json()
        )
        paths = [dataset, f"{dataset}/rows", f"{dataset}/decisions", path]
        paths += [f"{path}/{part}" for part in ("findings", "metrics", "audit", "verdict")]
        later = samples.as_csv(samples.topics(50)[42:])
        newer = f"/v1/jobs/{server.clean(later, 'new.csv', reference_job_id=job['id'])['id']}"
        paths += [newer, f"{newer}/issues"]
        answers = {each: server.http.get(each).raise_for_status().json() for each in paths}
        record = {"key": key, "job": job, "answers": answers, "export": server.export(job).decode()}
    (folder / "answers.json").write_text(json.dumps(record))
    shutil.rmtree(server.data_dir / "cache")
    with tarfile.open(STORED / f"{REVISIONS[-1]}.tar.gz", "x:gz") as packed:
        for name in ("answers.json", "data"):
            packed.add(folder / name, name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        store(Path(home))
