"""Keeping the store bounded: rows past the horizon leave the log, and their outcomes join the totals.

Overrides, priors and blocks stay in the log for as long as they stand.
"""

from collections.abc import Callable, Sequence

import sqlalchemy as sa

from troth.engine.events import Blocked, Event, Observed, Overridden, PriorSet
from troth.models.evidence import NOTHING
from troth.store import totals
from troth.store.log import Log
from troth.store.retention import Retention
from troth.store.rows import EVENT_COLUMNS, to_event
from troth.store.tables import log, state
from troth.store.tables import totals as totals_table

ROWS_AT_ONCE = 2_000

_STANDING_KINDS = [kind.__struct_config__.tag for kind in (Overridden, PriorSet, Blocked)]
_DELETE_ALIKE = sa.delete(log).where(
    log.c.value.is_(None),  # lets SQLite use the index of events that are not outcomes
    log.c.subject == sa.bindparam("subject"),
    log.c.context.is_(sa.bindparam("context")),
    log.c.kind == sa.bindparam("kind"),
    log.c.seq <= sa.bindparam("last"),
)


def due_through(store: Log, retention: Retention) -> int:
    """The last of the next few rows that are past the horizon; 0 if none is."""
    with store.reading() as connection:
        folded, newest = connection.execute(sa.select(state.c.folded, state.c.seq)).one()
        oldest = sa.select(log.c.seq, log.c.recorded).where(log.c.seq > folded).order_by(log.c.seq)
        rows = oldest.limit(ROWS_AT_ONCE).subquery()
        past = (rows.c.seq <= newest - retention.outcomes) | (
            rows.c.recorded < store.clock.now() - retention.horizon
        )
        return connection.scalar(sa.select(sa.func.max(rows.c.seq)).where(past)) or 0


def fold(store: Log, through: int) -> list[Event]:
    """Nothing that the engine holds changes, so there are no events."""
    with store.writing() as connection:
        span = (log.c.seq > connection.scalar(sa.select(state.c.folded))) & (log.c.seq <= through)
        query = sa.select(*EVENT_COLUMNS, log.c.seq, log.c.outcome_id, log.c.forgiven).where(span)
        rows = connection.execute(query.order_by(log.c.seq)).all()
        changed = totals.read(connection, {(r.context, r.subject) for r in rows if r.kind == "rated"})
        for row in rows:
            event = to_event(row)
            if isinstance(event, Observed) and event.kind == "rated" and not row.forgiven:
                key = event.context, event.subject
                first_id, so_far = changed.get(key) or (row.outcome_id, NOTHING)
                changed[key] = totals.Totals(first_id, totals.recount(so_far, [event]))
            elif row.kind in _STANDING_KINDS:
                last = row.seq - 1 if _stands(event, store.clock.now()) else row.seq
                alike = {"subject": row.subject, "context": row.context, "kind": row.kind, "last": last}
                connection.execute(_DELETE_ALIKE, alike)
        totals.write(connection, changed)
        connection.execute(sa.delete(log).where(span, log.c.kind.not_in(_STANDING_KINDS)))
        connection.execute(sa.update(state).values(folded=through))
    return []


def _stands(event: Event, now: float) -> bool:
    if isinstance(event, Overridden):
        return event.allow is not None and (event.until is None or event.until > now)
    return (
        event.blocked
        if isinstance(event, Blocked)
        else isinstance(event, PriorSet) and event.base_rate is not None
    )


def count_totals(store: Log) -> int:
    with store.reading() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(totals_table)) or 0


def totals_after(store: Log, key: totals.Key) -> list[totals.Key]:
    c = totals_table.c
    query = sa.select(c.context, c.subject).where(sa.tuple_(c.context, c.subject) > key)
    with store.reading() as connection:
        return [
            (r.context, r.subject)
            for r in connection.execute(query.order_by(c.context, c.subject).limit(ROWS_AT_ONCE))
        ]


def sweep(store: Log, keys: Sequence[totals.Key], forgotten: Callable[[totals.Key], bool]) -> list[Event]:
    """Drop the totals of subjects that have left memory, or one-off subjects would fill the disk."""
    with store.writing() as connection:
        totals.delete(connection, filter(forgotten, keys))
    return []
