"""Watching decisions go by: counts, the latest checks and a feed of changes. Call it under the lock."""

import logging
import time
from collections import Counter, OrderedDict, defaultdict, deque
from itertools import islice

from msgspec.structs import replace

from troth.bounded import remember
from troth.core.alarm import Alarm
from troth.engine.engine import Engine
from troth.types import Decision, Events, Notice

MAX_CONTEXT_LABELS = 64
MAX_DENIALS_TRACKED = 100_000
MAX_EVENTS = 10_000
LOG_LINES_A_SECOND = 100

logger = logging.getLogger("troth")


def shadowed(decision: Decision) -> Decision:
    """A denial as shadow mode gives it out."""
    reason = f"shadow mode allows it; otherwise denied: {decision.reason}"
    return replace(decision, allow=True, rule="shadow", reason=reason, response=None)


class Monitor:
    def __init__(self) -> None:
        self.checks: dict[str, defaultdict[tuple[bool, str], int]] = {}
        """By context, then by verdict and rule. Contexts past the first few share the name `(other)`."""
        self.outcomes: Counter[str] = Counter()
        self.asks = 0
        self.alarm = Alarm()
        self.denied: OrderedDict[tuple[str, str], None] = OrderedDict()
        self._recent: deque[tuple[float, Decision]] = deque(maxlen=100)
        self._events: deque[Notice] = deque(maxlen=MAX_EVENTS)
        # Numbered from the clock, so that a reader's place from before a restart is simply in the past.
        self._first_number = self._next_number = time.time_ns() // 1000
        self._log_second = self._log_lines = 0

    def checked(self, decision: Decision, engine: Engine, now: float) -> Decision:
        """Note a check, and return the decision to give out."""
        context = decision.context
        if decision.allow == ((context, decision.subject) in self.denied):
            self.reconsidered(decision, engine, now)
        if not decision.allow and engine.policies.of(context).shadow:
            decision = shadowed(decision)
        if (counts := self.checks.get(context)) is None:
            label = context if len(self.checks) < MAX_CONTEXT_LABELS else "(other)"
            counts = self.checks.setdefault(label, defaultdict(int))
        counts[decision.allow, decision.rule] += 1
        self._recent.append((now, decision))
        return decision

    def reconsidered(self, decision: Decision, engine: Engine, now: float) -> None:
        """Announce the decision if it differs from the last one seen. A subject starts as allowed."""
        key = context, subject = decision.context, decision.subject
        if decision.allow != (key in self.denied):
            return
        if decision.allow:
            del self.denied[key]
            self.alarm.saw_recovery(context, subject)
            self._announce("allowed", decision.reason, decision)
            return
        remember(self.denied, key, None, MAX_DENIALS_TRACKED)
        self._announce(
            "would_deny" if engine.policies.of(context).shadow else "denied", decision.reason, decision
        )
        if warning := self.alarm.saw_denial(context, subject, engine.evidence(subject, context), now):
            self._announce("alarm", warning)

    def events(self, after: int | None) -> Events:
        if after is None:
            return Events([], self._next_number, 0)
        if not self._first_number <= after <= self._next_number:
            after = self._first_number
        new = self._next_number - after
        kept = list(islice(reversed(self._events), new))[::-1]
        return Events(kept, self._next_number, new - len(kept))

    def recent(self, now: float) -> list[Notice]:
        offset = time.time() - now
        return [
            Notice(
                at + offset, "would_deny" if d.rule == "shadow" else "allowed" if d else "denied", d.reason, d
            )
            for at, d in reversed(self._recent)
        ]

    def _announce(self, kind: str, message: str, decision: Decision | None = None) -> None:
        notice = Notice(time.time(), kind, message, decision)
        self._events.append(notice)
        self._next_number += 1
        if decision is None:
            logger.error("ALARM: %s", message, extra={"fields": {"event": kind}})
            return
        if (second := int(time.monotonic())) != self._log_second:
            self._log_second, self._log_lines = second, 0
        self._log_lines += 1
        if self._log_lines <= LOG_LINES_A_SECOND:
            subject, context = decision.subject, decision.context
            fields = {
                "event": kind,
                "subject": subject,
                "context": context,
                "trust": decision.trust,
                "rule": decision.rule,
            }
            logger.info(
                "%s %r in %r: %s", kind.replace("_", " "), subject, context, message, extra={"fields": fields}
            )
        elif self._log_lines == LOG_LINES_A_SECOND + 1:
            logger.warning(
                "too many decisions changed this second to log them all; `troth events` has the rest"
            )
