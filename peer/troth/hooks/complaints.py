"""Warnings that may come once a request, without flooding the log."""

import logging
import time

from troth.values import printable

_QUIET_FOR = 10.0  # seconds

log = logging.getLogger("troth.hooks")


class Complaints:
    def __init__(self) -> None:
        self._due: dict[str, float] = {}

    def __call__(self, what: str, why: object) -> None:
        """`what` is one of a few fixed sentences. `why` may hold a client's text."""
        if (now := time.monotonic()) >= self._due.get(what, now):
            self._due[what] = now + _QUIET_FOR
            log.warning("Troth %s: %s", what, printable(str(why)[:500]))
