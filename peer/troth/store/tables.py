"""The store's tables as they stand after every migration."""

import sqlalchemy as sa

metadata = sa.MetaData()

log = sa.Table(
    "log",
    metadata,
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False, doc="An outcome's kind, or another event's tag."),
    sa.Column("recorded", sa.Double, nullable=False, doc="When it was committed, on the peer's own clock."),
    sa.Column("at", sa.Double, nullable=False, doc="When it happened, on that clock."),
    sa.Column("time", sa.Double, nullable=False, doc="Unix time, for people; decisions never use it."),
    sa.Column("context", sa.Text),
    sa.Column("subject", sa.Text),
    sa.Column("value", sa.Double),
    sa.Column("weight", sa.Double),
    sa.Column("outcome_id", sa.Text, nullable=False),
    sa.Column("source", sa.Text),
    sa.Column("detail", sa.LargeBinary, doc="MessagePack: what an outcome scored, or another event whole."),
    sa.Column("forgiven", sa.Boolean, nullable=False, server_default=sa.false()),
    # One index both finds a subject's history and refuses a repeated id.
    sa.Index("log_by_subject", "subject", "context", "outcome_id", unique=True),
)

totals = sa.Table(
    "totals",
    metadata,
    sa.Column("context", sa.Text, primary_key=True),
    sa.Column("subject", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("evidence", sa.LargeBinary, nullable=False, doc="MessagePack."),
    sqlite_with_rowid=False,
)

state = sa.Table(
    "state",
    metadata,
    sa.Column("seq", sa.Integer, nullable=False, doc="The last sequence number handed out."),
    sa.Column("folded", sa.Integer, nullable=False, doc="Outcomes up to this one are in the totals."),
    sa.Column("now", sa.Double, nullable=False, doc="The peer's clock at the last commit."),
    sa.Column("time", sa.Double, nullable=False, doc="Unix time at that moment."),
)
