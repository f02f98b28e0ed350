"""Makes a new table from a file by a recipe, and a new dataset from that."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from labelsieve import files
from labelsieve.errors import InputError
from labelsieve.methods.recipes import make
from labelsieve.schemas.datasets import Dataset, RecipeRequest
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.tables import Mapping, Reading, UploadFormat
from labelsieve.services.access.records import find_dataset
from labelsieve.services.datasets import datasets
from labelsieve.services.platform.backend import Scope
from labelsieve.settings import Limits

_Made = tuple[Sequence[str], Iterable[Sequence[Any]]]


def make_dataset(scope: Scope, dataset_id: str, asked: RecipeRequest) -> Dataset:
    with scope.db.read() as connection:
        source = find_dataset(connection, scope, dataset_id)
    with datasets.opened(scope.backend, source) as table, scope.backend.scratch() as scratch:
        format = table.reading.format or "csv"
        path = scratch / "made"
        with path.open("wb") as file:
            file.writelines(made_file(table, asked, format, scope.settings))
        name = f"{Path(source.name.removesuffix('.gz')).stem}.{asked.recipe.name}.{format}"
        return datasets.create(scope, path, name, Reading(format=format))


def made_file(
    table: files.Table, asked: RecipeRequest, format: UploadFormat, limits: Limits
) -> Iterator[bytes]:
    if asked.recipe.name == "synthetic-pairs":
        return files.table_file(*_pairs(table, asked), format)
    return files.table_file(*_relabelled(table, asked, limits), format)


def _pairs(table: files.Table, asked: RecipeRequest) -> _Made:
    columns, _ = files.resolve_text(table.profile, asked.mapping)
    rows, texts = files.read_texts(table, columns)
    if not texts:
        raise InputError("too_few_rows", "No row has text to make pairs from.")
    groups = None
    if asked.mapping.group is not None:
        position = table.index(asked.mapping.group)
        names = [files.label_key(str(cells[position])) for cells in table.rows()]
        groups = np.unique(np.array(names, dtype=object)[rows], return_inverse=True)[1]
    unlabelled = Examples("score", texts, np.full(len(texts), np.nan), groups=groups)
    made = make(asked.recipe, unlabelled, asked.seed)
    return made.columns, made.rows


def _relabelled(table: files.Table, asked: RecipeRequest, limits: Limits) -> _Made:
    """The file with new labels, and the old ones in a column at the end."""
    wanted: Mapping = asked.mapping
    if asked.recipe.name == "ratings":
        wanted = wanted.model_copy(update={"task": "class"})
    mapping, _ = files.resolve_mapping(table.profile, wanted)
    read = files.read_examples(table, mapping, limits)
    made = make(asked.recipe, read.examples, asked.seed)
    old = map(read.examples.label, read.examples.labels)
    labels = dict(zip(read.rows.tolist(), zip(made.labels or (), old, strict=True), strict=True))
    position = table.index(str(mapping.label))
    kept = "gold" if asked.recipe.name == "corrupt" else "source_class"
    while kept in table.columns:
        kept += "_2"

    def rows() -> Iterator[list[Any]]:
        for row, cells in enumerate(table.rows()):
            # A row with no text has no new label, and its old one is kept beside it.
            new, before = labels.get(row, (None, cells[position]))
            yield [*cells[:position], new, *cells[position + 1 :], before]

    return [*table.columns, kept], rows()
