"""What all operations share: reading a request's names, logging events, and shadow mode."""

import time
from collections.abc import Iterable

from troth import types as t
from troth.core.monitor import shadowed
from troth.core.parts import Parts
from troth.engine.events import Event
from troth.errors import InvalidInput
from troth.store.rows import Entry
from troth.values import DEFAULT_CONTEXT, MAX_CONTEXT_BYTES, canonical_subject, check_name


class Operating(Parts):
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
        """Refuse a write whose contexts cannot all be taken."""
        wanted, most = {self._context(context) for context in set(contexts)}, self.settings.limits.contexts
        with self.lock:
            for context in wanted:
                self.engine.admit(context)
            known = self.engine.contexts() if len(wanted) > 1 else wanted
        if len(wanted.union(known)) > max(most, len(known)):
            raise InvalidInput(f"too many contexts: the limit is {most}")

    def _given_out(self, decision: t.Decision) -> t.Decision:
        shadow = not decision.allow and self.engine.policies.of(decision.context).shadow
        return shadowed(decision) if shadow else decision

    async def _log(self, *events: Event) -> None:
        await self.journal.append([Entry(event, time.time()) for event in events])
