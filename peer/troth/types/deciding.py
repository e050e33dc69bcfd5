"""Checks, explanations and choices."""

from collections.abc import Container

from msgspec import Struct, field

from troth.errors import InvalidInput
from troth.types.requests import MAX_BATCH, Request, at_most
from troth.values import DEFAULT_CONTEXT

MAX_CANDIDATES = 1_000


class CheckRequest(Request):
    subject: str
    context: str = DEFAULT_CONTEXT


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


class CheckBatchRequest(Request):
    checks: list[CheckRequest] = field(default_factory=list)

    def __post_init__(self) -> None:
        at_most(MAX_BATCH, self.checks, "checks")


class Decisions(Struct, frozen=True):
    decisions: list[Decision]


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


class ChooseRequest(Request):
    subjects: list[str]
    context: str = DEFAULT_CONTEXT

    def __post_init__(self) -> None:
        if not self.subjects:
            raise InvalidInput("subjects is empty: give at least one")
        at_most(MAX_CANDIDATES, self.subjects, "subjects")


class Choice(Struct, frozen=True):
    subject: str | None
    """None when every candidate is denied."""
    reason: str
    asked: int
    candidates: list[Decision]
    """Best first."""
