"""Undoing bad marks. The rows stay in the log, flagged; each subject's evidence is worked out afresh."""

import time
from collections.abc import Callable, Iterable

import sqlalchemy as sa

from troth.engine.events import Observed, Restated
from troth.models.evidence import NOTHING
from troth.store.log import Log
from troth.store.rows import EVENT_COLUMNS, Entry, to_event
from troth.store.tables import log

_COUNTED = (log.c.kind == "rated") & ~log.c.forgiven
_HISTORY = (
    sa.select(*EVENT_COLUMNS, log.c.seq)
    .where(log.c.subject == sa.bindparam("subject"), log.c.context == sa.bindparam("context"), _COUNTED)
    .order_by(log.c.seq)
)
_FLAG = sa.update(log).where(log.c.seq == sa.bindparam("row")).values(forgiven=True)


def marked_since(store: Log, since: float, context: str | None) -> list[tuple[str, str]]:
    """The contexts and subjects that have a less than perfect outcome from `since` on."""
    query = (
        sa.select(log.c.context, log.c.subject).where(_COUNTED, log.c.at >= since, log.c.value < 1).distinct()
    )
    if context is not None:
        query = query.where(log.c.context == context)
    with store.reading() as connection:
        return [(row.context, row.subject) for row in connection.execute(query)]


def forgive(
    store: Log, subjects: Iterable[tuple[str, str]], is_mark: Callable[[Observed], bool], *, whole: bool
) -> list[Restated]:
    """Undo the marks of these (context, subject) pairs in one commit, and return the events logged.

    `whole` means a full pardon, which also sets aside what witnesses have said so far.
    """
    now = store.clock.now()
    events = []
    flagged = []
    with store.writing() as connection:
        for context, subject in subjects:
            evidence, undone = NOTHING, []
            for row in connection.execute(_HISTORY, {"subject": subject, "context": context}):
                outcome = to_event(row)
                assert isinstance(outcome, Observed)
                if is_mark(outcome):
                    undone.append(outcome)
                    flagged.append({"row": row.seq})
                else:
                    evidence = evidence.add(outcome.value, outcome.weight, outcome.at)
            if undone or whole:
                events.append(Restated(now, context, subject, evidence, tuple(undone), whole))
        if flagged:
            connection.execute(_FLAG, flagged)
        store.insert(connection, [Entry(event, time.time()) for event in events])
    return events
