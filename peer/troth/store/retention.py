"""How much history the log keeps."""

from msgspec import Struct

from troth.errors import InvalidInput
from troth.values import MAX_DURATION


class Retention(Struct, frozen=True, forbid_unknown_fields=True):
    """The horizon: a row is folded once it was recorded this long ago, or this many rows ago."""

    horizon: float = 90 * 86400.0
    outcomes: int = 5_000_000

    def __post_init__(self) -> None:
        if not 0 < self.horizon <= MAX_DURATION:
            raise InvalidInput(f"horizon must be above zero and at most 100 years, not {self.horizon}")
        if not 1 <= self.outcomes <= 10**12:
            raise InvalidInput(f"outcomes must be from 1 to {10**12}, not {self.outcomes}")
