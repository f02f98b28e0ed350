"""What the child process does for each kind of job: `run(job_input, reporter) -> Outcome`."""

from dataclasses import replace

from labelsieve.models.runtime import Runtime
from labelsieve.schemas.examples import Texts
from labelsieve.services.platform import caches
from labelsieve.worker.embedding_channel import EmbeddingChannel
from labelsieve.worker.job_input import JobInput
from labelsieve.worker.reporter import JobReporter

FINDINGS_FILE = "findings.jsonl"


def runtime_for(job_input: JobInput, texts: Texts, report: JobReporter) -> Runtime:
    """`texts` name the job's own cache folder: give those of its own rows, not of a history."""
    settings = job_input.settings
    scratch = job_input.scratch / "work"
    scratch.mkdir()
    cache = caches.folder_for(settings.cache_dir, job_input.workspace, texts, job_input.dataset_ids)
    earlier = caches.folders_of(settings.cache_dir, job_input.dataset_ids)
    return replace(
        Runtime.of(settings, cache, scratch),
        seed=job_input.spec.seed,
        resume_from=job_input.resume_from,
        report=report,
        earlier_caches=tuple(earlier),
        sharing=EmbeddingChannel(job_input, cache, report) if job_input.shares_work else None,
    )
