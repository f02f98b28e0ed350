"""Datasets: stored once as the original bytes, and once as rows to page through."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, insert, select

from labelsieve import files
from labelsieve.db.bulk import batches, insert_many
from labelsieve.db.paging import fetch_page
from labelsieve.db.tables import dataset_rows, datasets
from labelsieve.db.types import Now, moment, new_id
from labelsieve.errors import UnavailableError
from labelsieve.schemas.common import Page, Paging
from labelsieve.schemas.datasets import ChosenSpec, Dataset, DatasetRow
from labelsieve.schemas.tables import Reading
from labelsieve.services.access.records import (
    Record,
    find_dataset,
    visible_datasets,
)
from labelsieve.services.datasets import choices, usage, work
from labelsieve.services.datasets.erasure import finish_erasing, set_hidden
from labelsieve.services.datasets.inspection import (
    PREVIEW_ROWS,
    guess_mapping,
    named_row,
    sheet_names,
)
from labelsieve.services.platform import storage
from labelsieve.services.platform.backend import Backend, Scope

# SQLite has one writer, so a large upload takes turns with the jobs that are running.
_ROWS_PER_TRANSACTION = 5_000


def create(
    scope: Scope, path: Path, name: str, reading: Reading, chosen: ChosenSpec | None = None
) -> Dataset:
    """Checks the whole file before it keeps any of it. `chosen` comes from an earlier reading."""
    table = files.open_table(path, name, reading, scope.settings)
    remembered = choices.Remembered(
        reading=reading,
        sheets=sheet_names(table),
        spec=chosen and choices.for_new_reading(chosen, table),
    )
    dataset_id = new_id("ds")
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    usage.update(scope)
    with scope.db.write() as connection:
        usage.check_room(connection, scope, path.stat().st_size)
        connection.execute(
            insert(datasets).values(
                id=dataset_id,
                workspace=scope.workspace,
                name=files.safe_name(name),
                bytes=path.stat().st_size,
                sha256=sha256,
                rows=table.row_count,
                columns=table.columns,
                reading=table.reading,
                profile=table.profile,
                warnings=table.warnings,
                remembered=remembered,
                hidden_since=Now(),
            )
        )
    try:
        scope.backend.storage.put(path, storage.original_file(dataset_id))
        _load_rows(scope, dataset_id, table)
    except BaseException:
        with suppress(UnavailableError):  # Then `erase_abandoned` finishes the work.
            finish_erasing(scope.backend, dataset_id)
        raise
    return get(scope, dataset_id)


def reread(scope: Scope, dataset_id: str, reading: Reading) -> Dataset:
    """Reads the same bytes another way. Row numbers may move, so this makes a new dataset."""
    with scope.db.read() as connection:
        dataset = find_dataset(connection, scope, dataset_id)
        chosen = choices.of(connection, dataset).spec
    with scope.backend.scratch() as scratch:
        path = scope.backend.storage.fetch(storage.original_file(dataset_id), scratch)
        return create(scope, path, dataset.name, reading, chosen)


def get(scope: Scope, dataset_id: str) -> Dataset:
    with scope.db.read() as connection:
        return _present(connection, find_dataset(connection, scope, dataset_id))


def page(scope: Scope, paging: Paging) -> Page[Dataset]:
    with scope.db.read() as connection:
        query, present = visible_datasets(scope), partial(_present, connection)
        return fetch_page(connection, query, datasets.c.id, paging, present, newest_first=True)


def rows(scope: Scope, dataset_id: str, paging: Paging) -> Page[DatasetRow]:
    with scope.db.read() as connection:
        return _rows(connection, find_dataset(connection, scope, dataset_id), paging)


def original(scope: Scope, dataset_id: str) -> storage.Download:
    with scope.db.read() as connection:
        name = find_dataset(connection, scope, dataset_id).name
    chunks = scope.backend.storage.chunks(storage.original_file(dataset_id))
    return storage.Download(name, "application/octet-stream", chunks)


def profile_of(dataset: Record) -> files.Profile:
    return files.Profile.model_validate(dataset.profile)


@contextmanager
def opened(backend: Backend, dataset: Record) -> Iterator[files.Table]:
    with backend.scratch() as scratch:
        path = backend.storage.fetch(storage.original_file(dataset.id), scratch)
        yield files.reopen_table(path, profile_of(dataset))


def _load_rows(scope: Scope, dataset_id: str, table: files.Table) -> None:
    numbered = ((dataset_id, row, cells) for row, cells in enumerate(table.rows()))
    for batch in batches(numbered, _ROWS_PER_TRANSACTION):
        with scope.db.write() as connection:
            insert_many(connection, dataset_rows, batch)
            set_hidden(connection, dataset_id, Now())
    with scope.db.write() as connection:
        set_hidden(connection, dataset_id, None)


def _rows(connection: Connection, dataset: Record, paging: Paging) -> Page[DatasetRow]:
    return fetch_page(
        connection,
        select(dataset_rows).where(dataset_rows.c.dataset_id == dataset.id),
        dataset_rows.c.row,
        paging,
        lambda record: named_row(dataset.columns, record.row, record.cells),
    )


def _present(connection: Connection, dataset: Record) -> Dataset:
    mapping, doubts = guess_mapping(profile_of(dataset))
    return Dataset(
        id=dataset.id,
        name=dataset.name,
        bytes=dataset.bytes,
        sha256=dataset.sha256,
        rows=dataset.rows,
        columns=dataset.columns,
        reading=dataset.reading,
        mapping=mapping,
        preview=_rows(connection, dataset, Paging(limit=PREVIEW_ROWS)).data,
        warnings=[*dataset.warnings, *doubts],
        created_at=moment(dataset.created_at),
        sheets=choices.remembered(dataset).sheets,
        choices=choices.of(connection, dataset),
        work=work.on(connection, dataset),
    )
