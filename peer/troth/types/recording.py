"""Evidence on its way in and out: outcomes, priors and folded totals."""

import math
from datetime import datetime
from typing import Literal

from msgspec import Struct

from troth.errors import InvalidInput
from troth.types.requests import MAX_BATCH, Request, at_most
from troth.values import DEFAULT_CONTEXT, LATEST_SECONDS, check_name, check_range, quoted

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
    if isinstance(outcome, str) and (known := _WORDS.get(outcome) or _WORDS.get(outcome.strip().lower())):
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


def read_time(time: float | str) -> float:
    """An outcome's time, in Unix seconds."""
    if isinstance(time, str):
        try:
            moment = datetime.fromisoformat(time)
        except ValueError:
            raise InvalidInput(f"time {quoted(time)} is not Unix seconds or ISO 8601") from None
        if moment.tzinfo is None:
            raise InvalidInput(f"time {quoted(time)} needs a UTC offset, such as Z or +02:00")
    seconds = moment.timestamp() if isinstance(time, str) else time
    if not 0 <= seconds < LATEST_SECONDS:
        raise InvalidInput(f"time {quoted(time)} is out of range: give Unix seconds, from 1970 on")
    return seconds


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
        if self.weight != 1.0:
            check_range("weight", self.weight, 0, MAX_WEIGHT, above=True)
        if self.id is not None:
            check_name("id", self.id, MAX_ID_BYTES)
        if self.source is not None:
            check_name("source", self.source, MAX_ID_BYTES)
        if self.time is not None:
            read_time(self.time)


class RecordRequest(Request):
    outcomes: list[Outcome]

    def __post_init__(self) -> None:
        at_most(MAX_BATCH, self.outcomes, "outcomes")


class Recorded(Struct, frozen=True):
    recorded: int
    duplicates: int
    """Outcomes whose `id` had been counted already."""


class Prior(Request):
    """A base rate for one subject, from outside its own outcomes. None removes it."""

    subject: str
    base_rate: float | None = None
    context: str = DEFAULT_CONTEXT

    def __post_init__(self) -> None:
        if self.base_rate is not None:
            check_range("base_rate", self.base_rate, 0, 1)


class PriorsRequest(Request):
    priors: list[Prior]

    def __post_init__(self) -> None:
        at_most(MAX_BATCH, self.priors, "priors")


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
        at_most(MAX_BATCH, self.totals, "totals")
