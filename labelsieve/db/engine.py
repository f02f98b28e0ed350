"""Connections and transactions, on SQLite and on Postgres."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from labelsieve.errors import InputError, UnavailableError

_SQLITE_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = NORMAL",
    "foreign_keys = ON",
    # Erased rows must not linger in the file's free pages.
    "secure_delete = ON",
    "journal_size_limit = 67108864",
)
# Postgres reports a writer that it has cut off as an internal error.
_OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
_SQLITE_WAIT_SECONDS = 120
_POOL = {"pool_size": 8, "max_overflow": 40, "hide_parameters": True}


class Database:
    def __init__(self, url: str | URL, idle_seconds: float = 30) -> None:
        """On Postgres, a writer that falls silent for `idle_seconds` is cut off from its locks."""
        self._idle_milliseconds = round(1000 * idle_seconds)
        self.url = _parse(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self._engine = _sqlite(self.url) if self.is_sqlite else _postgres(self.url)
        self._sqlite_writer = threading.Lock()
        self._owes_forgetting = False

    def read(self) -> AbstractContextManager[Connection]:
        """Sees one moment throughout, so nothing that it has found is deleted under it."""
        snapshot = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        return self._transaction("BEGIN" if self.is_sqlite else snapshot)

    def write(self) -> AbstractContextManager[Connection]:
        if self.is_sqlite:
            return self._write_sqlite()
        limit = f"idle_in_transaction_session_timeout = {self._idle_milliseconds}"
        return self._transaction(f"SET LOCAL {limit}")

    def forget_erased_rows(self, *, only_if_owed: bool = False) -> None:
        """Empties SQLite's log, which still holds what was deleted. If it is busy, that is owed."""
        if self.is_sqlite and (self._owes_forgetting or not only_if_owed):
            with closing(sqlite3.connect(str(self.url.database), timeout=2)) as connection:
                busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            self._owes_forgetting = bool(busy)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _write_sqlite(self) -> Iterator[Connection]:
        # Writers queue here, where they hold none of the connections that readers need.
        if not self._sqlite_writer.acquire(timeout=_SQLITE_WAIT_SECONDS):
            raise _unavailable("another write has not ended")
        try:
            # A deferred transaction that reads and then writes fails at once if another process
            # wrote in between. An immediate one waits its turn.
            with self._transaction("BEGIN IMMEDIATE") as connection:
                yield connection
        finally:
            self._sqlite_writer.release()

    @contextmanager
    def _transaction(self, opening: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(opening)
                yield connection
        except _OUTAGES as error:
            raise _unavailable(str(getattr(error, "orig", error)).partition("\n")[0]) from error


def _unavailable(cause: str) -> UnavailableError:
    message = f"The database cannot be used just now: {cause}"
    return UnavailableError("database_unavailable", message)


def _parse(text: str | URL) -> URL:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        url = None
    if url and url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        return url.set(drivername="postgresql+psycopg")
    if url and url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise InputError(
        "invalid_setting",
        "LABELSIEVE_DATABASE_URL must look like postgresql://user:password@host/name "
        "or sqlite:///path.",
    )


def _postgres(url: URL) -> Engine:
    options = {"connect_timeout": 5, "client_encoding": "utf8", "keepalives_idle": 30}
    # A prepared statement comes to use one plan for a common value and for a rare one.
    arguments = {**options, "prepare_threshold": None}
    return create_engine(url, pool_pre_ping=True, connect_args=arguments, **_POOL)


def _sqlite(url: URL) -> Engine:
    engine = create_engine(url, connect_args={"timeout": _SQLITE_WAIT_SECONDS}, **_POOL)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None  # `Database` says BEGIN itself.
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine
