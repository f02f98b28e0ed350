"""Whether the parts of a deployment answer."""

from collections.abc import Callable

from labelsieve import migrations
from labelsieve.errors import LabelsieveError
from labelsieve.services.jobs import workers
from labelsieve.services.platform.backend import Backend


def check(backend: Backend) -> dict[str, str]:
    """For each part, `ok` or the code of what is wrong."""

    def database() -> None:
        with backend.db.read() as connection:
            migrations.stored_revision(connection)

    parts = {"database": _outcome(database), "storage": _outcome(backend.storage.check)}
    if broker := backend.broker:
        parts["broker"] = _outcome(lambda: broker.waiting("jobs"))
        if parts["database"] == parts["broker"] == "ok":
            parts["broker"] = _outcome(lambda: workers.check_not_stuck(backend))
    return parts


def _outcome(probe: Callable[[], object]) -> str:
    try:
        probe()
    except LabelsieveError as error:
        return error.code
    return "ok"
