"""A subject's totals: what is left of its outcomes once they have been folded out of the log."""

from collections.abc import Collection, Iterable, Iterator
from operator import add
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import msgpack
from msgspec.structs import replace

from troth.engine.events import Observed
from troth.models.evidence import FAST, NOTHING, RECENT, SLOW, Evidence
from troth.store.rows import EVENT_COLUMNS, to_event
from troth.store.tables import UNFOLDED_BLOCKS, log, totals

COUNTED = (log.c.kind == "rated") & ~log.c.forgiven

decode = msgpack.Decoder(Evidence).decode

_DELETE = sa.delete(totals).where(
    totals.c.subject == sa.bindparam("s"), totals.c.context == sa.bindparam("c")
)
_REPLACE = sa.insert(totals).prefix_with("OR REPLACE")
_TOTALS = sa.select(totals)
_UNFOLDED = (
    sa.select(*EVENT_COLUMNS, log.c.seq).where(UNFOLDED_BLOCKS, COUNTED).order_by(log.c.block, log.c.seq)
)

Key = tuple[str, str]
"""A context and a subject."""


class Totals(NamedTuple):
    id: str
    """That of the first outcome folded in. It lets an import tell that it has seen these before."""
    evidence: Evidence


def _rows(connection: sa.Connection, query: Any, keys: Iterable[Key]) -> Iterator[Any]:
    """One statement for each context, since one for each subject would take most of the time."""
    subjects: dict[str, list[str]] = {}
    for context, subject in keys:
        subjects.setdefault(context, []).append(subject)
    columns = query.selected_columns
    for context, names in subjects.items():
        yield from connection.execute(query.where(columns.context == context, columns.subject.in_(names)))


def read(connection: sa.Connection, keys: Iterable[Key]) -> dict[Key, Totals]:
    rows = _rows(connection, _TOTALS, keys)
    return {(row.context, row.subject): Totals(row.id, decode(row.evidence)) for row in rows}


def write(connection: sa.Connection, changed: dict[Key, Totals]) -> None:
    """Totals with no outcomes left in them are deleted."""
    kept: list[dict[str, Any]] = [
        {"context": context, "subject": subject, "id": each.id, "evidence": msgpack.encode(each.evidence)}
        for (context, subject), each in changed.items()
        if each.evidence.count
    ]
    if kept:
        connection.execute(_REPLACE, kept)
    delete(connection, (key for key, each in changed.items() if not each.evidence.count))


def delete(connection: sa.Connection, keys: Iterable[Key]) -> None:
    if gone := [{"c": context, "s": subject} for context, subject in keys]:
        connection.execute(_DELETE, gone)


def unfolded(connection: sa.Connection, keys: Collection[Key]) -> dict[Key, dict[int, Observed]]:
    """Each subject's outcomes that count and are still in the log, in order, by sequence number."""
    found: dict[Key, dict[int, Observed]] = {key: {} for key in keys}
    for row in _rows(connection, _UNFOLDED, keys):
        if isinstance(event := to_event(row), Observed):
            found[event.context, event.subject][row.seq] = event
    return found


def recount(start: Evidence, outcomes: Iterable[Observed]) -> Evidence:
    for outcome in outcomes:
        start = start.add(outcome.value, outcome.weight, outcome.at)
    return start


def good_part(evidence: Evidence) -> Evidence:
    """Totals no longer tell outcomes apart, so forgiving them keeps the good weight and drops the bad."""
    count = round(evidence.count * evidence.good / (evidence.good + evidence.bad))
    if not count:
        return NOTHING
    good = NOTHING.add(1.0, evidence.good, evidence.first)
    return replace(good, count=count, recent=b"\xff" * min(count, RECENT), last=evidence.last)


def merged(one: Evidence, other: Evidence) -> Evidence:
    """Two runs of outcomes as one, taking the run that ended later to have followed the other."""
    older, newer = sorted((one, other), key=lambda evidence: evidence.last)
    fast, slow = (kept ** (newer.good + newer.bad) for kept in (FAST, SLOW))
    return replace(
        newer,
        count=older.count + newer.count,
        good=older.good + newer.good,
        bad=older.bad + newer.bad,
        grades=tuple(map(add, older.grades, newer.grades)),
        recent=(older.recent + newer.recent)[-RECENT:],
        first=min(older.first, newer.first),
        last_bad=max(older.last_bad, newer.last_bad),
        fast_good=older.fast_good * fast + newer.fast_good,
        fast_bad=older.fast_bad * fast + newer.fast_bad,
        slow_good=older.slow_good * slow + newer.slow_good,
        slow_bad=older.slow_bad * slow + newer.slow_bad,
        lapses=older.lapses + newer.lapses,
        last_lapse=max(older.last_lapse, newer.last_lapse),
    )
