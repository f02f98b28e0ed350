"""Starts a job's process. It imports little, so that a command can call it before all else."""

import atexit
import subprocess

from labelsieve.models.hardware import job_threads
from labelsieve.services.platform.children import start_child
from labelsieve.settings import Settings

_THREAD_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")
_started_early: list[subprocess.Popen[bytes]] = []


def start_early(settings: Settings, method: str) -> None:
    """The next job's process loads `method` before the job comes. One that is ready is kept."""
    _started_early[:] = [process for process in _started_early if process.poll() is None]
    if not _started_early:
        _started_early.append(_start(settings, method))


@atexit.register
def _kill_unused() -> None:
    for process in _started_early:
        process.kill()


def launch(settings: Settings) -> subprocess.Popen[bytes]:
    """A process that waits for the path of its input, as a line of JSON."""
    return _started_early.pop() if _started_early else _start(settings)


def _start(settings: Settings, *methods: str) -> subprocess.Popen[bytes]:
    env = dict.fromkeys(_THREAD_POOLS, str(job_threads(settings)))
    if settings.judge_api_key:  # A secret is left out of the job's input, which is a file.
        env["LABELSIEVE_JUDGE_API_KEY"] = settings.judge_api_key.get_secret_value()
    return start_child(settings, "labelsieve.worker.child", *methods, env=env)
