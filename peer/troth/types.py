"""Every request and answer of the local interfaces, defined once.

HTTP sends these as JSON, and `proto/troth/v1/local.proto` mirrors them field by field.
Ages and durations are in seconds.
"""

import math
from collections.abc import Container, Sized
from datetime import datetime
from typing import Literal

from msgspec import Struct

from troth.errors import InvalidInput
from troth.values import DEFAULT_CONTEXT, check_name, quoted

MAX_BATCH = 10_000
MAX_CANDIDATES = 1_000
MAX_WEIGHT = 1_000.0
MAX_ID_BYTES = 256

Kind = Literal["rated", "unreachable", "own_fault"]
"""Only a `rated` outcome moves trust. `unreachable` lowers availability; `own_fault` is only logged."""

_WORDS: dict[str, tuple[Kind, float]] = {
    "good": ("rated", 1.0),
    "bad": ("rated", 0.0),
    "unreachable": ("unreachable", 0.0),
    "own_fault": ("own_fault", 0.0),
}


def read_outcome(outcome: str | float) -> tuple[Kind, float]:
    """The kind of an outcome and its value from 0 (bad) to 1 (good)."""
    if isinstance(outcome, str) and (known := _WORDS.get(outcome.strip().lower())):
        return known
    try:
        value = float(outcome)
    except (TypeError, ValueError, OverflowError):
        value = math.nan
    if not 0 <= value <= 1:
        raise InvalidInput(
            f"outcome {quoted(outcome)} is not good, bad, unreachable, own_fault or a number from 0 to 1"
        )
    return "rated", value


