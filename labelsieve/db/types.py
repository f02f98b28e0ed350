"""Column types and SQL functions that behave alike on SQLite and Postgres."""

import json
import secrets
import time
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import BigInteger, Dialect, Double, Integer, Text, TypeDecorator
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.expression import FunctionElement

_ID_DIGITS = "0123456789abcdefghjkmnpqrstvwxyz"
_JSON = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), default=lambda m: m.model_dump()
)

Serial = BigInteger().with_variant(Integer(), "sqlite")
"""SQLite numbers rows by itself only in a column declared INTEGER."""


def new_id(prefix: str) -> str:
    """An id that sorts by time, so that lists can be paged by it."""
    number = (time.time_ns() // 1000) << 25 | secrets.randbits(25)
    return prefix + "_" + "".join(_ID_DIGITS[number >> shift & 31] for shift in range(75, -1, -5))


def could_be_id(text: str) -> bool:
    """False for text that no id looks like, and that Postgres might refuse to compare."""
    return text.isascii() and text.isidentifier()


def to_json(value: object) -> str:
    """JSON that Postgres takes as text: NUL and lone surrogates are escaped, and little else."""
    return _JSON.encode(value).encode("utf-8", "backslashreplace").decode()


class JsonText(TypeDecorator[Any]):
    """JSON in a text column. Postgres's own JSON types refuse some of what users' files hold."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: object, dialect: Dialect) -> str | None:
        return None if value is None else to_json(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


class Now(FunctionElement[float]):
    """Seconds since 1970 by the database's clock, the one clock that all workers share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _now_on_sqlite(*_: object, **__: object) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _now_on_postgres(*_: object, **__: object) -> str:
    return "date_part('epoch', clock_timestamp())"


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(round(seconds, 3), UTC)
