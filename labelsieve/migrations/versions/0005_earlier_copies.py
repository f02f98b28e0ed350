"""An issue can name a row of an earlier job."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("issues", sa.Column("earlier_job_id", sa.Text(), nullable=True))
