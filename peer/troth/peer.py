"""Each operation once: validate, commit, apply. The methods are those of `troth.operations`."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar

from msgspec.structs import replace

from troth import types as t
from troth.addresses import parse_id
from troth.core.listing import containing, in_steps, sorted_slice
from troth.core.monitor import shadowed
from troth.core.parts import Parts
from troth.core.problems import witness_problems
from troth.engine.engine import Ask
from troth.engine.events import Blocked, Event, Observed, Overridden, PriorSet
from troth.errors import InvalidInput
from troth.store import forgiveness, transfer
from troth.store.history import latest_outcomes
from troth.store.rows import Entry
from troth.values import (
    DEFAULT_CONTEXT,
    MAX_CONTEXT_BYTES,
    canonical_subject,
    canonical_target,
    check_name,
    parse_duration,
    quoted,
)

T = TypeVar("T")

_AT_ONCE = 200  # subjects handled before other callers get a turn
_LISTED_AT_ONCE = 50  # fewer, since a listing can go on for a second while checks keep coming
_ANSWERING_TIME = 0.1  # the share of a deadline that is kept for deciding and replying


class PeerCore(Parts):
    async def perform(self, name: str, request: t.Request) -> Any:
        result = getattr(self, name)(request)
        return await result if asyncio.iscoroutine(result) else result

    def check(self, request: t.CheckRequest) -> t.Decision | Coroutine[Any, Any, t.Decision]:
        return self.decide(request.subject, request.context)

    def decide(self, subject: str, context: str) -> t.Decision | Coroutine[Any, Any, t.Decision]:
        """A warm check answers at once, on any thread. One that must ask returns a coroutine for the loop."""
        subject = canonical_subject(subject, self.settings.ipv6_prefix)
        if context != DEFAULT_CONTEXT:
            check_name("context", context, MAX_CONTEXT_BYTES)
        with self.lock:
            now = self.now()
            result = self.engine.check(subject, context, now)
            if isinstance(result, t.Decision):
                return self.monitor.checked(result, self.engine, now)
        return self._decide_after(result, subject, context, now)

    async def _decide_after(self, ask: Ask, subject: str, context: str, began: float) -> t.Decision:
        decision, asked = await self._consult(
            ask, lambda now: self.engine.check(subject, context, now), began
        )
        with self.lock:
            now = self.now()
            decision = self.engine.decide(subject, context, now) if decision is None else decision
            return self.monitor.checked(replace(decision, asked=asked), self.engine, now)

    async def _consult(
        self, step: Ask | T, plan: Callable[[float], Ask | T], began: float
    ) -> tuple[T | None, int]:
        """Ask and replan until the plan is an answer (None if time ran out). Counts the witnesses asked."""
        asked: set[str] = set()
        while isinstance(step, Ask):
            asked.update(question.witness for question in step.questions)
            self.monitor.asks += len(step.questions)
            deadline = began + step.deadline * (1 - _ANSWERING_TIME)
            if answers := self.network.ask(step):
                await asyncio.wait(answers, timeout=deadline - self.now())
            if not answers or not all(answer.done() for answer in answers) or self.now() >= deadline:
                return None, len(asked)
            with self.lock:
                step = plan(self.now())
        return step, len(asked)

    async def check_batch(self, request: t.CheckBatchRequest) -> t.Decisions:
        results: list[Any] = []
        asking = {}
        for index, check in enumerate(request.checks):
            if index % _AT_ONCE == _AT_ONCE - 1:
                await asyncio.sleep(0)
            results.append(result := self.decide(check.subject, check.context))
            if not isinstance(result, t.Decision):
                asking[index] = asyncio.ensure_future(result)
        for index, task in asking.items():
            results[index] = await task
        return t.Decisions(results)

    async def explain(self, request: t.CheckRequest, *, ask: bool = True) -> t.Explanation:
        subject, context = self._subject(request.subject), self._context(request.context)
        with self.lock:
            began = self.now()
            step = self.engine.check(subject, context, began) if ask else None
        _, asked = await self._consult(step, lambda now: self.engine.check(subject, context, now), began)
        with self.lock:
            explanation = self.engine.explain(subject, context, self.now(), asked)
        return replace(explanation, decision=self._given_out(explanation.decision))

    async def choose(self, request: t.ChooseRequest) -> t.Choice:
        context = self._context(request.context)
        spellings = {self._subject(subject): subject for subject in reversed(request.subjects)}
        subjects = list(reversed(spellings))
        with self.lock:
            began = self.now()
            step = self.engine.choose(subjects, context, began)
        choice, asked = await self._consult(
            step, lambda now: self.engine.choose(subjects, context, now), began
        )
        if choice is None:
            with self.lock:
                choice = self.engine.pick(subjects, context, self.now(), asked)
        candidates = [self._given_out(decision) for decision in choice.candidates]
        chosen, reason = choice.subject, choice.reason
        if chosen is None and candidates[0].allow:
            chosen, reason = candidates[0].subject, f"shadow mode picks the best, although {reason}"
        # The caller gets back its own spelling: it cannot connect to `2001:db8::/64`.
        return t.Choice(None if chosen is None else spellings[chosen], reason, asked, candidates)

    async def record(self, request: t.RecordRequest) -> t.Recorded:
        outcomes = request.outcomes
        subjects = [self._subject(outcome.subject) for outcome in outcomes]
        self._admit(outcome.context for outcome in outcomes)
        entries = []
        with self.lock:
            now, unix_now = self.now(), time.time()
            for subject, outcome in zip(subjects, outcomes, strict=True):
                kind, value = t.read_outcome(outcome.outcome)
                at, happened = now, outcome.unix_time()
                if happened is None or happened >= unix_now:
                    happened = unix_now
                else:
                    at = min(now, self.journal.log.clock.at(happened))
                heard = self.engine.scoring(subject, outcome.context, now) if kind == "rated" else ()
                event = Observed(at, outcome.context, subject, value, float(outcome.weight), kind, heard)
                entries.append(Entry(event, happened, outcome.id, outcome.source))
        recorded = await self.journal.append(entries)
        return t.Recorded(recorded, len(entries) - recorded)

    async def export(self, request: t.ExportRequest) -> t.Exported:
        await self.journal.hold_folding()
        return await asyncio.to_thread(transfer.export_page, self.journal.log, request.cursor)

    async def import_totals(self, request: t.ImportTotalsRequest) -> t.Recorded:
        self._admit(folded.context for folded in request.totals)
        arriving = [
            ((folded.context, self._subject(folded.subject)), transfer.read_totals(self.journal.log, folded))
            for folded in request.totals
        ]
        new = await self.journal.amend(partial(transfer.import_totals, arriving=arriving))
        return t.Recorded(len(new), len(arriving) - len(new))

    async def set_priors(self, request: t.PriorsRequest) -> t.Empty:
        self._admit(prior.context for prior in request.priors)
        now = self.now()
        await self._log(
            *(PriorSet(now, p.context, self._subject(p.subject), p.base_rate) for p in request.priors)
        )
        return t.Empty()

    async def override(self, request: t.OverrideRequest) -> t.Override:
        target = canonical_target(request.subject, self.settings.ipv6_prefix)
        context = None if request.context is None else self._context(request.context)
        duration = None if request.duration is None else parse_duration(request.duration)
        now = self.now()
        await self._log(Overridden(now, context, target, request.allow, duration and now + duration))
        return t.Override(target, request.allow, context, duration)

    async def remove_override(self, request: t.RemoveOverrideRequest) -> t.Overrides:
        target = canonical_target(request.subject, self.settings.ipv6_prefix)
        lifted = [
            override
            for override in self.overrides(t.Empty()).overrides
            if override.subject == target and request.context in (None, override.context)
        ]
        if not lifted:
            where = "" if request.context is None else f" in context {quoted(request.context)}"
            raise InvalidInput(f"there is no override for {quoted(target)}{where}")
        await self._log(*(Overridden(self.now(), override.context, target, None) for override in lifted))
        return t.Overrides(lifted)

    def overrides(self, _: t.Empty) -> t.Overrides:
        with self.lock:
            return t.Overrides(self.engine.overrides(self.now()))

    async def forgive(self, request: t.ForgiveRequest) -> t.Forgiven:
        context = None if request.context is None else self._context(request.context)
        since = (
            float("-inf") if request.since is None else self.now() - parse_duration(request.since, "since")
        )
        policies = self.engine.policies

        def is_mark(outcome: Observed) -> bool:
            """A bad mark is an outcome that was a loss at the context's stakes."""
            policy = policies.contexts.get(outcome.context, policies.base)
            loses = outcome.value * policy.gain < (1 - outcome.value) * policy.loss
            return outcome.at >= since and (loses or outcome.value < 0.5)

        if request.subject is None:
            pairs = await asyncio.to_thread(forgiveness.marked_since, self.journal.log, since, context)
        else:
            subject = self._subject(request.subject)
            pairs = [(name, subject) for name in self._contexts(context)]
        whole = request.since is None
        outcomes = subjects = 0
        for start in range(0, len(pairs), _AT_ONCE):
            job = partial(
                forgiveness.forgive, subjects=pairs[start : start + _AT_ONCE], is_mark=is_mark, whole=whole
            )
            with self.lock:
                had = {(c, s): self.engine.evidence(s, c).count for c, s in pairs[start : start + _AT_ONCE]}
            for undone in await self.journal.amend(job):
                # Folded marks are not listed, and show only in the count.
                marks = max(len(undone.forgiven), had[undone.context, undone.subject] - undone.evidence.count)
                outcomes += marks
                subjects += bool(marks)
        return t.Forgiven(outcomes, subjects)

    async def block(self, request: t.BlockRequest) -> t.Empty:
        await self._log(Blocked(self.now(), parse_id(request.witness), request.blocked))
        self.network.review()
        return t.Empty()

    def witnesses(self, _: t.Empty) -> t.Witnesses:
        with self.lock:
            return t.Witnesses(self.engine.witnesses())

    async def subjects(self, request: t.SubjectsRequest) -> t.Subjects:
        page: list[t.Decision] = []
        total, end = 0, request.offset + request.limit
        for context in self._contexts(None if request.context is None else self._context(request.context)):
            with self.lock:
                names = self.engine.subjects(context)
            if request.search:
                names = await containing(names, request.search)
            if request.denied:
                names = [d.subject async for d in self._standings(names, context) if not d.allow]
            wanted = await sorted_slice(names, request.offset - total, end - total)
            page += [self._given_out(decision) async for decision in self._standings(wanted, context)]
            total += len(names)
        return t.Subjects(page, total)

    async def _standings(self, subjects: list[str], context: str) -> AsyncIterator[t.Decision]:
        async for step in in_steps(subjects, _LISTED_AT_ONCE):
            with self.lock:
                now = self.now()
                decisions = [self.engine.decide(subject, context, now, counted=False) for subject in step]
            for decision in decisions:
                yield decision

    async def history(self, request: t.HistoryRequest) -> t.History:
        subject, context = self._subject(request.subject), self._context(request.context)
        return t.History(
            await asyncio.to_thread(latest_outcomes, self.journal.log, subject, context, request.limit)
        )

    async def events(self, request: t.EventsRequest) -> t.Events:
        after, deadline = request.after, self.now() + request.wait
        while True:
            with self.lock:
                events = self.monitor.events(after)
            if events.events or self.now() >= deadline or self.stopping:
                return events
            after = events.next
            await asyncio.sleep(0.05)

    def recent(self, _: t.Empty) -> t.RecentDecisions:
        with self.lock:
            return t.RecentDecisions(self.monitor.recent(self.now()))

    async def reload(self, _: t.Empty) -> t.Empty:
        await self.reloader.reload()
        return t.Empty()

    def status(self, _: t.Empty) -> t.Status:
        network = self.network
        connections = [link.report() for link in network.links.values()]
        registry = network.directory.state if network.directory else None
        with self.lock:
            subjects, recommendations = self.engine.size()
            problems = [
                self.monitor.alarm.warning(self.now()),
                self.journal.failure,
                self.reloader.problem,
                None if registry in (None, "joined", "connecting") else f"registry {registry}",
                *witness_problems(connections, self.engine.witnesses()),
            ]
        policies = self.engine.policies
        return t.Status(
            id=self.identity.id,
            version=version("troth"),
            uptime=self.now() - self.started,
            listen=str(network.address) if network.address else None,
            http=self.doors.get("http"),
            grpc=self.doors.get("grpc"),
            subjects=subjects,
            recommendations=recommendations,
            contexts=self._contexts(None),
            shadow=[context for context in self._contexts(None) if policies.of(context).shadow],
            connections=connections,
            askers=len(network.answering.sessions),
            registry=registry,
            problems=[problem for problem in problems if problem],
        )

    def _subject(self, subject: str) -> str:
        return canonical_subject(subject, self.settings.ipv6_prefix)

    def _context(self, context: str) -> str:
        self.engine.policies.of(check_name("context", context, MAX_CONTEXT_BYTES))
        return context

    def _contexts(self, only: str | None) -> list[str]:
        """That one context, or all that a caller may use."""
        if only is not None:
            return [only]
        with self.lock:
            return sorted(self.engine.policies.contexts or {DEFAULT_CONTEXT, *self.engine.contexts()})

    def _admit(self, contexts: Iterable[str]) -> None:
        """Refuse a batch whose contexts cannot all be taken."""
        wanted = {self._context(context) for context in set(contexts)}
        with self.lock:
            for context in wanted:
                self.engine.admit(context)
            if len(wanted) > 1 and len(wanted.union(self.engine.contexts())) > (
                most := self.settings.limits.contexts
            ):
                raise InvalidInput(f"too many contexts: the limit is {most}")

    def _given_out(self, decision: t.Decision) -> t.Decision:
        return (
            decision
            if decision.allow or not self.engine.policies.of(decision.context).shadow
            else shadowed(decision)
        )

    async def _log(self, *events: Event) -> None:
        await self.journal.append([Entry(event, time.time()) for event in events])
