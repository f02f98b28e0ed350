"""The tables behind webhooks, the quota and the queue's order. A change here needs a migration."""

from sqlalchemy import BigInteger, Column, Double, ForeignKey, Index, Integer, Table, Text

from labelsieve.db.tables import jobs, metadata

# Made with its job, so that the job cannot end, in any way, without its webhook falling due.
webhook_deliveries = Table(
    "webhook_deliveries",
    metadata,
    Column("job_id", Text, ForeignKey(jobs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("state", Text, nullable=False, default="pending", index=True),
    Column("attempts", Integer, nullable=False, default=0),
    # No attempt starts before this: the back-off, or the lease of one that is under way.
    Column("due_at", Double, nullable=False, default=0),
    Column("attempted_at", Double),
    Column("status", Integer),
    Column("error", Text),
)

# What the storage has said of each succeeded job's model, so that it is asked only once.
model_sizes = Table(
    "model_sizes",
    metadata,
    Column("job_id", Text, ForeignKey(jobs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("bytes", BigInteger, nullable=False),
)

Index(None, jobs.c.workspace, jobs.c.started_at)
