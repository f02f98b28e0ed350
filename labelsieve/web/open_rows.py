"""Gives each browser a row that no other has open."""

import re
import secrets
from collections.abc import Sequence

from fastapi import Request, Response

from labelsieve.services.platform.backend import Scope
from labelsieve.services.review import holds

_COOKIE = "labelsieve_reviewer"


class Reviewer:
    """One browser. Keys cannot tell people apart, since a team may share one, or have none."""

    def __init__(self, request: Request, caller: Scope, dataset_id: str) -> None:
        sent = request.cookies.get(_COOKIE, "")
        self._id = sent if re.fullmatch("[0-9a-f]{16}", sent) else secrets.token_hex(8)
        self._caller, self._dataset_id = caller, dataset_id

    def take(self, rows: Sequence[int]) -> int | None:
        """The first of `rows` that is free. Someone who can only read takes it from nobody."""
        if self._caller.read_only or not rows:
            return next(iter(rows), None)
        return holds.take(self._caller, self._dataset_id, self._id, rows)

    def release(self, row: int) -> None:
        holds.release(self._caller, self._dataset_id, self._id, row)

    def remembered(self, response: Response) -> Response:
        response.set_cookie(_COOKIE, self._id, httponly=True)
        return response
