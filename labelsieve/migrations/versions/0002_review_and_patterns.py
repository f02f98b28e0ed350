"""Patterns among findings, and what a dataset remembers."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("findings", sa.Column("patterns", sa.Integer(), nullable=True))
    op.add_column("datasets", sa.Column("remembered", sa.Text(), nullable=True))
