"""Columns inside nested records, named by dotted paths."""

from collections.abc import Sequence

from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, quoted, text_of
from labelsieve.files.readers.base import Reader, Record

_MOST_NESTED_COLUMNS = 100
"""A field with more is a lookup table, such as word counts, and stays one cell."""


class NestedReader(Reader):
    def cells(self, record: Record) -> list[Cell]:
        return [
            record.get(path[0]) if len(path) == 1 else _get(record, path)
            for path in self.layout.paths
        ]

    def put(self, record: Record, column: int, cell: Cell) -> Record:
        *parents, key = self.layout.paths[column]
        holder = record
        for parent in parents:
            if holder.get(parent) in (None, "", []):
                holder[parent] = {}
            elif not isinstance(holder[parent], dict):
                raise InputError(
                    "format_cannot_hold",
                    f"A new label in {quoted(self.layout.headings[column])} would replace "
                    f"{quoted(text_of(holder[parent]))}, which one row holds in {quoted(parent)}. "
                    "Mend that row, or use the strategy mark.",
                )
            holder = holder[parent]
        holder[key] = cell
        return record


class FieldPaths:
    """Collects the paths that a file's records use, in the order they are first seen."""

    def __init__(self) -> None:
        self._by_root: dict[str, dict[tuple[str, ...], bool] | None] = {}

    def __len__(self) -> int:
        return len(self._by_root)

    def add(self, record: Record) -> None:
        for key, value in record.items():
            paths = self._by_root.setdefault(key, {})
            if paths is not None:
                _note(paths, (key,), value)
                if len(paths) > _MOST_NESTED_COLUMNS:
                    self._by_root[key] = None

    def paths(self) -> list[list[str]]:
        found = []
        for root, paths in self._by_root.items():
            paths = paths or {(root,): True}
            parents = {path[:end] for path in paths for end in range(1, len(path))}
            found += [list(path) for path, used in paths.items() if used or path not in parents]
        return found


def _note(paths: dict[tuple[str, ...], bool], path: tuple[str, ...], value: Cell) -> None:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            _note(paths, (*path, key), inner)
    elif not paths.get(path):
        paths[path] = value is not None and value != {}


def _get(value: Cell, path: Sequence[str]) -> Cell:
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value
