"""What the child process does for each kind of job: `run(order, reporter) -> Outcome`."""

from labelsieve.models.runtime import Reporter, Runtime
from labelsieve.schemas.examples import Texts
from labelsieve.services import caches
from labelsieve.worker.order import Order


def runtime_for(order: Order, texts: Texts, report: Reporter) -> Runtime:
    settings = order.settings
    dataset_ids = [source.dataset_id for source in (order.source, *order.others.values())]
    scratch = order.scratch / "work"
    scratch.mkdir()
    return Runtime(
        model_dir=settings.downloads_dir,
        cache_dir=caches.folder_for(settings.cache_dir, order.workspace, texts, dataset_ids),
        scratch_dir=scratch,
        seed=order.spec.seed,
        device=settings.device,
        threads=settings.threads or 1,
        resume_from=order.resume_from,
        report=report,
    )
