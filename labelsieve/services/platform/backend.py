"""The parts of a deployment, and who is using them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sqlalchemy import URL

from labelsieve import migrations
from labelsieve.db.engine import Database
from labelsieve.errors import UnavailableError, disk_full
from labelsieve.schemas.keys import DEFAULT_WORKSPACE
from labelsieve.services.platform.broker import Broker
from labelsieve.services.platform.scratch import scratch_folder
from labelsieve.services.platform.storage import Storage
from labelsieve.settings import Settings, load_settings


def open_database(settings: Settings) -> Database:
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings.scratch_dir.mkdir(exist_ok=True)
    except OSError as error:
        raise UnavailableError(
            "data_dir_unusable",
            f"The data directory {settings.data_dir} cannot be used: {error.strerror}. "
            "Set LABELSIEVE_DATA_DIR to a folder that you can write to.",
        ) from error
    default = URL.create("sqlite", database=str(settings.data_dir / "labelsieve.db"))
    return Database(settings.database_url or default, max(settings.lease_seconds, 10))


@dataclass(frozen=True)
class Backend:
    settings: Settings
    db: Database
    storage: Storage
    broker: Broker | None
    """None where jobs are claimed straight from the database."""
    scratch_dir: Path

    @classmethod
    def open(cls, settings: Settings) -> Self:
        db = open_database(settings)
        migrations.prepare(db)
        storage = Storage(settings.storage_url or str(settings.data_dir / "files"))
        broker = Broker(settings.broker_url) if settings.broker_url else None
        return cls(settings, db, storage, broker, settings.scratch_dir)

    @contextmanager
    def scratch(self, owner: str = "request") -> Iterator[Path]:
        """A temporary folder. It is in the data directory, because /tmp may be held in memory."""
        try:
            with scratch_folder(self.scratch_dir, owner) as folder:
                yield folder
        except OSError as error:
            if full := disk_full(error):
                raise full from error
            raise


@dataclass(frozen=True)
class Scope:
    """A backend as one caller may use it. Every query is confined to the workspace."""

    backend: Backend
    workspace: str = DEFAULT_WORKSPACE
    key_name: str | None = None
    read_only: bool = False
    operator: bool = False
    """Someone at this machine's command line, who may name any model or folder."""

    @property
    def db(self) -> Database:
        return self.backend.db

    @property
    def settings(self) -> Settings:
        return self.backend.settings


def operator_scope() -> Scope:
    """For a caller on this machine. It runs its own jobs, so it wakes no workers."""
    settings = load_settings().model_copy(update={"broker_url": None})
    return Scope(Backend.open(settings), operator=True)
