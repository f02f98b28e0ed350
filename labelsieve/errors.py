"""The errors a user can meet. Each has a stable `code` and says what is wrong and what to do."""

import errno
import re

# numpy and safetensors report a failed write in words only.
_NO_ROOM = re.compile(r"No space left|quota exceeded|File too large|requested and \d+ written")


class LabelsieveError(Exception):
    """A failure that can be shown as it is. `status` is the HTTP status it is answered with."""

    status = 500

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class InputError(LabelsieveError):
    """A file, spec or argument cannot be used as given."""

    status = 422


class LimitError(InputError):
    """The input is past one of the configured limits."""

    status = 413


class NotFoundError(InputError):
    status = 404


class ConflictError(InputError):
    """The request is sound, but the dataset or job is not in a state that allows it."""

    status = 409


class UnauthorizedError(InputError):
    status = 401


class ForbiddenError(InputError):
    status = 403


class BusyError(LabelsieveError):
    """Too many requests or queued jobs. It is worth trying again in `retry_after` seconds."""

    status = 429
    retry_after = 5


class UnavailableError(LabelsieveError):
    """Something labelsieve relies on is out of reach: the database, a model, disk space."""

    status = 503


def disk_full(error: BaseException) -> UnavailableError | None:
    """The error to show in place of `error`, if that came from a full disk."""
    full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    if full or (not isinstance(error, LabelsieveError) and _NO_ROOM.search(str(error))):
        return UnavailableError(
            "disk_full", "The disk is full. Free some space, or delete old datasets, and try again."
        )
    return None
