"""What findings hold besides a label, issues, raters, merges, and more of the review's state."""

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
    _widen_findings()
    _create_issues()
    op.create_table(
        "raters",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("rater", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("job_id", "rank", name="raters_pkey"),
        _owner("raters", "job"),
    )
    op.create_table(
        "class_merges",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("label_column", sa.Text(), nullable=False),
        sa.Column("merged", sa.Text(), nullable=False),
        sa.Column("merged_into", sa.Text(), nullable=False),
        sa.Column("change_id", sa.Text(), nullable=False),
        sa.Column("decided_by", sa.Text(), nullable=False),
        sa.Column("decided_at", sa.Double(), nullable=False),
        sa.Column("undone_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("number", name="class_merges_pkey"),
        _owner("class_merges", "dataset"),
    )
    _index("class_merges", "dataset_id")


def _widen_findings() -> None:
    op.add_column("findings", sa.Column("held_out", sa.Boolean(), nullable=True))
    for name in ("issues", "unsure_rank"):
        op.add_column("findings", sa.Column(name, sa.Integer(), nullable=True))
    for name in ("consensus", "confidence", "x", "y"):
        op.add_column("findings", sa.Column(name, sa.Double(), nullable=True))
    for name in ("votes", "opinions"):
        op.add_column("findings", sa.Column(name, sa.Text(), nullable=True))
    op.create_index(
        "findings_held_out_idx",
        "findings",
        ["job_id", "rank"],
        sqlite_where=sa.text("held_out = 1"),
        postgresql_where=sa.text("held_out"),
    )
    for name, columns, filled in (
        ("findings_issues_idx", ["job_id", "rank", "issues"], "issues"),
        ("findings_unsure_idx", ["job_id", "unsure_rank"], "unsure_rank"),
        ("findings_map_idx", ["job_id", "rank", "x", "y"], "x"),
    ):
        where = sa.text(f"{filled} IS NOT NULL")
        op.create_index(name, "findings", columns, sqlite_where=where, postgresql_where=where)


def _create_issues() -> None:
    op.create_table(
        "issues",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("row", sa.Integer(), nullable=False),
        sa.Column("in_test_set", sa.Boolean(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("group", sa.Integer(), nullable=True),
        sa.Column("group_rows", sa.Integer(), nullable=True),
        sa.Column("leads", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("job_id", "number", name="issues_pkey"),
        _owner("issues", "job"),
    )
    _index("issues", "job_id", "kind", "number")
    _index("issues", "job_id", "group", "kind", "number")
    op.create_table(
        "test_rows",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("row", sa.Integer(), nullable=False),
        sa.Column("texts", sa.Text(), nullable=False),
        sa.Column("given", sa.Double(), nullable=True),
        sa.Column("suggested", sa.Double(), nullable=True),
        sa.Column("p_wrong", sa.Double(), nullable=False),
        sa.Column("flagged", sa.Boolean(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("job_id", "rank", name="test_rows_pkey"),
        _owner("test_rows", "job"),
        _owner("test_rows", "dataset"),
    )
    _index("test_rows", "dataset_id")
    _index("test_rows", "job_id", "row")


def _owner(table: str, owner: str) -> sa.ForeignKeyConstraint:
    name = f"{table}_{owner}_id_fkey"
    return sa.ForeignKeyConstraint([f"{owner}_id"], [f"{owner}s.id"], name=name, ondelete="CASCADE")


def _index(table: str, *columns: str) -> None:
    op.create_index(f"{table}_{'_'.join(columns)}_idx", table, columns)
