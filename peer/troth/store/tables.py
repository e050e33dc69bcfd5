"""The store's tables as they stand after every migration."""

import sqlalchemy as sa

BLOCK_BITS = 13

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
    sa.Column("block", sa.Integer, sa.Computed(f"seq >> {BLOCK_BITS}", persisted=False)),
    # A commit costs as many pages as it touches, and an index by subject alone would scatter its rows.
    # So a subject is looked up in each block, and ids, which mostly count up, lead their index.
    sa.Index("log_by_block", "block", "subject"),
    sa.Index("log_by_id", "outcome_id", "subject", "context", unique=True),
    sa.Index("other_events_by_subject", "subject", sqlite_where=sa.text("value IS NULL")),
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

_blocks = sa.select(state.c.folded.bitwise_rshift(BLOCK_BITS).label("block")).cte("blocks", recursive=True)
_blocks = _blocks.union_all(
    sa.select(_blocks.c.block + 1).where(
        _blocks.c.block < sa.select(state.c.seq.bitwise_rshift(BLOCK_BITS)).scalar_subquery()
    )
)
UNFOLDED_BLOCKS = log.c.block.in_(sa.select(_blocks.c.block))
"""True of every outcome in the log. A query by subject needs it, or it reads them all."""
