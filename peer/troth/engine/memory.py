"""All state that comes from the log. Applying the same events in the same order rebuilds it exactly."""

from collections.abc import Iterable, Iterator

from msgspec import DecodeError

from troth.engine import checkpoint
from troth.engine.context import Context
from troth.engine.events import Observed, Restated
from troth.engine.overrides import Overrides
from troth.engine.policy import Limits, Policies
from troth.engine.records import POOR, Denials, tier_to_evict
from troth.errors import InvalidInput
from troth.models.evidence import NOTHING
from troth.values import quoted

_EVICTED_AT_ONCE = 512


class Memory:
    def __init__(self, policies: Policies, limits: Limits, named: frozenset[str]) -> None:
        self.policies = policies
        self.contexts: dict[str, Context] = {}
        self.visited: dict[str, Context] = {}
        """Contexts that were only checked. They are kept apart, so that checks cannot use up the limit."""
        self._listed: dict[str, Context] = {}
        """Those of both kinds that have been found in the current policies."""
        self.overrides = Overrides()
        self.denials = Denials(limits.subjects)
        self.subjects = 0
        self._limits = limits
        self._named = named

    def configure(self, policies: Policies) -> None:
        self.policies = policies
        self._listed.clear()
        self.visited.clear()
        for name, context in self.contexts.items():
            context.configure(self.policies.of_stored(name))

    def context(self, name: str) -> Context:
        """A context to check in. Raises InvalidInput if it is unlisted."""
        if context := self._listed.get(name):
            return context
        policy = self.policies.of(name)
        if (context := self.contexts.get(name)) is None:
            if len(self.visited) >= self._limits.contexts:
                del self._listed[self.visited.pop(next(iter(self.visited))).name]
            context = self.visited[name] = Context(name, policy, self._named, self._limits.subjects)
        self._listed[name] = context
        return context

    def admit(self, name: str) -> None:
        self.policies.of(name)
        if name not in self.contexts and len(self.contexts) >= self._limits.contexts:
            raise InvalidInput(
                f"context {quoted(name)} is one too many: the limit is {self._limits.contexts} contexts"
            )

    def keep(self, name: str) -> Context:
        """A context that the log has something about."""
        if (context := self.contexts.get(name)) is None:
            policy = self.policies.of_stored(name)
            context = self.visited.pop(name, None) or Context(
                name, policy, self._named, self._limits.subjects
            )
            self.contexts[name] = context
        return context

    def observe(self, event: Observed) -> None:
        if self.keep(event.context).observe(event):
            self._grow(1, event.at)

    def restate(self, event: Restated) -> None:
        self._grow(self.keep(event.context).restate(event), event.at)

    def snapshot(self, blocked: Iterable[str]) -> Iterator[bytes]:
        header = checkpoint.Header(
            checkpoint.FORMAT,
            self._limits.subjects,
            sorted(self._named),
            {name: (context.spec, context.model.snapshot()) for name, context in self.contexts.items()},
            list(self.overrides.entries.values()),
            sorted(blocked),
            self.denials.generations,
        )
        return checkpoint.write(header, {name: context.tables() for name, context in self.contexts.items()})

    def restore(self, chunks: Iterable[bytes]) -> list[str] | None:
        """Fill an empty memory. Returns the blocked witnesses, or None if the checkpoint does not fit."""
        blocked = None
        try:
            for part in checkpoint.read(chunks):
                if isinstance(part, checkpoint.Rows):
                    table = self.contexts[part.context].tables()[part.table]
                    table.update(zip(part.subjects, part.values, strict=True))
                elif self._fits(part):
                    for name, (_, state) in part.models.items():
                        self.keep(name).model.restore(state)
                    for override in part.overrides:
                        self.overrides.apply(override)
                    self.denials.generations, blocked = part.denials, part.blocked
                else:
                    return None
        except (DecodeError, ValueError, LookupError):
            return None
        self.subjects = sum(len(context.records) for context in self.contexts.values())
        return blocked

    def _fits(self, header: checkpoint.Header) -> bool:
        return (
            header.format == checkpoint.FORMAT
            and header.subjects == self._limits.subjects
            and header.named == sorted(self._named)
            and all(spec == self.policies.of_stored(name).model for name, (spec, _) in header.models.items())
        )

    def _grow(self, subjects: int, now: float) -> None:
        self.subjects += subjects
        if self.subjects > self._limits.subjects:
            self._evict(now)

    def _evict(self, now: float) -> None:
        cap = self._limits.subjects
        tier = tier_to_evict([context.records for context in self.contexts.values()], cap)
        context = max(self.contexts.values(), key=lambda each: len(each.records.tiers[tier]))
        for subject in context.records.evict(tier, min(cap // 100 + 1, _EVICTED_AT_ONCE)):
            self.subjects -= 1
            context.model.restate(subject, NOTHING)
            if tier == POOR:
                self.denials.add(context.name, subject, now)
                context.pardons.pop(subject, None)
