"""What a dataset remembers: how it was asked to be read, and its columns and options."""

from contextlib import suppress

from sqlalchemy import Connection, select, update

from labelsieve import files
from labelsieve.db.tables import datasets, jobs
from labelsieve.errors import InputError
from labelsieve.files.mapping.crowds import gained_name
from labelsieve.schemas.common import Schema
from labelsieve.schemas.datasets import Choices, ChosenSpec
from labelsieve.schemas.tables import SPLIT_OFF, Mapping, Reading
from labelsieve.services.access.records import Record, find_dataset
from labelsieve.services.platform.backend import Scope


class Remembered(Schema):
    """The column `datasets.remembered`."""

    reading: Reading = Reading()
    sheets: tuple[str, ...] = ()
    spec: ChosenSpec | None = None
    newest_job: str = ""
    """The dataset's newest job when `spec` was saved. The spec of a later job replaces it."""


def remembered(dataset: Record) -> Remembered:
    return Remembered.model_validate(dataset.remembered or {})


def of(connection: Connection, dataset: Record) -> Choices:
    """A job that failed or was cancelled counts too: its columns are still the ones meant."""
    stored, job = remembered(dataset), _newest_job(connection, dataset.id)
    spec = job.spec if job is not None and job.id > stored.newest_job else stored.spec
    return Choices(reading=stored.reading, spec=spec)


def save(scope: Scope, dataset_id: str, spec: ChosenSpec | None) -> None:
    """With no spec, the columns go back to the guess."""
    with scope.db.write() as connection:
        dataset = find_dataset(connection, scope, dataset_id, lock=True)
        job = _newest_job(connection, dataset_id)
        saved = {
            "spec": spec and _fitted(spec, dataset.columns),
            "newest_job": job.id if job else "",
        }
        statement = update(datasets).where(datasets.c.id == dataset_id)
        connection.execute(
            statement.values(remembered=remembered(dataset).model_copy(update=saved))
        )


def for_new_reading(spec: ChosenSpec, table: files.Table) -> ChosenSpec:
    """Keeps the options, and the columns that the table still has. The rest is guessed."""
    spec = _fitted(spec, table.columns)
    with suppress(InputError):  # Then the person is asked for the missing columns.
        mapping, _ = files.resolve_mapping(table.profile, spec.mapping)
        return spec.model_copy(update={"mapping": mapping})
    return spec


def _fitted(spec: ChosenSpec, columns: list[str]) -> ChosenSpec:
    roles = spec.mapping.model_dump(exclude={"task"}, exclude_none=True)
    kept = {
        role: names
        for role, names in roles.items()
        if set(names if isinstance(names, list) else [names]) <= set(columns)
        or (role, names) == ("split", SPLIT_OFF)
    }
    if "votes" in kept and spec.mapping.label == gained_name(columns):
        kept["label"] = spec.mapping.label
    mapping = Mapping(**kept, task=spec.mapping.task if "label" in kept else None)
    return spec.model_copy(update={"dataset_id": "", "mapping": mapping})


def _newest_job(connection: Connection, dataset_id: str) -> Record | None:
    query = select(jobs.c.id, jobs.c.spec).filter_by(dataset_id=dataset_id, kind="clean")
    return connection.execute(query.order_by(jobs.c.id.desc()).limit(1)).first()
