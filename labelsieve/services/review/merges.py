"""Classes that a person has said are one.

A merge is about classes and not rows, so it holds on top of every repair and decision, earlier or
later, and undoing it leaves those as they are.
"""

from collections.abc import Iterable

from sqlalchemy import Connection, insert, select, update

from labelsieve.db.tables import class_merges
from labelsieve.db.types import Now, moment, new_id
from labelsieve.errors import ConflictError, InputError
from labelsieve.labels.classes import Classes
from labelsieve.schemas.decisions import ClassMerge, MergeRequest
from labelsieve.services.access.records import Record, find_dataset
from labelsieve.services.platform.backend import Scope
from labelsieve.services.review.columns import allowed_labels, reviewed_column
from labelsieve.services.review.decision_log import signature
from labelsieve.services.review.decision_rules import in_turn


def merge(scope: Scope, dataset_id: str, asked: MergeRequest) -> ClassMerge:
    with scope.db.read() as connection:
        dataset = find_dataset(connection, scope, dataset_id)
        column = reviewed_column(connection, dataset, asked.column)
    kind = allowed_labels(scope, dataset, column).kind
    if not kind.class_names:
        raise InputError("wrong_task", f"Only classes can be merged, and these are {kind.plural}.")
    merged, into = (str(Classes(kind.class_names).parse(n)) for n in (asked.merged, asked.into))
    if merged == into:
        raise InputError(
            "same_class", f"{merged!r} cannot be merged into itself. Name two classes."
        )
    with scope.db.write() as connection:
        find_dataset(connection, scope, dataset_id, lock=True)
        earlier = names(connection, dataset_id, column.name)
        for name in (merged, into):
            if name in earlier:
                raise ConflictError(
                    "already_merged",
                    f"{name!r} has been merged into {earlier[name]!r}. Name that class, or undo "
                    "that merge first.",
                )
        by = signature(scope, asked.by)
        add(connection, dataset_id, column.name, [(merged, into, by)], new_id("chg"))
        return of_column(connection, dataset_id, column.name)[-1]


def standing(scope: Scope, dataset_id: str, column: str | None = None) -> list[ClassMerge]:
    """With no `column`, those of every label column."""
    with scope.db.read() as connection:
        find_dataset(connection, scope, dataset_id)
        return of_column(connection, dataset_id, column)


def of_column(connection: Connection, dataset_id: str, column: str | None) -> list[ClassMerge]:
    """Those that are not undone, oldest first."""
    query = select(class_merges).filter_by(dataset_id=dataset_id, undone_at=None)
    return [
        ClassMerge(
            change_id=each.change_id,
            column=each.label_column,
            merged=each.merged,
            into=each.merged_into,
            by=each.decided_by,
            at=moment(each.decided_at),
        )
        for each in connection.execute(query.order_by(class_merges.c.number))
        if column in (None, each.label_column)
    ]


def columns(connection: Connection, dataset_id: str) -> list[str]:
    """The label columns in which classes are merged."""
    query = select(class_merges.c.label_column).filter_by(dataset_id=dataset_id, undone_at=None)
    return list(connection.scalars(query.distinct()))


def names(connection: Connection, dataset_id: str, column: str | None) -> dict[str, str]:
    """The class that each merged class has become in the end."""
    final: dict[str, str] = {}
    if column is None:  # A job that predicts has none.
        return final
    for each in reversed(of_column(connection, dataset_id, column)):
        final[each.merged] = final.get(each.into, each.into)
    return final


def of_job(connection: Connection, job: Record) -> dict[str, str]:
    """As `names`, after the merges among the earlier rows that the job was checked against."""
    earlier = (job.summary.get("reference") or {}).get("merged", {})
    return in_turn([earlier, names(connection, job.dataset_id, job.spec["mapping"]["label"])])


def add(
    connection: Connection,
    dataset_id: str,
    column: str,
    made: Iterable[tuple[str, str, str]],
    change_id: str,
) -> None:
    """Each is a class, the class that it becomes, and who said so."""
    shared = {"dataset_id": dataset_id, "label_column": column, "change_id": change_id}
    for merged, into, by in made:
        values = {"merged": merged, "merged_into": into, "decided_by": by}
        connection.execute(insert(class_merges).values(**shared, **values))


def undo(connection: Connection, dataset_id: str, change_id: str) -> bool:
    """Whether the change merged any classes."""
    statement = update(class_merges).filter_by(dataset_id=dataset_id, change_id=change_id)
    return connection.execute(statement.values(undone_at=Now())).rowcount > 0
