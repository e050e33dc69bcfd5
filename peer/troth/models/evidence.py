"""First-hand evidence about one subject, in the one form that every model reads and peers exchange."""

import math

from msgspec import Struct
from msgspec.structs import replace

GRADES = 5
RECENT = 16
FAST = 0.8
SLOW = 0.98
"""With FAST, what is left of older evidence after one more outcome: memories of about 5 and 50 outcomes."""
BREAK = 0.6
"""A gap between recent and older quality so wide that the subject has changed its ways.

Five straight bad outcomes open it after a good record; being good 95% of the time all but never does.
"""
LAPSE_SPELL = 300.0
"""Seconds that a first lapse spans. Each further one spans twice as long."""

_LAPSE_KEPT = 0.998
_CLOCK_SLACK = 1.0
_LONGEST_PAUSE = 86400.0
_MOST_OUTCOMES = 1e15
_EARLIEST = -1e12
_FAST_CEILING, _SLOW_CEILING = 1.001 / (1 - FAST), 1.001 / (1 - SLOW)
"""What the faded sums approach, with room for rounding."""


class Evidence(Struct, frozen=True, array_like=True, gc=False):
    """A fixed-size summary of a run of outcomes.

    `last`, `first`, `last_bad` and `last_lapse` are times on the holder's own clock: `shifted` moves them.
    """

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
    first: float = 0.0
    """When the oldest outcome happened."""
    last_bad: float = 0.0
    """When the newest outcome that fell short happened; `first` if none did."""
    fast_good: float = 0.0
    fast_bad: float = 0.0
    slow_good: float = 0.0
    slow_bad: float = 0.0
    """Evidence by age: weight faded by FAST and by SLOW for each later outcome, so at any clock rate.

    At a BREAK the slow sums start again from the fast ones.
    """
    lapses: float = 0.0
    """Spells of bad outcomes on a poor record. Hundreds of good outcomes wear one off."""
    last_lapse: float = 0.0
    """When the newest lapse began; `first` if there was none."""

    def add(self, value: float, weight: float, at: float) -> "Evidence":
        grades = list(self.grades)
        grades[round(value * (GRADES - 1))] += weight
        mark = bytes((round(value * 255),))
        if self.count:
            first, last, last_bad, last_lapse = self.first, self.last, self.last_bad, self.last_lapse
        else:
            first = last = last_bad = last_lapse = at

        if at >= last:
            later, last, recent = 0, at, self.recent + mark
        else:
            # A backdated outcome takes the place that it would have among evenly spaced ones.
            later = self.count if at <= first else round(self.count * (last - at) / (last - first))
            place = max(len(self.recent) - later, 0)
            recent = self.recent[:place] + mark + self.recent[place:]
            if at < first:
                first = at
                last_bad = last_bad if self.bad else at
                last_lapse = last_lapse if self.lapses else at
        fast_good, fast_bad = _fade(self.fast_good, self.fast_bad, FAST, value, weight, later)
        slow_good, slow_bad = _fade(self.slow_good, self.slow_bad, SLOW, value, weight, later)
        if fast_good > slow_good or fast_bad > slow_bad:  # uneven weights can fade unevenly
            fast_good, fast_bad = min(fast_good, slow_good), min(fast_bad, slow_bad)
        if shift(fast_good, fast_bad, slow_good, slow_bad) >= BREAK:
            slow_good, slow_bad = fast_good, fast_bad

        lapses = self.lapses
        poor = value < 1.0 and _poor(fast_good, fast_bad, slow_good, slow_bad)
        # A run of middling grades can ruin a record although none of them is bad by itself.
        if value <= 0.5 or (poor and value < 0.8):
            last_bad = max(last_bad, at)
            if poor and (not lapses or at - last_lapse >= LAPSE_SPELL * 2 ** min(lapses - 1, 20)):
                # A spell is never shorter than the pause before it, whatever the subject's pace.
                pause = min(max(at - self.last, LAPSE_SPELL), _LONGEST_PAUSE) if self.count else LAPSE_SPELL
                lapses, last_lapse = max(lapses + 1, 1 + math.log2(pause / LAPSE_SPELL)), at
        else:
            lapses *= _LAPSE_KEPT
        return Evidence(
            self.count + 1,
            self.good + weight * value,
            self.bad + weight * (1.0 - value),
            tuple(grades),
            recent[-RECENT:],
            last,
            first,
            last_bad,
            fast_good,
            fast_bad,
            slow_good,
            slow_bad,
            lapses,
            last_lapse,
        )

    def poor(self) -> bool:
        """Whether the record is clearly bad, by a measure that no model or policy changes."""
        return _poor(self.fast_good, self.fast_bad, self.slow_good, self.slow_bad)

    def shifted(self, seconds: float) -> "Evidence":
        """The same evidence on a clock that reads `seconds` more. Ages travel; clock times do not."""
        return replace(
            self,
            last=self.last + seconds,
            first=self.first + seconds,
            last_bad=self.last_bad + seconds,
            last_lapse=self.last_lapse + seconds,
        )

    def plausible(self, now: float) -> bool:
        """Whether some run of outcomes up to `now` could have this shape. Witnesses may send anything."""
        if not self.count:
            return self.good == self.bad == 0
        latest = now + _CLOCK_SLACK
        return (
            0 < self.count < _MOST_OUTCOMES
            and len(self.recent) == min(self.count, RECENT)
            and len(self.grades) == GRADES
            and min(self.grades) >= 0.0
            and sum(self.grades) < _MOST_OUTCOMES
            and 0.0 <= self.good < _MOST_OUTCOMES
            and 0.0 <= self.bad < _MOST_OUTCOMES
            and 0.0 <= self.fast_good <= self.slow_good <= self.good * 1.02 + 1e-6
            and 0.0 <= self.fast_bad <= self.slow_bad <= self.bad * 1.02 + 1e-6
            and self.fast_good + self.fast_bad <= _FAST_CEILING
            and self.slow_good + self.slow_bad <= _SLOW_CEILING
            and (self.slow_good + self.slow_bad > 0.0 or self.good + self.bad < 1e-3)
            and 0.0 <= self.lapses < _MOST_OUTCOMES
            and _EARLIEST < self.last <= latest
            and _EARLIEST < self.first <= latest
            and _EARLIEST < self.last_bad <= latest
            and _EARLIEST < self.last_lapse <= latest
        )


