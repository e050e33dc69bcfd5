"""The log, the totals of folded outcomes, and the peer's clock."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "log",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("recorded", sa.Double, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("context", sa.Text),
        sa.Column("subject", sa.Text),
        sa.Column("value", sa.Double),
        sa.Column("weight", sa.Double),
        sa.Column("outcome_id", sa.Text, nullable=False),
        sa.Column("source", sa.Text),
        sa.Column("detail", sa.LargeBinary),
        sa.Column("forgiven", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("block", sa.Integer, sa.Computed("seq >> 13", persisted=False)),
    )
    op.create_index("log_by_block", "log", ["block", "subject"])
    op.create_index("log_by_id", "log", ["outcome_id", "subject", "context"], unique=True)
    op.create_index("other_events_by_subject", "log", ["subject"], sqlite_where=sa.text("value IS NULL"))
    op.create_table(
        "totals",
        sa.Column("context", sa.Text, primary_key=True),
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("evidence", sa.LargeBinary, nullable=False),
        sqlite_with_rowid=False,
    )
    state = op.create_table(
        "state",
        sa.Column("seq", sa.Integer, nullable=False),
        sa.Column("folded", sa.Integer, nullable=False),
        sa.Column("now", sa.Double, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
    )
    op.bulk_insert(state, [{"seq": 0, "folded": 0, "now": 0.0, "time": 0.0}])
