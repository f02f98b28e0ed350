"""Loads many rows quickly: COPY on Postgres, one prepared statement on SQLite."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import Column, Connection, Table, exc

from labelsieve.db.types import JsonText, to_json

T = TypeVar("T")

_WORTH_ANALYSING = 20_000
"""Until Postgres has sampled so many new rows it takes them for a few, and sorts them all."""


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def insert_many(
    connection: Connection, table: Table, rows: Iterable[Sequence[Any]], names: Sequence[str] = ()
) -> None:
    """Each row has a value for each of the named columns, by default all. Rows are read lazily."""
    names = names or table.columns.keys()
    encoded = _encode([table.c[name] for name in names], rows)
    target = f"{table.name} ({', '.join(map(_quoted, names))})"
    cursor: Any = connection.connection.cursor()
    driver = connection.dialect.loaded_dbapi
    try:
        if connection.dialect.name == "sqlite":
            marks = ", ".join("?" * len(names))
            cursor.executemany(f"INSERT INTO {target} VALUES ({marks})", encoded)
        else:
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in encoded:
                    copy.write_row(row)
            if cursor.rowcount >= _WORTH_ANALYSING:
                cursor.execute(f"ANALYZE (SKIP_LOCKED) {table.name}")
    except driver.Error as error:
        # The driver was used directly, so its error is translated here as SQLAlchemy would.
        raise exc.DBAPIError.instance(None, None, error, driver.Error) from error
    finally:
        cursor.close()


def _quoted(name: str) -> str:
    return f'"{name}"'


def _encode(columns: list[Column[Any]], rows: Iterable[Sequence[Any]]) -> Iterator[list[Any]]:
    positions = [i for i, column in enumerate(columns) if isinstance(column.type, JsonText)]
    for row in rows:
        values = list(row)
        for position in positions:
            if values[position] is not None:
                values[position] = to_json(values[position])
        yield values