def _fade(
    good: float, bad: float, kept: float, value: float, weight: float, later: int
) -> tuple[float, float]:
    """Faded sums after an outcome that counts as `weight` outcomes in a row, with `later` ones after it."""
    left = kept**weight
    added = (1.0 - left) / (1.0 - kept)
    if later:
        total = good + bad
        added *= kept**later
        left = min(1.0, (total * left + (1.0 - left) / (1.0 - kept) - added) / total) if total else 1.0
    return good * left + added * value, bad * left + added * (1.0 - value)


def shift(fast_good: float, fast_bad: float, slow_good: float, slow_bad: float) -> float:
    """How far recent quality lies from older quality; 0 unless there is enough of both."""
    fast = fast_good + fast_bad
    older = slow_good + slow_bad - fast
    return abs((slow_good - fast_good) / older - fast_good / fast) if older > 2.0 and fast > 1.0 else 0.0


def _poor(fast_good: float, fast_bad: float, slow_good: float, slow_bad: float) -> bool:
    return slow_bad >= 1.8 + (slow_good + slow_bad) / 4.0 or fast_bad >= 2.0 + fast_good


NOTHING = Evidence()


class Recommendation(Struct, frozen=True, array_like=True, gc=False):
    """A witness's evidence about a subject, verified and moved onto our clock."""

    witness: str
    evidence: Evidence


def sharply_changed(before: Evidence, after: Evidence) -> bool:
    """Whether those who were told `before` should be warned."""

    def odds(good: float, bad: float) -> float:
        return math.log((good + 1) / (bad + 1))

    return (
        before.poor() != after.poor()
        or abs(odds(after.fast_good, after.fast_bad) - odds(before.fast_good, before.fast_bad)) >= 0.25
        or abs(odds(after.slow_good, after.slow_bad) - odds(before.slow_good, before.slow_bad)) >= 0.25
    )
