"""API keys, and the sign-ins that stand for them in a browser."""

import hashlib
import re
import secrets

from sqlalchemy import Connection, delete, func, insert, select, update

from labelsieve.db.tables import api_keys, sign_ins
from labelsieve.db.types import Now, could_be_id, moment, new_id
from labelsieve.errors import InputError, NotFoundError, UnauthorizedError
from labelsieve.schemas.keys import Key
from labelsieve.services.access.records import Record
from labelsieve.services.platform.backend import Backend, Scope

SIGN_IN_SECONDS = 14 * 24 * 3600

_live_keys = select(api_keys).where(api_keys.c.revoked_at.is_(None))


def create(backend: Backend, name: str, workspace: str, *, read_only: bool = False) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", workspace):
        raise InputError(
            "invalid_workspace",
            f"{workspace!r} cannot name a workspace. Use a-z, digits, - and _, up to 63 of them.",
        )
    if not name.strip() or not name.isprintable():
        raise InputError("invalid_name", "A key's name must be printable text.")
    secret = f"lsk_{secrets.token_urlsafe(32)}"
    values = {"workspace": workspace, "name": name, "read_only": read_only}
    with backend.db.write() as connection:
        connection.execute(
            insert(api_keys).values(id=new_id("key"), digest=_hash(secret), **values)
        )
    return secret


def list_all(backend: Backend) -> list[Key]:
    with backend.db.read() as connection:
        return [_present(key) for key in connection.execute(select(api_keys).order_by("id"))]


def revoke(backend: Backend, key_id: str) -> None:
    statement = update(api_keys).where(api_keys.c.id == key_id)
    statement = statement.values(revoked_at=func.coalesce(api_keys.c.revoked_at, Now()))
    with backend.db.write() as connection:
        if not could_be_id(key_id) or not connection.execute(statement).rowcount:
            raise NotFoundError(
                "key_not_found", "No key has that id. `labelsieve keys list` shows the ids."
            )


def required(backend: Backend) -> bool:
    """Revoked keys count, so that revoking the last one never throws a server open."""
    with backend.db.read() as connection:
        return connection.scalar(select(api_keys.c.id).limit(1)) is not None


def authenticate(backend: Backend, secret: str) -> Scope:
    with backend.db.read() as connection:
        return _scope(backend, _find(connection, secret))


def sign_in(backend: Backend, secret: str, replacing: str = "") -> str:
    """Returns a token for a cookie, so that the browser never keeps the key itself.

    `replacing` is the browser's token so far, which nobody could sign out once it is overwritten.
    """
    token = secrets.token_urlsafe(32)
    with backend.db.write() as connection:
        key = _find(connection, secret)
        ended = (sign_ins.c.expires_at < Now()) | (sign_ins.c.digest == _hash(replacing))
        connection.execute(delete(sign_ins).where(ended))
        connection.execute(
            insert(sign_ins).values(
                digest=_hash(token), key_id=key.id, expires_at=Now() + SIGN_IN_SECONDS
            )
        )
    return token


def signed_in(backend: Backend, token: str) -> Scope | None:
    query = _live_keys.join(sign_ins).where(
        sign_ins.c.digest == _hash(token), sign_ins.c.expires_at > Now()
    )
    with backend.db.read() as connection:
        key = connection.execute(query).first()
    return None if key is None else _scope(backend, key)


def sign_out(backend: Backend, token: str) -> None:
    with backend.db.write() as connection:
        connection.execute(delete(sign_ins).where(sign_ins.c.digest == _hash(token)))


def _find(connection: Connection, secret: str) -> Record:
    key = connection.execute(_live_keys.where(api_keys.c.digest == _hash(secret))).first()
    if key is None:
        raise UnauthorizedError("invalid_key", "That key is unknown, or has been revoked.")
    return key


def _hash(secret: str) -> str:
    # A secret holds 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _scope(backend: Backend, key: Record) -> Scope:
    return Scope(backend, key.workspace, key_name=key.name, read_only=key.read_only)


def _present(key: Record) -> Key:
    return Key(
        id=key.id,
        name=key.name,
        workspace=key.workspace,
        read_only=key.read_only,
        created_at=moment(key.created_at),
        revoked_at=key.revoked_at and moment(key.revoked_at),
    )
