"""One cold job on two one-thread workers, against the same on one. It needs two free cores."""

import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from benchmarks.speed.bench import LABELSIEVE, Bench, Figure, job_seconds
from benchmarks.speed.service import Service, started

_SET = "noisyag-med"
_MAPPING = {"text": ["text"], "label": "label"}
_POLL_SECONDS = 1
"""The job's own clock times it, and asking more often would only take a worker's core."""


@dataclass(frozen=True)
class _Result:
    seconds: float
    flagged: set[int]
    p_wrong: dict[int, float | None]


def measure(bench: Bench) -> Iterator[Figure]:
    bench = replace(bench, runtime=replace(bench.runtime, threads=1))
    if not bench.environment("").get("LABELSIEVE_BROKER_URL"):
        print("  left out: it needs LABELSIEVE_BROKER_URL")
        return
    # Two go first, so that a warmer disk cache can only favour the one.
    two, one = _cold_job(bench, workers=2), _cold_job(bench, workers=1)
    yield Figure(f"{_SET}, one worker / two", one.seconds, two.seconds, "s")
    yield Figure("flagged by both / by either", *_overlap(one.flagged, two.flagged), "rows")
    if (one.flagged, one.p_wrong) != (two.flagged, two.p_wrong):
        raise RuntimeError("Two workers gave other findings than one.")


def _overlap(left: set[int], right: set[int]) -> tuple[int, int]:
    return len(left & right), len(left | right)


def _cold_job(bench: Bench, workers: int) -> _Result:
    """Each worker has a data directory of its own, as on a machine of its own."""
    home = bench.runtime.scratch_dir / f"{workers}-workers"
    shared = {
        "LABELSIEVE_DATABASE_URL": f"sqlite:///{home / '0' / 'labelsieve.db'}",
        "LABELSIEVE_STORAGE_URL": str(home / "storage"),
        "LABELSIEVE_DEVICE": "cpu",
        "LABELSIEVE_LOG_LEVEL": "warning",
    }
    first, *others = (shared | bench.environment(f"{home.name}/{n}") for n in range(workers))
    with started(first) as service:
        processes = [subprocess.Popen([*LABELSIEVE, "worker"], env=other) for other in others]
        try:
            while len(service.http.get("/v1/workers").json()["data"]) < workers:
                if any(process.poll() is not None for process in processes):
                    raise RuntimeError("A worker did not start.")
                time.sleep(0.1)
            return _clean(bench, service)
        finally:
            for process in processes:
                process.terminate()
                process.wait()


def _clean(bench: Bench, service: Service) -> _Result:
    client = service.client
    dataset = client.upload(bench.data / _SET / "train.csv")
    job = client.submit(dataset.id, mapping=_MAPPING)
    while job.finished_at is None:
        time.sleep(_POLL_SECONDS)
        job = client.job(job.id)
    findings = list(client.findings(job.id))
    return _Result(
        seconds=job_seconds(job),
        flagged={finding.row for finding in findings if finding.flagged},
        p_wrong={finding.row: finding.p_wrong for finding in findings},
    )