class Request(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A misspelt field is refused, because ignoring it would quietly change the meaning."""


class Outcome(Request):
    """One first-hand experience. Outcomes with one `id`, subject and context count once."""

    subject: str
    outcome: str | float
    context: str = DEFAULT_CONTEXT
    weight: float = 1.0
    id: str | None = None
    time: float | str | None = None
    """When it happened, as Unix seconds or ISO 8601 with a UTC offset; by default, now."""
    source: str | None = None
    """What reported it, such as `watch` or `import`. Kept in the log."""

    def __post_init__(self) -> None:
        _, value = read_outcome(self.outcome)
        if not isinstance(self.outcome, str):
            self.outcome = value  # a bool or a NumPy number would not survive JSON
        if not 0 < self.weight <= MAX_WEIGHT:
            raise InvalidInput(f"weight must be above 0 and at most {MAX_WEIGHT:g}, not {self.weight}")
        if self.id is not None:
            check_name("id", self.id, MAX_ID_BYTES)
        if self.source is not None:
            check_name("source", self.source, MAX_ID_BYTES)
        self.unix_time()

    def unix_time(self) -> float | None:
        time = self.time
        if isinstance(time, str):
            try:
                moment = datetime.fromisoformat(time)
            except ValueError:
                raise InvalidInput(f"time {quoted(time)} is not Unix seconds or ISO 8601") from None
            if moment.tzinfo is None:
                raise InvalidInput(f"time {quoted(time)} needs a UTC offset, such as Z or +02:00")
            time = moment.timestamp()
        if time is not None and not 0 <= time < 1e11:
            raise InvalidInput(f"time {quoted(self.time)} is out of range: give Unix seconds, from 1970 on")
        return time


class Decision(Struct, frozen=True, gc=False):
    """Allow or deny, and why. It is true exactly when it allows."""

    subject: str
    context: str
    allow: bool
    trust: float
    """The chance that the next outcome is good."""
    uncertainty: float
    """The opinion's uncertainty mass: 1 with no evidence, towards 0 with much."""
    confidence: float
    """TRAVOS's measure: the chance that the subject's quality lies within 0.2 of `trust`."""
    rule: str
    """A stable name for what decided, for programs and metrics."""
    reason: str
    """The same, in a sentence."""
    asked: int
    """How many witnesses were asked for this check."""
    outcomes: int
    """Own outcomes counted so far, unfaded."""
    response: str | None = None
    """Where the policy lists responses, the best one. `allow` is true only for the plain allowing one."""

    def __bool__(self) -> bool:
        return self.allow

    def passes(self, carried_out: Container[str]) -> bool:
        """Whether a request may go on to a service that can carry out these graded responses alone."""
        return self.allow or (self.response not in (None, "deny") and self.response in carried_out)


class OwnEvidence(Struct, frozen=True):
    good: float
    bad: float
    recent: list[float]
    """The last few outcomes, oldest first."""
    age: float | None
    """Since the last outcome."""
    availability: float


class Word(Struct, frozen=True):
    """What one witness said of a subject, and how much it counted."""

    witness: str
    good: float
    bad: float
    age: float
    reliability: float
    weight: float
    """The evidence that it added to the opinion, in outcomes."""


class ActionValue(Struct, frozen=True):
    action: str
    """`transact`, `decline` or `ask`. Under a game, its responses take the place of the first two."""
    value: float
    witness: str | None = None


class Explanation(Struct, frozen=True):
    decision: Decision
    model: str
    alpha: float
    beta: float
    """With `alpha`, the Beta distribution over the subject's quality."""
    base_rate: float
    own: OwnEvidence
    witnesses: list[Word]
    actions: list[ActionValue]


class Choice(Struct, frozen=True):
    subject: str | None
    """None when every candidate is denied."""
    reason: str
    asked: int
    candidates: list[Decision]
    """Best first."""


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


class Override(Struct, frozen=True):
    subject: str
    """A subject or a CIDR."""
    allow: bool
    context: str | None = None
    """None stands for every context."""
    expires_in: float | None = None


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


class Empty(Request):
    pass


class CheckRequest(Request):
    subject: str
    context: str = DEFAULT_CONTEXT


class CheckBatchRequest(Request):
    checks: list[CheckRequest] = []

    def __post_init__(self) -> None:
        _at_most(MAX_BATCH, self.checks, "checks")


class Decisions(Struct, frozen=True):
    decisions: list[Decision]


class RecordRequest(Request):
    outcomes: list[Outcome]

    def __post_init__(self) -> None:
        _at_most(MAX_BATCH, self.outcomes, "outcomes")


class Recorded(Struct, frozen=True):
    recorded: int
    duplicates: int
    """Outcomes whose `id` had been counted already."""


class ChooseRequest(Request):
    subjects: list[str]
    context: str = DEFAULT_CONTEXT

    def __post_init__(self) -> None:
        if not self.subjects:
            raise InvalidInput("subjects is empty: give at least one")
        _at_most(MAX_CANDIDATES, self.subjects, "subjects")


class SubjectsRequest(Request):
    context: str | None = None
    search: str = ""
    denied: bool = False
    offset: int = 0
    limit: int = 100

    def __post_init__(self) -> None:
        if self.offset < 0 or not 1 <= self.limit <= MAX_BATCH:
            raise InvalidInput(f"offset must not be negative, and limit must be from 1 to {MAX_BATCH}")


class Subjects(Struct, frozen=True):
    subjects: list[Decision]
    """By context, then by name, as things stand: nobody is asked."""
    total: int


class Witnesses(Struct, frozen=True):
    witnesses: list[WitnessSummary]


class BlockRequest(Request):
    witness: str
    blocked: bool = True


class OverrideRequest(Request):
    subject: str
    """A subject or a CIDR."""
    allow: bool
    context: str | None = None
    duration: float | str | None = None


class RemoveOverrideRequest(Request):
    subject: str
    context: str | None = None


class Overrides(Struct, frozen=True):
    overrides: list[Override]


class ForgiveRequest(Request):
    subject: str | None = None
    since: float | str | None = None
    context: str | None = None

    def __post_init__(self) -> None:
        if self.subject is None and self.since is None:
            raise InvalidInput("say what to forgive: a subject, or how far back to go, such as --since 10m")


class Forgiven(Struct, frozen=True):
    outcomes: int
    subjects: int


class Prior(Request):
    """A base rate for one subject, from outside its own outcomes. None removes it."""

    subject: str
    base_rate: float | None = None
    context: str = DEFAULT_CONTEXT

    def __post_init__(self) -> None:
        if self.base_rate is not None and not 0 <= self.base_rate <= 1:
            raise InvalidInput(f"base_rate must be from 0 to 1, not {self.base_rate}")


class PriorsRequest(Request):
    priors: list[Prior]

    def __post_init__(self) -> None:
        _at_most(MAX_BATCH, self.priors, "priors")


class EventsRequest(Request):
    after: int | None = None
    """The `next` of the previous answer; None starts from now, and 0 from the oldest event kept."""
    wait: float = 0.0
    """How long to hold the call while there is nothing new."""

    def __post_init__(self) -> None:
        if not 0 <= self.wait <= 20:
            raise InvalidInput(f"wait must be from 0 to 20 seconds, not {self.wait}")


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


class HistoryRequest(Request):
    subject: str
    context: str = DEFAULT_CONTEXT
    limit: int = 100

    def __post_init__(self) -> None:
        if not 1 <= self.limit <= MAX_BATCH:
            raise InvalidInput(f"limit must be from 1 to {MAX_BATCH}, not {self.limit}")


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


class FoldedOutcomes(Request):
    """What is left of a subject's outcomes from beyond the log's horizon."""

    subject: str
    context: str
    id: str
    totals: str
    """Opaque text, as an export gives it."""

    def __post_init__(self) -> None:
        check_name("id", self.id, MAX_ID_BYTES)


class ExportRequest(Request):
    cursor: str = ""


class Exported(Struct, frozen=True):
    totals: list[FoldedOutcomes]
    outcomes: list[Outcome]
    next: str | None
    """The next page's cursor; None after the last."""


class ImportTotalsRequest(Request):
    totals: list[FoldedOutcomes]

    def __post_init__(self) -> None:
        _at_most(MAX_BATCH, self.totals, "totals")


def _at_most(limit: int, items: Sized, what: str) -> None:
    if len(items) > limit:
        raise InvalidInput(f"too many {what}: {len(items)}, and the limit for one call is {limit}")
