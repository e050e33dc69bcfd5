"""Own evidence on its way out of one store and into another."""

import time
from collections.abc import Sequence

import msgspec
import sqlalchemy as sa

from troth.engine.events import Restated
from troth.errors import InvalidInput
from troth.models.evidence import Evidence
from troth.store import totals
from troth.store.log import Log
from troth.store.rows import OUTCOME_KINDS, Entry
from troth.store.tables import log
from troth.store.tables import totals as totals_table
from troth.types import MAX_BATCH, Exported, FoldedOutcomes, Outcome
from troth.values import quoted

_WORDS = {1.0: "good", 0.0: "bad"}


def export_page(store: Log, cursor: str) -> Exported:
    """Totals first, then the outcomes that count. A cursor is the last key or sequence number, as JSON."""
    try:
        after = msgspec.json.decode(cursor or '["", ""]', type=tuple[str, str] | int)
    except msgspec.DecodeError:
        raise InvalidInput(f"cursor {quoted(cursor)} did not come from an export") from None
    with store.reading() as connection:
        if isinstance(after, int):
            return _outcomes_page(connection, min(max(after, 0), 2**62))
        c = totals_table.c
        query = (
            sa.select(totals_table)
            .where(sa.tuple_(c.context, c.subject) > after)
            .order_by(c.context, c.subject)
        )
        rows = connection.execute(query.limit(MAX_BATCH)).all()
    to_unix = -store.clock.at(0)
    folded = [
        FoldedOutcomes(
            r.subject,
            r.context,
            r.id,
            msgspec.json.encode(totals.decode(r.evidence).shifted(to_unix)).decode(),
        )
        for r in rows
    ]
    return Exported(folded, [], msgspec.json.encode(rows[-1][:2] if rows else 0).decode())


def _outcomes_page(connection: sa.Connection, after: int) -> Exported:
    c = log.c
    query = sa.select(c.seq, c.kind, c.value, c.subject, c.context, c.weight, c.outcome_id, c.time, c.source)
    counted = query.where(c.seq > after, c.kind.in_(OUTCOME_KINDS), ~c.forgiven)
    rows = connection.execute(counted.order_by(c.seq).limit(MAX_BATCH)).all()
    outcomes = [
        Outcome(subject, _WORDS.get(value, str(value)) if kind == "rated" else kind, *rest)
        for _, kind, value, subject, *rest in rows
    ]
    return Exported([], outcomes, str(rows[-1].seq) if rows else None)


def read_totals(store: Log, folded: FoldedOutcomes) -> totals.Totals:
    """Exported totals, checked and moved onto our clock."""
    try:
        evidence = msgspec.json.decode(folded.totals, type=Evidence)
    except msgspec.DecodeError:
        evidence = Evidence()
    evidence = evidence.shifted(store.clock.at(0) - max(0, evidence.last - time.time()))
    if not (evidence.good + evidence.bad > 0 and evidence.plausible(store.clock.now())):
        raise InvalidInput(f"the totals of {quoted(folded.subject)} are not as `troth export` writes them")
    return totals.Totals(folded.id, evidence)


def import_totals(store: Log, arriving: Sequence[tuple[totals.Key, totals.Totals]]) -> list[Restated]:
    """Returns an event for each of the totals that the store had not seen."""
    events = []
    with store.writing() as connection:
        keys = {key for key, _ in arriving}
        all_held, unfolded = totals.read(connection, keys), totals.unfolded(connection, keys)
        for key, new in arriving:
            held = all_held.get(key)
            if held and held.id == new.id:
                continue
            both = held._replace(evidence=totals.merged(held.evidence, new.evidence)) if held else new
            evidence = totals.recount(both.evidence, unfolded[key].values())
            event = Restated(store.clock.now(), *key, evidence)
            if store.insert(connection, [Entry(event, time.time(), new.id)])[0]:
                all_held[key] = both
                events.append(event)
        totals.write(connection, all_held)
    return events
