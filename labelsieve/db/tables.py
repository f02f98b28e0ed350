"""Every table. Times are seconds since 1970. A change here needs a migration."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)

from labelsieve.db.types import JsonText, Now, Serial

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
    }
)


def _owner(name: str, target: str, **options: Any) -> Column[str]:
    return Column(name, Text, ForeignKey(target, ondelete="CASCADE"), nullable=False, **options)


def _with(column: str) -> dict[str, Any]:
    """Keeps an index to the rows that have a value in `column`."""
    return dict.fromkeys(("sqlite_where", "postgresql_where"), text(f"{column} IS NOT NULL"))


def _where(flag: str) -> dict[str, Any]:
    """Keeps an index to the rows in which `flag` is true."""
    return {"sqlite_where": text(f"{flag} = 1"), "postgresql_where": text(flag)}


api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("workspace", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("read_only", Boolean, nullable=False),
    Column("created_at", Double, nullable=False, default=Now()),
    Column("revoked_at", Double),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", Text, primary_key=True),
    _owner("key_id", "api_keys.id"),
    Column("expires_at", Double, nullable=False),
)

datasets = Table(
    "datasets",
    metadata,
    Column("id", Text, primary_key=True),
    Column("workspace", Text, nullable=False),
    Column("name", JsonText, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("rows", Integer, nullable=False),
    Column("columns", JsonText, nullable=False),
    Column("reading", JsonText, nullable=False),
    Column("profile", JsonText, nullable=False),
    Column("warnings", JsonText, nullable=False),
    # Set while the rows are loading or being erased. Users see only datasets without it.
    Column("hidden_since", Double),
    # The columns and options that were last chosen for it.
    Column("remembered", JsonText),
    Column("created_at", Double, nullable=False, default=Now()),
    Index(None, "workspace", "id"),
)

dataset_rows = Table(
    "dataset_rows",
    metadata,
    _owner("dataset_id", "datasets.id", primary_key=True),
    Column("row", Integer, primary_key=True),
    Column("cells", JsonText, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("workspace", Text, nullable=False),
    _owner("dataset_id", "datasets.id", index=True),
    Column("kind", Text, nullable=False),
    Column("parent_id", Text, ForeignKey("jobs.id", ondelete="SET NULL"), index=True),
    Column("spec", JsonText, nullable=False),
    # What a kind of job takes besides its spec, and gives besides its summary.
    Column("request", JsonText),
    Column("result", JsonText),
    Column("idempotency_key", Text),
    Column("request_digest", Text),
    Column("state", Text, nullable=False, default="queued", index=True),
    Column("attempt", Integer, nullable=False, default=0),
    Column("lost_attempts", Integer, nullable=False, default=0),
    Column("cancel_requested", Boolean, nullable=False, default=False),
    Column("published_at", Double),
    Column("lease_until", Double),
    Column("checkpoint", Text),
    Column("progress", JsonText),
    Column("warnings", JsonText, nullable=False),
    Column("error", JsonText),
    Column("summary", JsonText),
    Column("created_at", Double, nullable=False, default=Now()),
    Column("started_at", Double),
    Column("finished_at", Double),
    Index(None, "workspace", "id"),
    UniqueConstraint("workspace", "idempotency_key"),
)

metrics = Table(
    "metrics",
    metadata,
    _owner("job_id", "jobs.id", primary_key=True),
    Column("axis", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("measures", JsonText, nullable=False),
)

# Labels are numbers here: a score, or an index into the class names in the job's summary.
# The columns from `row` on are the fields of `FindingRecord`, by name.
findings = Table(
    "findings",
    metadata,
    _owner("job_id", "jobs.id", primary_key=True),
    Column("rank", Integer, primary_key=True),
    # The texts, case-folded in Python, because the databases' own rules for that differ.
    Column("search", Text, nullable=False),
    Column("row", Integer, nullable=False),
    Column("texts", JsonText, nullable=False),
    Column("given", Double),
    Column("suggested", Double),
    Column("smoothed", Double),
    Column("p_wrong", Double),
    Column("flagged", Boolean, nullable=False),
    Column("repairable", Boolean, nullable=False),
    Column("reason", JsonText),
    Column("neighbours", JsonText),
    Column("patterns", Integer),
    Column("held_out", Boolean),
    Column("issues", Integer),
    Column("consensus", Double),
    Column("confidence", Double),
    Column("unsure_rank", Integer),
    Column("votes", JsonText),
    Column("opinions", JsonText),
    Column("x", Double),
    Column("y", Double),
    Index(None, "job_id", "row", unique=True),
    Index(None, "job_id", "flagged", "rank"),
    Index(None, "job_id", "repairable", "rank"),
    Index(None, "job_id", "given", "rank"),
    Index(None, "job_id", "suggested", "rank"),
    Index("findings_flags_by_repair_idx", "job_id", "repairable", "rank", **_where("flagged")),
    Index(
        "findings_flags_by_kind_idx", "job_id", "given", "suggested", "rank", **_where("flagged")
    ),
    Index("findings_held_out_idx", "job_id", "rank", **_where("held_out")),
    Index("findings_issues_idx", "job_id", "rank", "issues", **_with("issues")),
    Index("findings_unsure_idx", "job_id", "unsure_rank", **_with("unsure_rank")),
    # A region is found by a scan of this narrow index, in the order of the ranking.
    Index("findings_map_idx", "job_id", "rank", "x", "y", **_with("x")),
)
SEARCH_INDEX = "findings_search_idx"
"""Of trigrams. Only a Postgres that offers pg_trgm has it, and any other database scans."""

# The columns from `row` on are the fields of `IssueRecord`.
issues = Table(
    "issues",
    metadata,
    _owner("job_id", "jobs.id", primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("row", Integer, nullable=False),
    Column("in_test_set", Boolean, nullable=False),
    Column("kind", Text, nullable=False),
    Column("score", Double, nullable=False),
    Column("reason", JsonText, nullable=False),
    Column("group", Integer),
    Column("group_rows", Integer),
    Column("leads", Boolean, nullable=False),
    # Set if the row is not this job's, but an earlier job's that a new row copies.
    Column("earlier_job_id", Text),
    Index(None, "job_id", "kind", "number"),
    Index(None, "job_id", "group", "kind", "number"),
)

# The rows of a job's separate test set that are flagged or have an issue. They go with either.
test_rows = Table(
    "test_rows",
    metadata,
    _owner("job_id", "jobs.id", primary_key=True),
    Column("rank", Integer, primary_key=True),
    _owner("dataset_id", "datasets.id", index=True),
    Column("row", Integer, nullable=False),
    Column("texts", JsonText, nullable=False),
    Column("given", Double),
    Column("suggested", Double),
    Column("p_wrong", Double, nullable=False),
    Column("flagged", Boolean, nullable=False),
    Column("reason", JsonText),
    Index(None, "job_id", "row"),
)

raters = Table(
    "raters",
    metadata,
    _owner("job_id", "jobs.id", primary_key=True),
    Column("rank", Integer, primary_key=True),
    Column("rater", JsonText, nullable=False),
)

class_merges = Table(
    "class_merges",
    metadata,
    Column("number", Serial, primary_key=True),
    _owner("dataset_id", "datasets.id", index=True),
    Column("label_column", JsonText, nullable=False),
    Column("merged", JsonText, nullable=False),
    Column("merged_into", JsonText, nullable=False),
    Column("change_id", Text, nullable=False),
    Column("decided_by", JsonText, nullable=False),
    Column("decided_at", Double, nullable=False, default=Now()),
    Column("undone_at", Double),
)

# Only ever added to. A row's newest entry that is not undone `stands`, unless it clears the row.
decisions = Table(
    "decisions",
    metadata,
    Column("number", Serial, primary_key=True),
    _owner("dataset_id", "datasets.id"),
    Column("label_column", JsonText, nullable=False),
    Column("row", Integer, nullable=False),
    Column("action", Text, nullable=False),
    Column("label", JsonText),
    Column("change_id", Text, nullable=False, index=True),
    Column("in_bulk", Boolean, nullable=False),
    Column("decided_by", JsonText, nullable=False),
    Column("decided_at", Double, nullable=False),
    Column("undone_by", JsonText),
    Column("undone_at", Double),
    Column("stands", Boolean, nullable=False),
    # Set if it came from an earlier upload, whose `decided_by` and `decided_at` it keeps.
    Column("carried_at", Double),
    Index(None, "dataset_id", "label_column", "row", "number"),
    Index(
        "decisions_standing_idx",
        "dataset_id",
        "label_column",
        "row",
        unique=True,
        **_where("stands"),
    ),
)

# The row that each reviewer has open on a page.
row_holds = Table(
    "row_holds",
    metadata,
    _owner("dataset_id", "datasets.id", primary_key=True),
    Column("row", Integer, primary_key=True),
    Column("reviewer", Text, nullable=False),
    Column("until", Double, nullable=False),
)

audits = Table(
    "audits",
    metadata,
    _owner("job_id", "jobs.id", primary_key=True),
    Column("design", JsonText, nullable=False),
)

audit_rows = Table(
    "audit_rows",
    metadata,
    _owner("job_id", "audits.job_id", primary_key=True),
    Column("row", Integer, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("stratum", Integer, nullable=False),
    # The job was told this row's true label, so the row says nothing about its flags.
    Column("verified", Boolean, nullable=False),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("host", Text, nullable=False),
    Column("device", Text, nullable=False),
    Column("threads", Integer, nullable=False),
    Column("started_at", Double, nullable=False, default=Now()),
    Column("seen_at", Double, nullable=False),
)
