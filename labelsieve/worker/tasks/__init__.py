"""What the child process does for each kind of job: `run(order, reporter) -> Outcome`."""

from dataclasses import replace

from labelsieve.models.runtime import Reporter, Runtime
from labelsieve.schemas.examples import Texts
from labelsieve.services.platform import caches
from labelsieve.worker.job_input import JobInput


def runtime_for(order: JobInput, texts: Texts, report: Reporter) -> Runtime:
    settings = order.settings
    dataset_ids = [source.dataset_id for source in (order.source, *order.others.values())]
    scratch = order.scratch / "work"
    scratch.mkdir()
    cache = caches.folder_for(settings.cache_dir, order.workspace, texts, dataset_ids)
    runtime = Runtime.of(settings, cache, scratch)
    return replace(runtime, seed=order.spec.seed, resume_from=order.resume_from, report=report)
