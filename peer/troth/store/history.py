"""Reading outcomes back out of the log, for people."""

import sqlalchemy as sa

from troth.store.log import Log
from troth.store.rows import OUTCOME_KINDS
from troth.store.tables import UNFOLDED_BLOCKS, log
from troth.types import PastOutcome


def latest_outcomes(store: Log, subject: str, context: str, limit: int) -> list[PastOutcome]:
    c = log.c
    query = (
        sa.select(c.time, c.kind, c.value, c.weight, c.outcome_id, c.source, c.forgiven)
        .where(UNFOLDED_BLOCKS, c.subject == subject, c.context == context, c.kind.in_(OUTCOME_KINDS))
        .order_by(c.block.desc(), c.seq.desc())
        .limit(limit)
    )
    with store.reading() as connection:
        return [PastOutcome(*row) for row in connection.execute(query)]
