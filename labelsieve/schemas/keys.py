"""API keys. The key itself is shown once, when it is made, and only its hash is kept."""

from datetime import datetime

from labelsieve.schemas.common import Schema

DEFAULT_WORKSPACE = "default"


class Key(Schema):
    id: str
    name: str
    workspace: str
    read_only: bool
    created_at: datetime
    revoked_at: datetime | None
