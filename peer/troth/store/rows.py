"""Events as rows of the log, and back."""

from typing import Any, get_args

from msgspec import Struct, msgpack

from troth.engine.events import Blocked, Event, Observed
from troth.models.evidence import Recommendation
from troth.store.tables import log
from troth.types import Kind

OUTCOME_KINDS = frozenset(get_args(Kind))
EVENT_COLUMNS = (log.c.kind, log.c.at, log.c.context, log.c.subject, log.c.value, log.c.weight, log.c.detail)
WRITTEN = (log.c.seq, log.c.recorded, log.c.time, log.c.outcome_id, log.c.source, *EVENT_COLUMNS)

_heard = msgpack.Decoder(tuple[Recommendation, ...])
_event = msgpack.Decoder(Event)


class Entry(Struct, frozen=True, gc=False):
    """An event, with what only the log needs to know of it."""

    event: Event
    time: float
    outcome_id: str | None = None
    source: str | None = None


def to_row(seq: int, recorded: float, run: str, entry: Entry) -> tuple[Any, ...]:
    """Values for the WRITTEN columns. A row without an id gets one, so that an export imports only once."""
    e = entry.event
    noted = seq, recorded, entry.time, entry.outcome_id or f"{run}{seq:x}", entry.source
    if isinstance(e, Observed):
        heard = msgpack.encode(e.heard) if e.heard else None
        return *noted, e.kind, e.at, e.context, e.subject, e.value, e.weight, heard
    context, subject = (None, e.witness) if isinstance(e, Blocked) else (e.context, e.subject)
    return *noted, e.__struct_config__.tag, e.at, context, subject, None, None, msgpack.encode(e)


def to_event(row: Any) -> Event:
    """The event in a row that starts with EVENT_COLUMNS."""
    kind, at, context, subject, value, weight, detail = row[:7]
    if kind in OUTCOME_KINDS:
        return Observed(at, context, subject, value, weight, kind, _heard.decode(detail) if detail else ())
    event: Event = _event.decode(detail)
    return event
