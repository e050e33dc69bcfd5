"""The operator's word: overrides, forgiveness, blocks and policies."""

import asyncio
import math
from functools import partial

from troth import types as t
from troth.addresses import parse_id
from troth.core.operating import Operating
from troth.engine.events import Blocked, Observed, Overridden
from troth.errors import InvalidInput
from troth.store import forgiveness
from troth.values import canonical_target, parse_duration, quoted

_SUBJECTS_A_COMMIT = 200


class Steering(Operating):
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
        whole = request.since is None
        since = -math.inf if request.since is None else self.now() - parse_duration(request.since, "since")
        policies = self.engine.policies

        def is_mark(outcome: Observed) -> bool:
            """A bad mark is an outcome that was a loss at the context's stakes."""
            policy = policies.of_stored(outcome.context)
            loses = outcome.value * policy.gain < (1 - outcome.value) * policy.loss
            return outcome.at >= since and (loses or outcome.value < 0.5)

        if request.subject is None:
            pairs = await asyncio.to_thread(forgiveness.marked_since, self.journal.log, since, context)
        else:
            subject = self._subject(request.subject)
            contexts = self._contexts_against(subject) if context is None else [context]
            self._admit(contexts)
            pairs = [(name, subject) for name in contexts]
        marks = []
        for start in range(0, len(pairs), _SUBJECTS_A_COMMIT):
            some = pairs[start : start + _SUBJECTS_A_COMMIT]
            with self.lock:
                had = {(c, s): self.engine.evidence(s, c).count for c, s in some}
            job = partial(forgiveness.forgive, subjects=some, is_mark=is_mark, whole=whole)
            # Folded marks are not listed, and show only in the count.
            marks += [
                (
                    undone.subject,
                    max(len(undone.forgiven), had[undone.context, undone.subject] - undone.evidence.count),
                )
                for undone in await self.journal.amend(job)
            ]
        return t.Forgiven(
            sum(count for _, count in marks), len({subject for subject, count in marks if count})
        )

    def _contexts_against(self, subject: str) -> list[str]:
        """The contexts in use, and any other in which hearsay alone denies the subject."""
        contexts = set(self._contexts(None))
        with self.lock:
            only_checked = {summary.context for summary in self.engine.witnesses()} - contexts
            now = self.now()
            contexts |= {c for c in only_checked if not self.engine.decide(subject, c, now, counted=False)}
        return sorted(contexts)

    async def block(self, request: t.BlockRequest) -> t.Empty:
        await self._log(Blocked(self.now(), parse_id(request.witness), request.blocked))
        self.network.review()
        return t.Empty()

    async def reload(self, _: t.Empty) -> t.Empty:
        await self.reloader.reload()
        return t.Empty()
