"""Connections and transactions, on SQLite and on Postgres."""

import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress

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
_VACUUM_PAGES = 4096
_QUICK_VACUUM_BYTES = 256 << 20
"""A larger file is rewritten only by `labelsieve migrate`, since no write gets in meanwhile."""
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
        if self.is_sqlite:  # Closing the last connection moves the log into the database's file.
            weakref.finalize(self, self._engine.dispose)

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
        """Shrinks SQLite's file, and empties its log, which still holds what was deleted.

        If the database is busy, that is owed.
        """
        if not self.is_sqlite or (only_if_owed and not self._owes_forgetting):
            return
        self._owes_forgetting = True
        with suppress(sqlite3.OperationalError), self._plain_sqlite(2) as connection:
            live = _pragma(connection, "page_count") - _pragma(connection, "freelist_count")
            if live * _pragma(connection, "page_size") < _QUICK_VACUUM_BYTES:
                self._make_shrinkable(connection)
            while _pragma(connection, "auto_vacuum") and _pragma(connection, "freelist_count"):
                with self._sqlite_writer:  # A little at a time, so that other writers get in.
                    connection.executescript(f"PRAGMA incremental_vacuum({_VACUUM_PAGES})")
        with self._plain_sqlite(2) as connection:
            busy = _pragma(connection, "wal_checkpoint(TRUNCATE)")
            unshrunk = _pragma(connection, "auto_vacuum") and _pragma(connection, "freelist_count")
        self._owes_forgetting = bool(busy or unshrunk)

    def make_shrinkable(self) -> None:
        """Rewrites an SQLite file from 0.1.0, once. Until then it can only reuse erased space."""
        if self.is_sqlite:
            try:
                with self._plain_sqlite(_SQLITE_WAIT_SECONDS) as connection:
                    self._make_shrinkable(connection)
            except sqlite3.OperationalError as error:
                raise _unavailable(str(error)) from error

    def close(self) -> None:
        self._engine.dispose()

    def _make_shrinkable(self, connection: sqlite3.Connection) -> None:
        if not _pragma(connection, "auto_vacuum"):
            with self._sqlite_writer:
                connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")

    def _plain_sqlite(self, seconds: float) -> AbstractContextManager[sqlite3.Connection]:
        """A connection outside any transaction, which waits only `seconds` for a lock."""
        return closing(sqlite3.connect(str(self.url.database), timeout=seconds))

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


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchall()[0][0])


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
        # Only a new file can be told this, and telling any other would wait for its writer.
        if not _pragma(connection, "page_count"):
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine
