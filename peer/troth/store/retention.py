"""How much history the log keeps."""

from msgspec import Struct

from troth.values import MAX_DURATION, check_range


class Retention(Struct, frozen=True, forbid_unknown_fields=True):
    """The horizon: a row is folded once it was recorded this long ago, or this many rows ago."""

    horizon: float = 90 * 86400.0
    outcomes: int = 5_000_000

    def __post_init__(self) -> None:
        check_range("horizon", self.horizon, 0, MAX_DURATION, above=True)
        check_range("outcomes", self.outcomes, 1, 10**12)
