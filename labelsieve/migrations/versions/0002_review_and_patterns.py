"""Patterns among findings, what a dataset remembers, carried decisions and held rows."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("findings", sa.Column("patterns", sa.Integer(), nullable=True))
    op.add_column("datasets", sa.Column("remembered", sa.Text(), nullable=True))
    op.add_column("decisions", sa.Column("carried_at", sa.Double(), nullable=True))
    op.create_table(
        "row_holds",
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("row", sa.Integer(), nullable=False),
        sa.Column("reviewer", sa.Text(), nullable=False),
        sa.Column("until", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", "row", name="row_holds_pkey"),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name="row_holds_dataset_id_fkey", ondelete="CASCADE"
        ),
    )
