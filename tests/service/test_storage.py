"""Storage on S3, a full disk, and backup and restore."""

import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing

from tests.support import samples
from tests.support.deployment import Deployment

CONTENT = samples.as_csv(samples.topics())


def test_a_full_disk_gives_clear_errors_and_then_passes(tmp_path, model_dir, postgres):
    def limit_files(size):
        # Writes past this size fail as they do on a full disk, and children inherit the limit.
        resource.prlimit(server.server.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with Deployment(tmp_path, model_dir, database_url=postgres.new_database()) as server:
        dataset = server.upload(CONTENT)
        limit_files(30_000)
        refused = server.http.post("/v1/datasets", files={"file": ("big.csv", CONTENT * 10)})
        assert (refused.status_code, refused.json()["code"]) == (503, "disk_full")
        assert server.wait(server.submit(dataset), "failed")["error"]["code"] == "disk_full"
        limit_files(resource.RLIM_INFINITY)
        assert server.wait(server.submit(dataset))["summary"]["flagged"] == 3


def test_a_backup_taken_while_serving_restores_whole(
    deployment, cleaned, tmp_path, model_dir, request
):
    restored = tmp_path / "data"
    restored.mkdir()
    settings = {}
    if url := deployment.env.get("LABELSIEVE_DATABASE_URL"):
        postgres = request.getfixturevalue("postgres")
        settings["database_url"], dump = postgres.new_database(), tmp_path / "dump"
        subprocess.run([postgres.programs / "pg_dump", "-Fc", "-f", dump, url], check=True)
        subprocess.run(
            [postgres.programs / "pg_restore", "-d", settings["database_url"], dump], check=True
        )
    else:
        with closing(sqlite3.connect(deployment.data_dir / "labelsieve.db")) as database:
            database.execute("VACUUM INTO ?", [str(restored / "labelsieve.db")])
    shutil.copytree(deployment.data_dir / "files", restored / "files")

    with Deployment(tmp_path, model_dir, **settings) as copy:
        assert copy.job(cleaned) == deployment.job(cleaned)
        assert copy.findings(cleaned) == deployment.findings(cleaned)
        assert copy.export(cleaned) == deployment.export(cleaned)
