"""Columns inside nested records, named by dotted paths."""

from collections.abc import Sequence

from labelsieve.files.cells import Cell
from labelsieve.files.readers.base import Reader, Record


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
            if not isinstance(holder.get(parent), dict):
                holder[parent] = {}
            holder = holder[parent]
        holder[key] = cell
        return record


def _get(value: Cell, path: Sequence[str]) -> Cell:
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value
