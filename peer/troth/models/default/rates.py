"""What is learnt about subjects at large: base rates, and which time scale predicts better."""

from msgspec import Struct

STARTING_RATE = 0.8
ADMISSION_FLOOR = 0.7
"""However many newcomers were bad, the next is admitted, and survives an unlucky start.

The ceiling is STARTING_RATE, the default tolerance, so a fresh identity never ranks above an honest record.
"""

_STARTING_WEIGHT = 4.0
_SLOW_KEPT = 0.995
_FAST_STEP = 0.4
_FAST_LASTS = 30 * 86400.0
_BLEND_KEPT = 0.995


class Blend(Struct, array_like=True):
    """How far to go from a slow forecast towards a fast one: least squares over recent outcomes."""

    share: float
    spread: float = 0.5
    """The squared disagreement that `share` was fitted on."""

    def learn(self, slow: float, fast: float, value: float) -> None:
        gap = fast - slow
        if gap * gap > 1e-4:
            self.spread = self.spread * _BLEND_KEPT + gap * gap
            share = self.share + gap * (value - slow - self.share * gap) / self.spread
            self.share = min(max(share, 0.0), 1.0)


class BaseRates(Struct, array_like=True):
    """How newcomers turn out. Each subject counts once, by its first outcome."""

    good: float = 0.0
    bad: float = 0.0
    slow: float = STARTING_RATE
    admission: float = STARTING_RATE
    fast: float = STARTING_RATE
    fast_at: float = 0.0

    def observe(self, value: float, now: float) -> None:
        fast = self.fast_now(now)
        self.fast, self.fast_at = fast + _FAST_STEP * (value - fast), max(now, self.fast_at)
        self._count(self.good * _SLOW_KEPT + value, self.bad * _SLOW_KEPT + 1 - value)

    def retract(self, value: float) -> None:
        self._count(max(self.good - value, 0.0), max(self.bad - (1 - value), 0.0))
        self.fast = self.slow

    def fast_now(self, now: float) -> float:
        """The fast rate, which returns to the slow one when no newcomer has been met for a while."""
        age = now - self.fast_at
        return self.slow + (self.fast - self.slow) / (1 + age / _FAST_LASTS if age > 0 else 1)

    def _count(self, good: float, bad: float) -> None:
        self.good, self.bad = good, bad
        self.slow = (good + STARTING_RATE * _STARTING_WEIGHT) / (good + bad + _STARTING_WEIGHT)
        self.admission = min(max(self.slow, ADMISSION_FLOOR), STARTING_RATE)
