"""Stores the judge's answers with their dataset, and hands them to later jobs."""

from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import Connection, insert, select

from labelsieve.db.judge_tables import judge_answers
from labelsieve.db.tables import datasets
from labelsieve.db.types import to_json
from labelsieve.schemas.opinions import JudgeAnswer
from labelsieve.services.access.records import Record


def store(connection: Connection, dataset_id: str, answers: Iterable[JudgeAnswer]) -> None:
    if rows := [{"dataset_id": dataset_id, **answer.model_dump()} for answer in answers]:
        connection.execute(insert(judge_answers), rows)


def gather(connection: Connection, dataset: Record, file: Path) -> Path:
    """Writes the dataset's answers to `file`, one on a line.

    Each `labelsieve clean` uploads its file anew, so the dataset first takes over the answers of
    the workspace's other uploads of the same bytes. They are then its own, whichever is erased.
    """
    query = (
        select(judge_answers)
        .join(datasets)
        .where(datasets.c.workspace == dataset.workspace, datasets.c.sha256 == dataset.sha256)
        .where(datasets.c.hidden_since.is_(None))
        .order_by(datasets.c.id != dataset.id, judge_answers.c.number)
    )
    found: dict[tuple[str, str], JudgeAnswer] = {}
    taken_over = []
    for row in connection.execute(query):
        if (key := (row.prompt, row.question)) not in found:
            found[key] = JudgeAnswer.model_validate(row, from_attributes=True)
            if row.dataset_id != dataset.id:
                taken_over.append(found[key])
    store(connection, dataset.id, taken_over)
    file.write_text("".join(f"{to_json(answer)}\n" for answer in found.values()), encoding="utf-8")
    return file
