"""Noticing that many good subjects turned bad together, which most often means that the fault is ours."""

import math
from collections import deque

from troth.models.evidence import Evidence

WINDOW = 600.0
_FEWEST = 5
_ALWAYS_ENOUGH = 100
_SHARE = 0.2


def _was_good(own: Evidence) -> bool:
    """Before its latest outcomes. If those were all bad the streak may be longer, so less is asked."""
    lately_bad = len(own.recent) - sum(own.recent) / 255
    return own.good >= 5 and (
        own.bad - lately_bad <= own.good / 10 or (not any(own.recent) and own.bad <= own.good)
    )


class Alarm:
    """Rings when, within WINDOW, a fifth of the active subjects (at least 5, at most 100) fell from grace."""

    def __init__(self) -> None:
        self._fallen: dict[tuple[str, str], float] = {}
        self._active: deque[set[str]] = deque([set(), set()], maxlen=2)
        self._rotated = -math.inf
        self._ringing = False

    def saw_outcome(self, subject: str, now: float) -> None:
        if now - self._rotated > WINDOW / 2:
            self._active.append(set())
            self._rotated = now
        if len(self._active[1]) * _SHARE < _ALWAYS_ENOUGH:
            self._active[1].add(subject)

    def saw_denial(self, context: str, subject: str, own: Evidence, now: float) -> str | None:
        """Returns the warning if this denial sets the alarm off."""
        if now - own.last_bad > WINDOW or not _was_good(own):
            return None
        already = self.warning(now)
        if len(self._fallen) < 100 * _ALWAYS_ENOUGH:
            self._fallen.setdefault((context, subject), now)
        if not already:
            active = len(self._active[0] | self._active[1])
            self._ringing = len(self._fallen) >= max(_FEWEST, min(_ALWAYS_ENOUGH, _SHARE * active))
        return None if already else self.warning(now)

    def saw_recovery(self, context: str, subject: str) -> None:
        self._fallen.pop((context, subject), None)

    def warning(self, now: float) -> str | None:
        while self._fallen and now - next(iter(self._fallen.values())) > WINDOW:
            del self._fallen[next(iter(self._fallen))]
        self._ringing = self._ringing and len(self._fallen) >= _FEWEST
        if not self._ringing:
            return None
        minutes = math.ceil((now - next(iter(self._fallen.values()))) / 60) + 2
        return (
            f"{len(self._fallen)} subjects with good records turned bad at once. That is most often a fault "
            f"on this side. If so, fix it, then run: troth forgive --since {minutes}m"
        )
