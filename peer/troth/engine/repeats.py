"""Admissions that a fresh check would give again to the last digit, so that a burst of checks costs one.

Nothing here outlives its grounds. Any event, question or answer, about whichever subject, ends them all,
and so does the first moment at which time could change one. Denials and overrides are never kept.
"""

from troth.engine.context import Context
from troth.types import Decision

MOST_KEPT = 120_000
"""Over all contexts: about 35 MB."""

_ON_EVIDENCE = frozenset(("newcomer", "own_evidence", "hearsay"))


class _Shelf:
    """One context's admissions."""

    __slots__ = ("changes", "decisions", "since", "until")

    def __init__(self, changes: int, since: float, until: float) -> None:
        self.changes, self.since, self.until = changes, since, until
        self.decisions: dict[str, Decision] = {}

    def holds(self, changes: int, now: float) -> bool:
        return self.changes == changes and self.since <= now < self.until


class Repeats:
    """`changes` is a count that must rise whenever anything but time could change a decision."""

    def __init__(self) -> None:
        self._shelves: dict[str, _Shelf] = {}
        self._kept = 0

    def find(self, context: str, subject: str, changes: int, now: float) -> Decision | None:
        shelf = self._shelves.get(context)
        if shelf is not None and shelf.holds(changes, now):
            return shelf.decisions.get(subject)
        return None

    def keep(self, context: Context, decision: Decision, changes: int, now: float, until: float) -> None:
        """`until` is how long the held words and the plan of asking stand."""
        if not (decision.allow and decision.rule in _ON_EVIDENCE):
            return
        if self._kept >= MOST_KEPT:
            self._shelves, self._kept = {}, 0
        shelf = self._shelves.get(context.name)
        if shelf is None or not shelf.holds(changes, now):
            if (steady_until := context.model.steady_until(now)) <= now:
                return
            self._kept -= len(shelf.decisions) if shelf else 0
            shelf = self._shelves[context.name] = _Shelf(changes, now, steady_until)
        shelf.decisions[decision.subject] = decision
        self._kept += 1
        if until < shelf.until:
            shelf.until = until
