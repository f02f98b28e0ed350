"""The compose file's commands, variables and health checks, run on loopback without Docker."""

import csv
import io

import httpx
import psycopg

from tests.packaging import compose
from tests.support.needs import ROOT
from tests.support.servers import Postgres, Redis, free_port

EXAMPLES = ROOT / "examples"


def create_database(postgres, variables):
    """Does what the Postgres image does with its variables, and makes the password count."""
    user, password = variables["POSTGRES_USER"], variables["POSTGRES_PASSWORD"]
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute(f"CREATE USER {user} PASSWORD '{password}'")
        connection.execute(f"CREATE DATABASE {variables['POSTGRES_DB']} OWNER {user}")
        (rules,) = connection.execute("SHOW hba_file").fetchone()
        connection.execute(f"COPY (SELECT 'host all all 127.0.0.1/32 scram-sha-256') TO '{rules}'")
        connection.execute("SELECT pg_reload_conf()")


def clean_the_example(port, key):
    """The ids of the rows that the service flags."""
    headers = {"Authorization": f"Bearer {key}", "Prefer": "wait=10"}
    url = f"http://127.0.0.1:{port}/v1"
    with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
        upload = {"file": ("tickets.csv", (EXAMPLES / "support_tickets.csv").read_bytes())}
        dataset = client.post("/datasets", files=upload).raise_for_status().json()
        job = client.post("/jobs", json={"dataset_id": dataset["id"]}).raise_for_status().json()
        for _ in range(60):
            job = client.get(f"/jobs/{job['id']}").json()
            if job["state"] not in ("queued", "running"):
                break
        assert job["state"] == "succeeded", job
        export = client.get(f"/jobs/{job['id']}/export").raise_for_status().text
    rows = csv.DictReader(io.StringIO(export))
    return {row["id"] for row in rows if row["sieve_flagged"] == "true"}


def test_the_services_clean_a_file(tmp_path, model_dir):
    services = compose.services(tmp_path, LABELSIEVE_MODEL_DIR=model_dir)
    # Redis is started by the compose file's command. The class only checks that it is installed.
    api_port, redis_port = free_port(), Redis(tmp_path).port
    # The API's image has no torch.
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError('torch', name='torch')")

    with Postgres(tmp_path) as postgres:
        swaps = {
            "@postgres:": "@127.0.0.1:",
            "@redis:": "@127.0.0.1:",
            "0.0.0.0": "127.0.0.1",
            "5432": str(postgres.port),
            "6379": str(redis_port),
            "8000": str(api_port),
            "/files": str(tmp_path / "files"),
            "/data": str(tmp_path / "data"),
        }

        def local(name, **variables):
            return compose.LocalService(services[name], swaps, **variables)

        create_database(postgres, services["postgres"]["environment"])
        assert local("postgres", PATH=str(postgres.programs)).healthy()
        migrate = local("migrate", PYTHONPATH=str(tmp_path))
        migrate.run(migrate.command)
        key = migrate.run(["labelsieve", "keys", "create"]).strip()
        with (
            local("redis").up("--bind", "127.0.0.1", "--dir", tmp_path),
            local("api", PYTHONPATH=str(tmp_path)).up(),
            local("worker").up(),
        ):
            flagged = clean_the_example(api_port, key)

    with (EXAMPLES / "support_tickets.answers.csv").open(newline="") as file:
        planted = {row["id"] for row in csv.DictReader(file)}
    assert len(flagged & planted) > max(len(planted), len(flagged)) / 2
    assert any(path.is_file() for path in (tmp_path / "files").rglob("*"))
