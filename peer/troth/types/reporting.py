"""Looking at a peer: its subjects, witnesses, events and state."""

from msgspec import Struct

from troth.types.deciding import Decision
from troth.types.requests import MAX_BATCH, Request
from troth.values import DEFAULT_CONTEXT, check_range


class SubjectsRequest(Request):
    context: str | None = None
    search: str = ""
    denied: bool = False
    offset: int = 0
    limit: int = 100

    def __post_init__(self) -> None:
        check_range("offset", self.offset, 0, 10**12)
        check_range("limit", self.limit, 1, MAX_BATCH)


class Subjects(Struct, frozen=True):
    subjects: list[Decision]
    """By context, then by name, as things stand: nobody is asked."""
    total: int


class HistoryRequest(Request):
    subject: str
    context: str = DEFAULT_CONTEXT
    limit: int = 100

    def __post_init__(self) -> None:
        check_range("limit", self.limit, 1, MAX_BATCH)


class PastOutcome(Struct, frozen=True, gc=False):
    time: float
    kind: str
    value: float
    weight: float
    id: str
    source: str | None
    forgiven: bool


class History(Struct, frozen=True):
    outcomes: list[PastOutcome]
    """Newest first."""


class WitnessSummary(Struct, frozen=True):
    """How one witness has served this peer in one context."""

    witness: str
    context: str
    named: bool
    blocked: bool
    proven: bool
    reliability: float
    asked: int
    answered: int
    knew: int


class Witnesses(Struct, frozen=True):
    witnesses: list[WitnessSummary]


class EventsRequest(Request):
    after: int | None = None
    """The `next` of the previous answer; None starts from now, and 0 from the oldest event kept."""
    wait: float = 0.0
    """How long to hold the call while there is nothing new."""

    def __post_init__(self) -> None:
        check_range("wait", self.wait, 0, 20)


class Notice(Struct, frozen=True, gc=False):
    """Something that an operator would want to know."""

    time: float
    """Unix seconds."""
    kind: str
    """`denied`, `would_deny` (in shadow mode), `allowed` or `alarm`."""
    message: str
    decision: Decision | None = None


class Events(Struct, frozen=True):
    events: list[Notice]
    next: int
    missed: int
    """Events that were dropped before this reader came for them."""


class RecentDecisions(Struct, frozen=True):
    decisions: list[Notice]
    """The latest checks, newest first."""


class Connection(Struct, frozen=True):
    witness: str
    address: str
    state: str
    """`connecting`, `connected`, `refused`, `unreachable` or `muted`."""
    detail: str


class Status(Struct, frozen=True):
    id: str
    version: str
    uptime: float
    listen: str | None
    """Where other peers reach this one; None if it only asks."""
    http: str | None
    grpc: str | None
    """With `http`, where the local service reaches this peer; None if that door is closed."""
    subjects: int
    recommendations: int
    contexts: list[str]
    shadow: list[str]
    """The contexts in shadow mode."""
    connections: list[Connection]
    askers: int
    """How many members hold a stream open to this peer."""
    registry: str | None
    """`joined`, or what went wrong; None without a registry."""
    problems: list[str]
