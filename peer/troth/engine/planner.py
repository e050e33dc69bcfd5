"""The POMDP: whether to transact, decline or ask, solved by dynamic programming over the belief.

The hidden state is the subject's quality, and the belief is a Beta distribution over it, written
as (trust, strength). Transacting pays `gain` or `-loss` and shows one outcome. Declining ends it.
Asking costs `ask_cost` and, if the witness knows the subject, shows some outcomes without the risk.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

DISCOUNT = 0.997
"""The chance of dealing with a subject once more, which is what makes a first deal worth its risk."""
DEPTH = 100
"""The strength at which a belief is taken for the truth."""

# Dense at the ends, where very high and very low stakes put the line.
_GRID = (1 - np.cos(np.linspace(0, np.pi, 401))) / 2

Values = NDArray[np.float64]


class Offer(NamedTuple):
    """What asking one witness may bring."""

    knows: float
    """The chance that it knows the subject."""
    outcomes: int
    """What its answer is then worth."""


class Planner:
    def __init__(self, gain: float, loss: float, discount: float = DISCOUNT, depth: int = DEPTH) -> None:
        self.gain, self.loss = gain, loss
        self.break_even = loss / (gain + loss)
        self._depth = depth
        reward = _GRID * gain - (1 - _GRID) * loss
        self._transact = {depth: reward / (1 - discount)}
        for strength in range(depth - 1, 1, -1):
            after = self._transact[strength + 1]
            if_good = np.interp((_GRID * strength + 1) / (strength + 1), _GRID, after).clip(min=0)
            if_bad = np.interp(_GRID * strength / (strength + 1), _GRID, after).clip(min=0)
            self._transact[strength] = reward + discount * (_GRID * if_good + (1 - _GRID) * if_bad)
        self._least = [0.0, 0.0] + [
            float(np.interp(0, self._transact[strength], _GRID)) for strength in range(2, depth + 1)
        ]

    def admits(self, trust: float, strength: float) -> bool:
        """Whether transacting is worth at least as much as declining."""
        if trust >= self.break_even:
            return True
        if strength >= self._depth:
            return False
        level = int(strength) if strength > 2 else 2
        least = self._least[level]
        return trust >= least + (strength - level) * (self._least[level + 1] - least)

    def transact(self, trust: float, strength: float) -> float:
        """The value of dealing now, and again for as long as that pays. Declining is worth 0."""
        level = min(max(int(strength), 2), self._depth)
        low, high = (self._at(trust, at) for at in (level, level + 1))
        return float(low + min(strength - level, 1) * (high - low))

    def asks(self, trust: float, strength: int, offers: tuple[Offer, ...], ask_cost: float) -> list[float]:
        """The value of asking each witness first, and then doing whatever is best. Each answers once."""

        @cache
        def trusts(heard: int) -> Values:
            """The belief after `heard` more outcomes, by how many of them were good."""
            return (trust * strength + np.arange(heard + 1.0)) / (strength + heard)

        @cache
        def best(left: tuple[Offer, ...], heard: int) -> Values:
            value: Values = self._at(trusts(heard), strength + heard).clip(min=0)
            for offer in set(left):
                value = np.maximum(value, ask(offer, left, heard))
            return value

        def ask(offer: Offer, left: tuple[Offer, ...], heard: int) -> Values:
            place = left.index(offer)
            rest = left[:place] + left[place + 1 :]
            answered = best(rest, heard + offer.outcomes)
            for step in reversed(range(heard, heard + offer.outcomes)):
                answered = answered[:-1] + trusts(step) * (answered[1:] - answered[:-1])
            return offer.knows * answered + (1 - offer.knows) * best(rest, heard) - ask_cost

        return [float(ask(offer, offers, 0)[0]) for offer in offers]

    def _at(self, trust: float | Values, strength: int) -> Values:
        return np.asarray(np.interp(trust, _GRID, self._transact[min(strength, self._depth)]))


@lru_cache(maxsize=512)
def planner_for(gain: float, loss: float) -> Planner:
    return Planner(gain, loss)


@lru_cache(maxsize=65_536)
def gains_from_asking(
    planner: Planner, trust: float, strength: int, offers: tuple[Offer, ...], ask_cost: float
) -> tuple[float, ...]:
    """How much better it is to ask each witness than to decide now."""
    now = max(planner.transact(trust, strength), 0.0)
    return tuple(value - now for value in planner.asks(trust, strength, offers, ask_cost))
