"""What is learnt about subjects at large: the slow base rate, and the mood of the moment."""

from math import exp, log

from msgspec import Struct

from troth.models.default.ranges import within

STARTING_RATE = 0.8
ADMISSION_FLOOR = 0.7
"""However many newcomers were bad, the next is admitted, and survives an unlucky start.

The ceiling is STARTING_RATE, the default tolerance, so a fresh identity never ranks above an honest record.
"""

_STARTING_WEIGHT = 20.0
_SLOW_KEPT = 0.995
MOOD_ENDS = 4.0
"""The own outcomes from which a subject is judged by its record alone."""
_LEAST_MERIT, _MOST_MERIT = -5.0, 6.0
_MOST_SHIFT = 10.0
_SHIFT_STEP = 0.002
_WAITS = (600.0, 20.0, 0.5)


class BaseRates(Struct, array_like=True):
    """How newcomers turn out. Each subject counts once, by its first outcome."""

    good: float = 0.0
    bad: float = 0.0
    slow: float = STARTING_RATE
    admission: float = STARTING_RATE

    def observe(self, value: float) -> None:
        self._count(self.good * _SLOW_KEPT + value, self.bad * _SLOW_KEPT + 1 - value)

    def retract(self, value: float) -> None:
        self._count(max(self.good - value, 0.0), max(self.bad - (1 - value), 0.0))

    def _count(self, good: float, bad: float) -> None:
        self.good, self.bad = good, bad
        self.slow = (good + STARTING_RATE * _STARTING_WEIGHT) / (good + bad + _STARTING_WEIGHT)
        self.admission = within(self.slow, ADMISSION_FLOOR, STARTING_RATE)


class Spell(Struct, array_like=True, gc=False):
    """One guess at how surprises carry over from one outcome to the next, as a shift in log odds."""

    lasts: float
    """In the peer's usual gaps between outcomes, so at any clock rate."""
    step: float
    kept: float
    merit: float
    """The log odds that it predicts better than no shift at all."""
    shift: float = 0.0


class Mood(Struct, array_like=True):
    """Outcomes often come in runs: a burst within moments, or a spell over the next few.

    Each counts as far as it has predicted well, which for steady subjects is soon not at all.
    """

    burst: Spell
    spell: Spell
    outcomes: int = 0
    first: float = 0.0
    last: float = 0.0
    burst_shift: float = 0.0
    spell_shift: float = 0.0
    """With `burst_shift`, each shift times the chance that it is the one to follow."""

    @classmethod
    def calm(cls) -> "Mood":
        return cls(Spell(0.002, 7.0, 0.5, 1.8), Spell(10.0, 2.0, 0.95, -1.5))

    def shifts(self, now: float) -> tuple[float, float]:
        """The burst's and the spell's, in log odds. They fade in whole steps, and so come to rest."""
        gaps = self._gaps(now)
        burst = self.burst_shift / (1.0 + gaps / self.burst.lasts) + _SHIFT_STEP / 2
        spell = self.spell_shift / (1.0 + gaps / self.spell.lasts) + _SHIFT_STEP / 2
        return burst // _SHIFT_STEP * _SHIFT_STEP, spell // _SHIFT_STEP * _SHIFT_STEP

    def steady_until(self, now: float) -> float:
        """Each shift only fades, so one that is the same later is the same all the while."""
        shifts = self.shifts(now)
        return next((now + wait for wait in _WAITS if self.shifts(now + wait) == shifts), now)

    def observe(self, trust: float, own_amount: float, value: float, now: float) -> None:
        if not self.outcomes:
            self.first = self.last = now
        gaps = self._gaps(now)
        for each in (self.burst, self.spell):
            shift, moody = each.shift / (1.0 + gaps / each.lasts), trust
            if own_amount < MOOD_ENDS:
                moody = shifted(trust, shift, own_amount)
                ratio = _chance(value, moody) / _chance(value, trust)
                each.merit = within(each.merit + log(ratio), _LEAST_MERIT, _MOST_MERIT)
            each.shift = within(shift * each.kept + each.step * (value - moody), -_MOST_SHIFT, _MOST_SHIFT)
        burst, spell = exp(self.burst.merit), exp(self.spell.merit)
        self.burst_shift = self.burst.shift * burst / (1.0 + burst + spell)
        self.spell_shift = self.spell.shift * spell / (1.0 + burst + spell)
        self.outcomes += 1
        if now > self.last:
            self.last = now
        elif now < self.first:
            self.first = now

    def _gaps(self, now: float) -> float:
        """The time since the last outcome, in usual gaps between outcomes."""
        return (now - self.last) * self.outcomes / (now - self.first) if now > self.last else 0.0


def shifted(trust: float, shift: float, own_amount: float) -> float:
    """A mood counts for less with each own outcome. `own_amount` is below MOOD_ENDS."""
    left = 1.0 - own_amount / MOOD_ENDS
    good = trust * exp(shift * left * left)
    return good / (good + 1.0 - trust)


def _chance(value: float, trust: float) -> float:
    return value * trust + (1.0 - value) * (1.0 - trust) + 1e-9
