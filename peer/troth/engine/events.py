"""What can happen to an engine. The store logs these, and applying them in order rebuilds it.

They are a stored format: add fields at the end, with defaults, and never reorder or retag.
`at` is on the peer's own clock.
"""

from msgspec import Struct

from troth.models.evidence import Evidence, Recommendation
from troth.types import Kind


class _Event(Struct, frozen=True, array_like=True, gc=False):
    at: float


class Observed(_Event, frozen=True, tag="observed"):
    """An outcome. `at` may lie before that of earlier events, since callers can date outcomes."""

    context: str
    subject: str
    value: float
    weight: float = 1.0
    kind: Kind = "rated"
    heard: tuple[Recommendation, ...] = ()
    """The recommendations that this outcome scores."""


class Restated(_Event, frozen=True, tag="restated"):
    """A subject's evidence, replaced whole: by forgiveness, or by the totals of folded outcomes."""

    context: str
    subject: str
    evidence: Evidence
    forgiven: tuple[Observed, ...] = ()
    """The bad outcomes undone, for repairing witness scores and the base rate."""
    drop_hearsay: bool = False


class PriorSet(_Event, frozen=True, tag="prior"):
    """A base rate for one subject, from outside its own outcomes. Never shared. None removes it."""

    context: str
    subject: str
    base_rate: float | None


class Overridden(_Event, frozen=True, tag="overridden"):
    """An operator's verdict on a subject or CIDR. `allow` None lifts it; `context` None is every context."""

    context: str | None
    subject: str
    allow: bool | None
    until: float | None = None


class Blocked(_Event, frozen=True, tag="blocked"):
    witness: str
    blocked: bool


class Referred(_Event, frozen=True, tag="referred"):
    """One witness's first-hand view of another, who is the `subject`."""

    context: str
    subject: str
    referrer: str
    evidence: Evidence


Event = Observed | Restated | PriorSet | Overridden | Blocked | Referred
