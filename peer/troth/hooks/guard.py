"""Check before, record after, and what to do without a peer: once, for every hook."""

import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from typing import Literal, NamedTuple, Self

from troth.bounded import remember
from troth.client.aio import AsyncClient
from troth.client.blocking import Client
from troth.errors import InvalidInput, TrothError
from troth.hooks.complaints import Complaints
from troth.hooks.recorder import Recorder
from troth.traffic.allowance import GOOD_PER_MINUTE, MAX_SUBJECTS, Allowance
from troth.types import Decision, Outcome, read_outcome
from troth.values import (
    DEFAULT_CONTEXT,
    MAX_CONTEXT_BYTES,
    MAX_SUBJECT_BYTES,
    check_name,
    parse_duration,
    quoted,
)

VERDICT_HEADER = "troth-verdict"
"""Marks a hook's own refusal, so that a hook further out does not take it for an outcome."""

Verdict = Literal["allow", "deny", "unavailable"]
Rating = str | float | None
"""An outcome, or None for one that says nothing about the subject."""

# In seconds.
_BURST_LASTS = 1.0
_DENIAL_KEPT = 600.0
_COMMIT_TIMEOUT = 10.0  # no request waits for a commit, so a slow disk may take longer than a check


class Burst(NamedTuple):
    """A subject's failures with one `cause` count once, if they overlap or begin within `lasts` seconds."""

    cause: Hashable
    lasts: float = 0.0


def listed(what: str, given: Iterable[str]) -> tuple[str, ...]:
    """One string is iterable too, and would quietly stand for its letters."""
    if isinstance(given, str):
        raise InvalidInput(f"{what} must be a list, not one string")
    return tuple(given)


class Visit:
    """One request, call or message, from its check to its outcome."""

    __slots__ = ("_began", "_guard", "_reported", "decision", "subject", "verdict")

    def __init__(self, guard: "Guard") -> None:
        self.subject = ""
        self.verdict: Verdict = "deny"
        self.decision: Decision | None = None
        """None if the peer gave none."""
        self._guard = guard
        self._began = time.monotonic()
        self._reported = False

    @property
    def allow(self) -> bool:
        return self.verdict == "allow"

    @property
    def response(self) -> str | None:
        """The graded response that the application must carry out, if the policy lists responses."""
        return None if self.decision is None else self.decision.response

    def report(self, outcome: Rating, *, weight: float = 1.0) -> None:
        """Say how it went, in place of what the hook would infer. A long visit may report many times."""
        if outcome is not None and self.allow:
            self._guard.record(self.subject, outcome, weight=weight, began=self._began)
        self._reported = True

    def finish(
        self,
        outcome: Rating,
        *,
        weight: float = 1.0,
        id: str | None = None,
        burst: Burst | None = None,
        capped: bool = True,
    ) -> None:
        """For hooks: the inferred outcome. It counts once, and not after a denial or a report."""
        if outcome is not None and self.allow and not self._reported:
            self._guard.record(
                self.subject, outcome, weight=weight, id=id, began=self._began, burst=burst, capped=capped
            )
        self._reported = True


