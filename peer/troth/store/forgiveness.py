"""Undoing bad marks. The rows stay in the log, flagged; each subject's evidence is worked out afresh."""

import time
from collections.abc import Callable, Collection

import sqlalchemy as sa

from troth.engine.events import Observed, Restated
from troth.models.evidence import NOTHING
from troth.store import totals
from troth.store.log import Log
from troth.store.rows import Entry
from troth.store.tables import log

_FLAG = sa.update(log).where(log.c.seq == sa.bindparam("row")).values(forgiven=True)


def marked_since(store: Log, since: float, context: str | None) -> list[totals.Key]:
    """The contexts and subjects that have a less than perfect outcome from `since` on."""
    query = sa.select(log.c.context, log.c.subject).where(totals.COUNTED, log.c.at >= since, log.c.value < 1)
    if context is not None:
        query = query.where(log.c.context == context)
    with store.reading() as connection:
        return [(row.context, row.subject) for row in connection.execute(query.distinct())]


def forgive(
    store: Log, subjects: Collection[totals.Key], is_mark: Callable[[Observed], bool], *, whole: bool
) -> list[Restated]:
    """Undo these subjects' marks in one commit, and return the events logged.

    `whole` means a full pardon, which also clears folded marks and sets aside what witnesses have said.
    """
    now = store.clock.now()
    events = []
    flagged: list[dict[str, int]] = []
    with store.writing() as connection:
        all_folded = totals.read(connection, subjects)
        for key, kept in totals.unfolded(connection, subjects).items():
            folded = all_folded.get(key)
            if folded and whole and folded.evidence.bad:
                folded = folded._replace(evidence=totals.good_part(folded.evidence))
                totals.write(connection, {key: folded})
            undone = {seq: kept.pop(seq) for seq in list(kept) if is_mark(kept[seq])}
            flagged += ({"row": seq} for seq in undone)
            if undone or whole:
                evidence = totals.recount(folded.evidence if folded else NOTHING, kept.values())
                events.append(Restated(now, *key, evidence, tuple(undone.values()), whole))
        if flagged:
            connection.execute(_FLAG, flagged)
        store.insert(connection, [Entry(event, time.time()) for event in events])
    return events
