"""Admissions that a fresh check would give again to the last digit, so that a burst of checks costs one.

Nothing here outlives its grounds. Any event, question or answer, about whichever subject, ends them all,
and so does the first moment at which time could change one. Denials and overrides are never kept.
"""

import math
from collections.abc import Hashable

from troth.types import Decision

MOST_KEPT = 120_000
"""Over all contexts: about 35 MB."""

_ON_EVIDENCE = frozenset(("newcomer", "own_evidence", "hearsay"))


class Shelf:
    """One context's admissions."""

    __slots__ = ("decisions", "grounds", "until")

    def __init__(self, grounds: Hashable) -> None:
        self.grounds = grounds
        self.until = math.inf
        self.decisions: dict[str, Decision] = {}


class Repeats:
    def __init__(self) -> None:
        self._shelves: dict[str, Shelf] = {}
        self._kept = 0

    def shelf(self, context: str, grounds: Hashable, now: float) -> Shelf:
        """What still holds. `grounds` must change whenever anything that a decision rests on does."""
        shelf = self._shelves.get(context)
        if shelf is None or shelf.grounds != grounds or now >= shelf.until:
            self._kept += -len(shelf.decisions) if shelf else 1
            shelf = self._shelves[context] = Shelf(grounds)
        return shelf

    def keep(self, shelf: Shelf, decision: Decision, until: float) -> None:
        if decision.allow and decision.rule in _ON_EVIDENCE:
            shelf.decisions[decision.subject] = decision
            if until < shelf.until:
                shelf.until = until
            self._kept += 1
        if self._kept > MOST_KEPT:
            self._shelves, self._kept = {}, 0
