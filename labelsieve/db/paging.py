"""Pages by key, so that the last page costs what the first does."""

from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import Column, Connection, Row, Select

from labelsieve.db.types import could_be_id
from labelsieve.errors import InputError
from labelsieve.schemas.common import Page, Paging

T = TypeVar("T")


def fetch_page(
    connection: Connection,
    query: Select[*tuple[Any, ...]],
    key: Column[Any],
    paging: Paging,
    present: Callable[[Row[*tuple[Any, ...]]], T],
    *,
    newest_first: bool = False,
) -> Page[T]:
    """`key` is one of the query's columns, and no two of its rows share a value of it."""
    if paging.after is not None:
        after = _parse_cursor(paging.after, key)
        query = query.where(key < after if newest_first else key > after)
    query = query.order_by(key.desc() if newest_first else key).limit(paging.limit + 1)
    records = connection.execute(query).all()
    shown, has_more = records[: paging.limit], len(records) > paging.limit
    return Page(
        data=[present(record) for record in shown],
        has_more=has_more,
        next=str(shown[-1]._mapping[key]) if has_more else None,
    )


def _parse_cursor(cursor: str, key: Column[Any]) -> str | int:
    if key.type.python_type is int:
        if cursor.isascii() and cursor.isdigit() and len(cursor) < 10:
            return int(cursor)
    elif could_be_id(cursor):
        return cursor
    raise InputError("invalid_cursor", "`after` must be the `next` of an earlier page.")
