"""Events as rows of the log, and back."""

from typing import Any, get_args

from msgspec import Struct, msgpack

from troth.engine.events import Event, Observed
from troth.models.evidence import Recommendation
from troth.store.tables import log
from troth.types import Kind

OUTCOME_KINDS = frozenset(get_args(Kind))
WRITTEN = (
    "seq",
    "kind",
    "at",
    "time",
    "context",
    "subject",
    "value",
    "weight",
    "outcome_id",
    "source",
    "detail",
)
EVENT_COLUMNS = (log.c.kind, log.c.at, log.c.context, log.c.subject, log.c.value, log.c.weight, log.c.detail)

_heard = msgpack.Decoder(tuple[Recommendation, ...])
_event = msgpack.Decoder(Event)


class Entry(Struct, frozen=True, gc=False):
    """An event, with what only the log needs to know of it."""

    event: Event
    time: float
    outcome_id: str | None = None
    source: str | None = None


def to_row(seq: int, entry: Entry) -> tuple[Any, ...]:
    """Values for the WRITTEN columns."""
    e = entry.event
    if isinstance(e, Observed):
        heard = msgpack.encode(e.heard) if e.heard else None
        return (
            seq,
            e.kind,
            e.at,
            entry.time,
            e.context,
            e.subject,
            e.value,
            e.weight,
            entry.outcome_id,
            entry.source,
            heard,
        )
    context, subject = getattr(e, "context", None), getattr(e, "subject", None)
    return (
        seq,
        e.__struct_config__.tag,
        e.at,
        entry.time,
        context,
        subject,
        None,
        None,
        None,
        None,
        msgpack.encode(e),
    )


def to_event(row: Any) -> Event:
    """The event in a row that starts with EVENT_COLUMNS."""
    kind, at, context, subject, value, weight, detail = row[:7]
    if kind in OUTCOME_KINDS:
        return Observed(at, context, subject, value, weight, kind, _heard.decode(detail) if detail else ())
    event: Event = _event.decode(detail)
    return event
