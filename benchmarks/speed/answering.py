"""How quickly the API answers: deep in a million findings, and while the machine is busy."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.speed.bench import Bench, Figure
from benchmarks.speed.rows import tweets
from benchmarks.speed.service import Service, started

_ROWS = 1_000_000
_CLASSES = ("common", "usual", "rare")
_MAPPING = {"text": ["text"], "label": "label", "predictions": list(_CLASSES)}
_TRIES = 15
_POLL_SECONDS = 0.03
_FILTERS = (
    f"after={_ROWS - 101}",
    "flagged=true",
    "flagged=false",
    "repairable=true",
    "flagged=true&repairable=false",
    "repairable=false&undecided=true",
    "given=rare",
    "suggested=rare",
    "flagged=true&given=common&suggested=usual",
    "undecided=true",
    "undecided=false",
    "q=love",
    "q=yellowstone",
    "q=%23777777",
)


def pages(bench: Bench) -> Iterator[Figure]:
    """The file brings its own predictions, so that no time goes on embedding."""
    with started(bench.environment("pages")) as service:
        client = service.client
        dataset = client.upload(_with_predictions(bench, _ROWS))
        job = client.wait(client.submit(dataset.id, mapping=_MAPPING).id, progress=False)
        for row in range(0, _ROWS, _ROWS // 200):
            client.decide(dataset.id, row, "keep")
        route = f"/v1/jobs/{job.id}/findings"
        for query in _FILTERS:
            tries = [[_ms(service, f"{route}?{q}") for q in (query, "")] for _ in range(_TRIES)]
            own, first = map(median, zip(*tries, strict=True))
            yield Figure(f"`{query}` / the first page", own, first, "ms")


def polling(bench: Bench) -> Iterator[Figure]:
    large = _with_predictions(bench, _ROWS // 2)
    with started(bench.environment("polling")) as service:
        client = service.client
        dataset = client.upload(_with_predictions(bench, _ROWS // 10))
        job = client.wait(client.submit(dataset.id, mapping=_MAPPING).id, progress=False)
        during = partial(_polls, service, f"/v1/jobs/{job.id}")
        idle = during(lambda: time.sleep(10))
        pairs = client.upload(bench.data / "stsb" / "train.csv")
        training = client.submit(pairs.id, method={"name": "two-step", "epochs": 100})
        while (training := client.job(training.id)).progress.stage != "training":
            if training.ended:
                training.checked()
            time.sleep(0.5)
        for name, work in [
            ("an upload", lambda: client.upload(large)),
            ("an export", lambda: client.export(job.id, large.with_stem("cleaned"))),
        ]:
            polls = during(work)
            for percent, title in ((95, "95th percentile"), (100, "slowest")):
                busy, quiet = (float(np.percentile(each, percent)) for each in (polls, idle))
                yield Figure(f"{title}, training and {name} / idle", busy, quiet, "ms")


def _with_predictions(bench: Bench, count: int) -> Path:
    """Numbered tweets with random classes. About a tenth of the labels are wrong."""
    random, texts = np.random.default_rng(0), [text for text, _ in tweets(bench)]
    true, other = random.choice(3, (2, count), p=[0.7, 0.299, 0.001])
    given = np.where(random.random(count) < 0.25, other, true).tolist()
    odds = np.exp(3 * np.eye(3)[true] + random.normal(size=(count, 3)))
    chances = (odds / odds.sum(axis=1, keepdims=True)).round(4).tolist()
    rows = (
        [f"{texts[row % len(texts)]} #{row}", _CLASSES[given[row]], *chances[row]]
        for row in range(count)
    )
    return bench.write(str(count), ["text", "label", *_CLASSES], rows)


def _polls(service: Service, route: str, work: Callable[[], object]) -> list[float]:
    """The milliseconds that each poll takes during `work`."""
    polls = []
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work)
        while not working.done():
            polls.append(_ms(service, route))
            time.sleep(_POLL_SECONDS)
        working.result()
    return polls


def _ms(service: Service, route: str) -> float:
    started = time.perf_counter()
    service.http.get(route).raise_for_status()
    return 1000 * (time.perf_counter() - started)
