"""The judge's answers, kept so that none is paid for twice. A change here needs a migration."""

from sqlalchemy import Column, ForeignKey, Table, Text

from labelsieve.db.tables import datasets, metadata
from labelsieve.db.types import JsonText, Serial

# The columns from `prompt` on are the fields of `JudgeAnswer`. Two jobs that run at once may both
# store an answer to one question, and then the earlier one counts.
judge_answers = Table(
    "judge_answers",
    metadata,
    Column("number", Serial, primary_key=True),
    Column(
        "dataset_id",
        Text,
        ForeignKey(datasets.c.id, ondelete="CASCADE"),
        nullable=False,
        index=True,
    ),
    Column("prompt", Text, nullable=False),
    Column("question", Text, nullable=False),
    Column("label", JsonText),
    Column("reason", JsonText),
)
