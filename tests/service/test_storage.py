"""Storage on S3, a full disk, and backup and restore."""

import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing

from tests.support import samples
from tests.support.deployment import Deployment, eventually
from tests.support.servers import Redis

CONTENT = samples.as_csv(samples.topics())


def test_a_worker_elsewhere_needs_only_the_three_urls(tmp_path, model_dir, postgres, bucket):
    with Redis(tmp_path) as redis:
        urls = {"database_url": postgres.new_database(), "broker_url": redis.url}
        deployment = Deployment(
            tmp_path, model_dir, storage_url=bucket.url, lease_seconds=6, **urls
        )
        deployment.has_broker = False
        with deployment:
            elsewhere = tmp_path / "elsewhere"
            deployment.start_worker(LABELSIEVE_DATA_DIR=str(elsewhere))
            assert deployment.http.get("/readyz").status_code == 200
            job = deployment.clean(CONTENT)
            assert len(samples.read_csv(deployment.export(job, strategy="discard"))) == 117
            assert deployment.http.get(f"/v1/jobs/{job['id']}/model").content.startswith(b"PK")
            assert len(bucket.files()) == 2
            assert list(elsewhere.glob("cache/*"))

            deployment.http.delete(f"/v1/datasets/{job['spec']['dataset_id']}")
            assert bucket.files() == []
            eventually(lambda: not list(elsewhere.glob("cache/*")))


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
