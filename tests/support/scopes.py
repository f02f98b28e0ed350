"""Steps for tests that call the services in their own process, with no worker."""

from dataclasses import replace

from labelsieve.schemas.spec import JobSpec
from labelsieve.schemas.tables import Reading
from labelsieve.services.datasets import datasets
from labelsieve.services.jobs import jobs, lifecycle
from tests.support import samples

CONTENT = samples.as_csv(samples.topics())


def with_settings(scope, **settings):
    changed = scope.settings.model_copy(update=settings)
    return replace(scope, backend=replace(scope.backend, settings=changed))


def upload(scope, content=CONTENT):
    with scope.backend.scratch() as folder:
        (folder / "file").write_bytes(content)
        return datasets.create(scope, folder / "file", "topics.csv", Reading())


def submit(scope, dataset, **spec):
    return jobs.submit(scope, JobSpec(dataset_id=dataset.id, **spec))


def run(scope, job, state="succeeded", **values):
    """Starts and ends the job as a worker would, and does nothing in between."""
    with scope.db.write() as connection:
        number = lifecycle.claim(connection, job.id, scope.settings).attempt
        lifecycle.end(connection, lifecycle.Attempt(job.id, number), state, **values)
    return job
