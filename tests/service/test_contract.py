"""Schemathesis sends generated requests to the routes, on Postgres, which forgives least."""

import subprocess
import sys
from pathlib import Path

from tests.support import samples
from tests.support.deployment import Deployment
from tests.support.servers import HOST, free_port

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
)
# The first two would erase what the other requests work on. The last rightly answers 503 here.
LEFT_OUT = ("delete_dataset", "delete_job", "check_readiness")


def test_no_request_gets_a_500_or_an_answer_outside_the_document(tmp_path, model_dir, postgres):
    url = postgres.new_database()
    with Deployment(tmp_path, model_dir, database_url=url) as first:
        job = first.clean(samples.as_csv(samples.topics()))
    (tmp_path / "schemathesis.toml").write_text(
        f'[parameters]\n"path.job_id" = "{job["id"]}"\n'
        f'"path.dataset_id" = "{job["spec"]["dataset_id"]}"\n"header.prefer" = "wait=0"\n'
    )
    # With a broker that is down and no worker, the jobs that the requests make never run.
    server = Deployment(
        tmp_path, model_dir, database_url=url, broker_url=f"redis://{HOST}:{free_port()}"
    )
    server.has_broker = False
    with server:
        options = (
            f"--checks {','.join(CHECKS)} --phases examples,fuzzing --max-examples 12 --seed 0"
        )
        left_out = [f"--exclude-operation-id={name}" for name in LEFT_OUT]
        program = Path(sys.executable).with_name("schemathesis")
        command = [program, "run", f"{server.url}/openapi.json", *options.split(), *left_out]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-6000:]
