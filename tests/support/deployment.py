"""labelsieve as users run it: a real server process and, with a broker, real workers."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from labelsieve.settings import DEFAULT_MODELS
from tests.support.servers import HOST, PATIENCE_SECONDS, free_port

COMMAND = (sys.executable, "-m", "labelsieve")
# Outlives the test run, so that real models are downloaded once.
MODEL_DIR = Path(
    os.environ.get("LABELSIEVE_MODEL_DIR") or Path.home() / ".cache/labelsieve-tests/models"
)


def eventually(condition, seconds=PATIENCE_SECONDS):
    """Waits for `condition()` to be true, and returns its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {condition}."
        time.sleep(0.05)
    return value


def environment(folder, model_dir, **settings):
    """This process's environment, with none of its labelsieve settings and all of `settings`."""
    kept = {name: v for name, v in os.environ.items() if not name.startswith("LABELSIEVE_")}
    settings = {"data_dir": folder / "data", "model_dir": model_dir, "threads": 1} | settings
    return kept | {f"LABELSIEVE_{name.upper()}": str(value) for name, value in settings.items()}


def run_command(env, *arguments, cwd=None):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=env,
        cwd=cwd,
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        timeout=600,
    )


class Deployment:
    """`settings` are labelsieve's, in lower case. `models` are allowed besides the defaults."""

    def __init__(self, folder, model_dir, *, models=(), **settings):
        self.folder, self.port = folder, free_port()
        self.url = f"http://{HOST}:{self.port}"
        self.data_dir = folder / "data"
        allowed = ",".join(map(str, (*DEFAULT_MODELS, *models)))
        settings = {"allowed_models": allowed, "requests_per_minute": 1_000_000} | settings
        self.env = environment(folder, model_dir, **settings)
        paths = [str(Path(__file__).with_name("hooks")), self.env.get("PYTHONPATH")]
        self.env |= {
            "PYTHONPATH": os.pathsep.join(filter(None, paths)),
            "TEST_BARRIERS": str(folder),
        }
        self.has_broker = "broker_url" in settings
        self.http = httpx.Client(base_url=self.url, timeout=300, trust_env=False)
        self.server, self.workers, self._started = None, [], []
        self.log = folder / "labelsieve.log"

    def __enter__(self):
        self.start_server()
        if self.has_broker:
            self.start_worker()
        return self

    def __exit__(self, *_):
        self.http.close()
        for process in self._started:
            process.send_signal(signal.SIGCONT)
            process.terminate()
        for process in self._started:
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            process.kill()

    def start_server(self):
        self.server = self._start("serve", "--port", str(self.port))

        def answers():
            assert self.server.poll() is None, self.log.read_text()
            with suppress(httpx.TransportError):
                return self.http.get("/healthz").is_success

        eventually(answers)

    def start_worker(self, **env):
        self.workers.append(self._start("worker", **env))
        return self.workers[-1]

    @contextmanager
    def holding(self, point):
        """Child processes that get their input in the block wait until it ends: at their `start`,
        after their first `checkpoint`, before they do another job's `part`, or before their own
        job's `encoding`. So a job cannot end before it is struck.
        """
        barrier = self.folder / f"hold-{point}"
        barrier.touch()
        try:
            yield
        finally:
            barrier.unlink()

    def run(self, *arguments):
        return run_command(self.env, *arguments)

    def logged(self, message=None, **fields):
        """The JSON log lines with this message and these fields, oldest first."""
        wanted = fields | ({"message": message} if message else {})
        text = self.log.read_text().rpartition("\n")[0]
        lines = [json.loads(line) for line in text.split("\n") if line.startswith("{")]
        return [line for line in lines if wanted.items() <= line.items()]

    def upload(self, content, name="data.csv", **reading):
        response = self.http.post("/v1/datasets", files={"file": (name, content)}, data=reading)
        assert response.status_code == 201, response.text
        return response.json()

    def submit(self, dataset, **spec):
        response = self.http.post("/v1/jobs", json={"dataset_id": dataset["id"], **spec})
        assert response.status_code == 202, response.text
        return response.json()

    def job(self, job):
        return self.http.get(f"/v1/jobs/{job['id']}").json()

    def wait(self, job, state="succeeded"):
        job = self.http.get(f"/v1/jobs/{job['id']}", headers={"Prefer": "wait=240"}).json()
        assert job["state"] == state, (job, self.log.read_text()[-3000:])
        return job

    def clean(self, content, name="data.csv", **spec):
        """Uploads a file and returns the job that has cleaned it."""
        return self.wait(self.submit(self.upload(content, name), **spec))

    def findings(self, job, **filters):
        response = self.http.get(
            f"/v1/jobs/{job['id']}/findings", params={"limit": 10_000} | filters
        )
        assert response.status_code == 200, response.text
        return response.json()["data"]

    def export(self, job, **options):
        response = self.http.get(f"/v1/jobs/{job['id']}/export", params=options)
        assert response.status_code == 200, response.text
        return response.content

    def _start(self, *arguments, **env):
        self.folder.mkdir(exist_ok=True)
        with self.log.open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self._started.append(
                subprocess.Popen([*COMMAND, *arguments], env=self.env | env, **streams)
            )
        return self._started[-1]
