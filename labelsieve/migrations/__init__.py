"""Brings a database's tables to this version. Each step is a file in `versions/`."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from labelsieve.db.engine import Database
from labelsieve.errors import ConflictError

_FOLDER = Path(__file__).parent
_POSTGRES_LOCK = 0x51E7E

# Read from the file names (`0001_first_tables.py`), so that a start with nothing to migrate does
# not pay for importing Alembic.
REVISIONS = sorted(path.name[:4] for path in _FOLDER.glob("versions/[0-9]*.py"))


def stored_revision(connection: Connection) -> str | None:
    """None for an empty database. One that a newer version has written is refused."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if revision is not None and revision not in REVISIONS:
        raise ConflictError(
            "database_too_new",
            f"The database was written by a newer labelsieve (its schema is {revision}, and this "
            f"version knows up to {REVISIONS[-1]}). Upgrade labelsieve, or use another database.",
        )
    return revision


def migrate(database: Database) -> None:
    """Runs all missing steps in one transaction. Several processes may try at once."""
    from alembic import command
    from alembic.config import Config

    with database.write() as connection:
        if not database.is_sqlite:
            connection.execute(text(f"SELECT pg_advisory_xact_lock({_POSTGRES_LOCK})"))
        stored_revision(connection)
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
        command.upgrade(config, "head")


def prepare(database: Database) -> None:
    """Sets up an empty database and upgrades SQLite. Postgres is shared, so it waits to be told."""
    with database.read() as connection:
        revision = stored_revision(connection)
    if revision == REVISIONS[-1]:
        return
    if revision is not None and not database.is_sqlite:
        raise ConflictError(
            "database_outdated",
            "The database is from an older labelsieve. Back it up, then run `labelsieve migrate`.",
        )
    migrate(database)
