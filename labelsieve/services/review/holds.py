"""Which row each reviewer has open, so that two at once are shown different rows.

A hold only steers who is shown what. A decision's `expected` is what keeps two from clashing.
"""

from collections.abc import Sequence

from sqlalchemy import delete, insert, select

from labelsieve.db.tables import row_holds
from labelsieve.db.types import Now
from labelsieve.services.access.records import find_dataset
from labelsieve.services.platform.backend import Scope

HOLD_SECONDS = 120


def take(scope: Scope, dataset_id: str, reviewer: str, rows: Sequence[int]) -> int | None:
    """Holds the first of `rows` that nobody else has open, in place of the reviewer's last row."""
    own = row_holds.c.dataset_id == dataset_id
    with scope.db.write() as connection:
        find_dataset(connection, scope, dataset_id, lock=True)
        over = (row_holds.c.reviewer == reviewer) | (row_holds.c.until < Now())
        connection.execute(delete(row_holds).where(own, over))
        held = set(connection.scalars(select(row_holds.c.row).where(own)))
        if (row := next((row for row in rows if row not in held), None)) is not None:
            values = {"dataset_id": dataset_id, "row": row, "reviewer": reviewer}
            connection.execute(insert(row_holds).values(**values, until=Now() + HOLD_SECONDS))
    return row


def release(scope: Scope, dataset_id: str, reviewer: str, row: int) -> None:
    with scope.db.write() as connection:
        find_dataset(connection, scope, dataset_id, lock=True)
        statement = delete(row_holds).filter_by(dataset_id=dataset_id, reviewer=reviewer, row=row)
        connection.execute(statement)
