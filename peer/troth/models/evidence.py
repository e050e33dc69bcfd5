"""First-hand evidence about one subject, in the one form that every model reads and peers exchange."""

import math

from msgspec import Struct
from msgspec.structs import replace

GRADES = 5
RECENT = 16


class Evidence(Struct, frozen=True, array_like=True, gc=False):
    """A fixed-size summary of a run of outcomes. Times are on the holder's own clock."""

    count: int = 0
    good: float = 0.0
    bad: float = 0.0
    """With `good`, the unfaded weight: an outcome of value v and weight w adds wv and w(1 - v)."""
    grades: tuple[float, ...] = (0.0,) * GRADES
    """Unfaded weight by nearest grade, worst first."""
    recent: bytes = b""
    """The last RECENT outcomes, oldest first, from 0 (bad) to 255 (good)."""
    last: float = 0.0
    """When the newest outcome happened."""

    def add(self, value: float, weight: float, at: float) -> "Evidence":
        grades = list(self.grades)
        grades[round(value * (GRADES - 1))] += weight
        return Evidence(
            self.count + 1,
            self.good + weight * value,
            self.bad + weight * (1 - value),
            tuple(grades),
            self.recent[1 - RECENT :] + bytes((round(value * 255),)),
            max(self.last, at) if self.count else at,
        )

    def shifted(self, seconds: float) -> "Evidence":
        """The same evidence on a clock that reads `seconds` more. Ages travel; clock times do not."""
        return replace(self, last=self.last + seconds)

    def plausible(self, now: float) -> bool:
        """Whether some run of outcomes up to `now` could have this shape. Witnesses may send anything."""
        return (
            len(self.grades) == GRADES
            and len(self.recent) == min(self.count, RECENT)
            and all(0 <= amount < 1e15 for amount in (self.count, self.good, self.bad, *self.grades))
            and -1e12 < self.last <= now
        )


NOTHING = Evidence()


class Recommendation(Struct, frozen=True, array_like=True, gc=False):
    """A witness's evidence about a subject, verified and moved onto our clock."""

    witness: str
    evidence: Evidence


def sharply_changed(before: Evidence, after: Evidence) -> bool:
    """Whether those who were told `before` should be warned."""

    def odds(evidence: Evidence) -> float:
        good = sum(evidence.recent) / 255
        return math.log((good + 1) / (len(evidence.recent) - good + 1))

    return abs(odds(after) - odds(before)) >= 0.15
