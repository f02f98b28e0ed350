"""Webhooks' deliveries, models' sizes, and when each workspace last started a job."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "webhook_deliveries",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("attempted_at", sa.Double(), nullable=True),
        sa.Column("status", sa.Integer(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("job_id", name="webhook_deliveries_pkey"),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="webhook_deliveries_job_id_fkey", ondelete="CASCADE"
        ),
    )
    op.create_index("webhook_deliveries_state_idx", "webhook_deliveries", ["state"])
    op.create_table(
        "model_sizes",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("job_id", name="model_sizes_pkey"),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="model_sizes_job_id_fkey", ondelete="CASCADE"
        ),
    )
    op.create_index("jobs_workspace_started_at_idx", "jobs", ["workspace", "started_at"])