class Guard:
    """One context's link to the peer. Any number of hooks, threads, tasks and forks may share it."""

    def __init__(
        self,
        context: str = DEFAULT_CONTEXT,
        *,
        home: str | os.PathLike[str] | None = None,
        address: str | None = None,
        token: str | None = None,
        fail_open: bool = False,
        timeout: float | str = 1.0,
        responses: Iterable[str] = (),
        good_per_minute: int = GOOD_PER_MINUTE,
    ) -> None:
        """`home`, `address` and `token` find the peer, as for `troth.Client`.

        A check that fails, or takes more than `timeout`, refuses the subject unless `fail_open`.
        `responses` names the graded responses that the application can carry out; any other denies.
        """
        if not isinstance(fail_open, bool):  # the text "false", from the environment, would be true
            raise InvalidInput(f"fail_open must be True or False, not {quoted(fail_open)}")
        self.context = check_name("context", context, MAX_CONTEXT_BYTES)
        self._fail_open = fail_open
        self._timeout = parse_duration(timeout, "timeout")
        self._responses = listed("responses", responses)
        self._client = Client(home, address=address, token=token, timeout=self._timeout)
        self._async_client = AsyncClient(home, address=address, token=token, timeout=self._timeout)
        self._writer = Client(home, address=address, token=token, timeout=_COMMIT_TIMEOUT)
        self._recorder = Recorder(self._writer, self._timeout)
        self._complain = Complaints()
        self._lock = threading.Lock()
        self._allowance = Allowance(good_per_minute)
        self._bursts_until = OrderedDict[tuple[str, int], float]()
        self._denied_until = OrderedDict[str, float]()
        self._hung_until = self._probing_until = 0.0

    def admit(self, subject: str | Callable[[], str]) -> Visit:
        """Check a subject, or the one that a function finds. It never raises."""
        visit = Visit(self)
        if self._may_ask(visit, subject):
            try:
                self._answered(visit, self._client.check(visit.subject, self.context))
            except TrothError as error:
                self._unanswered(visit, error)
        return visit

    async def admit_async(self, subject: str | Callable[[], str]) -> Visit:
        """`admit`, for asyncio."""
        visit = Visit(self)
        if self._may_ask(visit, subject):
            try:
                self._answered(visit, await self._async_client.check(visit.subject, self.context))
            except TrothError as error:
                self._unanswered(visit, error)
        return visit

    def _may_ask(self, visit: Visit, subject: str | Callable[[], str]) -> bool:
        # Judged here and not by the peer, so that an invalid subject is denied even while failing open.
        try:
            visit.subject = check_name(
                "subject", subject() if callable(subject) else subject, MAX_SUBJECT_BYTES
            )
        except Exception as error:
            self._complain("denied a request without a valid subject", f"{type(error).__name__}: {error}")
            return False
        # While the peer hangs, one check at a time waits for it. All would tie up the service's workers.
        if (now := time.monotonic()) < self._hung_until:
            if now < self._probing_until:
                self._do_without(visit)
                return False
            self._probing_until = now + self._timeout
        return True

    def _answered(self, visit: Visit, decision: Decision) -> None:
        self._hung_until = 0.0
        visit.decision = decision
        if decision.passes(self._responses):
            visit.verdict = "allow"
        if self._fail_open:
            with self._lock:
                if visit.allow:
                    self._denied_until.pop(visit.subject, None)
                else:
                    remember(self._denied_until, visit.subject, visit._began + _DENIAL_KEPT, MAX_SUBJECTS)

    def _unanswered(self, visit: Visit, error: TrothError) -> None:
        # A wrong setting, such as the context, must not pass for an outage.
        if isinstance(error, InvalidInput):
            visit.verdict = "unavailable"
            self._complain("refuses every request", error)
            return
        now = time.monotonic()
        timed_out = now - visit._began > 0.9 * self._timeout  # a timer may fire a little early
        # Two timeouts, so that it lasts until the next check that waits has timed out too.
        self._hung_until = now + 2 * self._timeout if timed_out else 0.0
        self._do_without(visit)
        self._complain("is failing open" if self._fail_open else "is failing closed", error)

    def _do_without(self, visit: Visit) -> None:
        """Failing open leaves out those just denied, who could otherwise get in by overloading the peer."""
        if not self._fail_open:
            visit.verdict = "unavailable"
        elif time.monotonic() >= self._denied_until.get(visit.subject, 0.0):
            visit.verdict = "allow"

    def record(
        self,
        subject: str,
        outcome: str | float,
        *,
        weight: float = 1.0,
        id: str | None = None,
        began: float | None = None,
        burst: Burst | None = None,
        capped: bool = True,
    ) -> None:
        """Queue an outcome, and return at once. Only invalid arguments raise.

        Successes are `capped` wherever the subject decides how many there are. `began` is monotonic time.
        """
        check_name("subject", subject, MAX_SUBJECT_BYTES)
        kind, value = read_outcome(outcome)
        success = kind == "rated" and value > 0.5
        if kind != "rated":
            burst = Burst(kind, _BURST_LASTS)
        unix_now = time.time()
        with self._lock:
            if success and capped and not (id := self._allowance.take(subject, unix_now)):
                return
            if burst and not success and not self._opens(subject, burst, began):
                return
        # An id makes a retry count once. The peer stores ids fastest when they count up.
        id = id or f"{int(unix_now * 1000):x}-{os.urandom(8).hex()}"
        self._recorder.add(
            Outcome(subject, outcome, self.context, float(weight), id, unix_now, "hook"),
            urgent=kind == "rated" and not success,
        )

    def _opens(self, subject: str, burst: Burst, began: float | None) -> bool:
        """Whether a failure is the first of its burst."""
        now, key = time.monotonic(), (subject, hash(burst.cause))  # a cause may be long, or a secret
        if (began or now) <= self._bursts_until.get(key, 0.0):
            return False
        remember(self._bursts_until, key, now + burst.lasts, MAX_SUBJECTS)
        return True

    @property
    def dropped(self) -> int:
        """Outcomes lost to a full queue, or refused by the peer."""
        return self._recorder.dropped

    def flush(self, timeout: float | None = None) -> bool:
        """Wait until the peer has stored what is queued. False if that took too long."""
        return self._recorder.flush(self._timeout if timeout is None else timeout)

    def close(self) -> None:
        """Flush, and close the connections."""
        self.flush()
        for client in (self._client, self._async_client, self._writer):
            client._close_idle()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
