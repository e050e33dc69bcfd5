"""The peer's own time. It never steps, so a wrong system clock causes no amnesty and no frozen evidence."""

import time

MAX_DOWNTIME_CREDIT = 300.0
"""Only the system clock can tell how long a peer was down, so it is believed only this far."""


class Clock:
    def __init__(self, stopped_at: float, stopped_time: float) -> None:
        """Resume from where the clock stood, and the Unix time then; zeros for a new store."""
        downtime = min(max(time.time() - stopped_time, 0.0), MAX_DOWNTIME_CREDIT)
        start = stopped_at + downtime if stopped_at else time.time()
        self._offset = start - time.monotonic()
        self._from_unix = start - time.time()

    def now(self) -> float:
        return time.monotonic() + self._offset

    def at(self, unix_time: float) -> float:
        """A Unix time on this clock. The shift is steady until the system clock moves, so order is kept."""
        if abs((shift := self.now() - time.time()) - self._from_unix) > 0.5:
            self._from_unix = shift
        return unix_time + self._from_unix
