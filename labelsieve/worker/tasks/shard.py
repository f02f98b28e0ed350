"""Embeds one shard of another worker's job."""

from dataclasses import replace

from labelsieve.models.embedding import ShardEncoder
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.embeddings import ShardTask
from labelsieve.schemas.events import Outcome
from labelsieve.worker.job_input import PartInput
from labelsieve.worker.reporter import JobReporter

_encoder = ShardEncoder()


def run(job_input: PartInput, report: JobReporter) -> Outcome:
    task = ShardTask.model_validate_json(job_input.task.read_bytes())
    runtime = Runtime.of(job_input.settings, job_input.scratch, job_input.scratch)
    # The owner embeds on its processor, and a GPU would round the vectors otherwise.
    runtime = replace(runtime, device="cpu", plain_pooling=task.plain_pooling, report=report)
    file = _encoder.embed(task, runtime, lambda done: report.progress("embedding", done, 1))
    return Outcome(embeddings=file)
