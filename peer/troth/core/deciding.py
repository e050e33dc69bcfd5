"""Checks, explanations and choices: plan, ask if that is worth it, and decide by the deadline."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from msgspec.structs import replace

from troth import types as t
from troth.core.operating import Operating
from troth.engine.engine import Ask
from troth.turns import side_by_side
from troth.values import DEFAULT_CONTEXT, MAX_CONTEXT_BYTES, canonical_subject, check_name

T = TypeVar("T")
Pending = t.Decision | Coroutine[Any, Any, t.Decision]

_ANSWERING_TIME = 0.1  # the share of a deadline that is kept for deciding and replying


class Deciding(Operating):
    def check(self, request: t.CheckRequest) -> Pending:
        return self.decide(request.subject, request.context)

    def decide(self, subject: str, context: str) -> Pending:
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
        return t.Decisions(await side_by_side(self.check, request.checks))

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
