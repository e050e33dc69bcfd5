"""The engine: `apply` changes it, and `check` returns a decision or whom to ask.

A driver, live or simulated, delivers events and performs asks. It calls `check`; while that returns
an `Ask` it puts the questions, calls `hear` or `unanswered` for each, and checks again, or calls
`decide` once the deadline has passed. An answer about a witness goes to `referral` instead, and the
event that this returns goes through the log. Subjects arrive canonical, and calls must not overlap.
"""

from collections.abc import Iterable, Iterator, Sequence, Set
from random import Random

from troth.engine import cases, choosing
from troth.engine.asking import Tally
from troth.engine.cases import Case, decision, open_case, questions
from troth.engine.events import Blocked, Event, Observed, Overridden, PriorSet, Referred, Restated
from troth.engine.exchange import Ask, Exchange, Question
from troth.engine.memory import Memory
from troth.engine.policy import Limits, Policies
from troth.engine.repeats import Repeats
from troth.engine.spans import is_local
from troth.models.base import Estimate
from troth.models.evidence import NOTHING, Evidence, Recommendation
from troth.types import Choice, Decision, Explanation, Override, WitnessSummary
from troth.values import DEFAULT_CONTEXT

__all__ = ["Ask", "Engine", "Question"]

_POLICIES = Policies()
_LIMITS = Limits()


class Engine:
    def __init__(
        self,
        policies: Policies = _POLICIES,
        limits: Limits = _LIMITS,
        *,
        named: Iterable[str] = (),
        seed: int = 0,
    ) -> None:
        self.limits = limits
        self._named = frozenset(named)
        self._memory = Memory(policies, limits, self._named)
        self._exchange = Exchange(limits)
        self._roster = self._exchange.roster
        self._random = Random(seed)
        self._repeats = Repeats()
        self._applied = 0

    @property
    def policies(self) -> Policies:
        return self._memory.policies

    def configure(self, policies: Policies) -> None:
        """Take new policies. A context with evidence keeps its model: that takes a new engine and the log."""
        self._memory.configure(policies)
        self._roster.revise()

    # The log

    def admit(self, context: str) -> None:
        """Raise InvalidInput if an event for this context cannot be taken. `apply` itself never raises."""
        self._memory.admit(context)

    def scoring(self, subject: str, context: str, now: float) -> tuple[Recommendation, ...]:
        """The recommendations that the subject's next rated outcome scores, for `Observed.heard`."""
        if (context, subject) not in self._exchange.held.files:
            return ()
        return self._exchange.reader.scoring(self._memory.context(context), subject, now)

    def apply(self, event: Event) -> None:
        memory = self._memory
        self._applied += 1
        if isinstance(event, Observed):
            memory.observe(event)
            if event.heard and event.kind == "rated":
                self._exchange.reader.scored(event.context, event.subject, event.heard)
        elif isinstance(event, Restated):
            memory.restate(event)
            if event.drop_hearsay:
                self._exchange.held.drop(event.context, event.subject)
        elif isinstance(event, PriorSet):
            memory.keep(event.context).set_prior(event)
        elif isinstance(event, Overridden):
            memory.overrides.apply(event)
        elif isinstance(event, Blocked):
            self._roster.block(event.witness, event.blocked)
            if event.blocked:
                for context in memory.contexts.values():
                    context.model.disown(event.witness)
        elif event.referrer not in self._roster.blocked:
            memory.keep(event.context).model.refer(event.referrer, event.subject, event.evidence)

    def snapshot(self) -> Iterator[bytes]:
        """A consistent copy as of this call. The iterator may be drained on another thread."""
        return self._memory.snapshot(self._roster.blocked)

    def restore(self, chunks: Iterable[bytes]) -> bool:
        """Load a checkpoint. False, changing nothing, if it is damaged or was made under other settings."""
        memory = Memory(self.policies, self.limits, self._named)
        if (blocked := memory.restore(chunks)) is None:
            return False
        self._memory = memory
        self._roster.revise()
        for witness in self._roster.blocked.symmetric_difference(blocked):
            self._roster.block(witness, witness in blocked)
        return True

    # Deciding

    def check(self, subject: str, context: str, now: float) -> Decision | Ask:
        exchange = self._exchange
        changes = self._applied + exchange.traffic + self._roster.lineup
        if (repeat := self._repeats.find(context, subject, changes, now)) is not None:
            return repeat
        case = self._case(subject, context, now)
        if waiting_for := questions(case, exchange, True):
            return Ask(waiting_for, case.context.policy.deadline)
        decided = decision(case, 0)
        # On own evidence alone a check is so cheap that keeping it would cost about what it saves.
        if exchange.held.words and not case.note:
            self._repeats.keep(case.context, decided, changes, now, case.until)
        return decided

    def decide(
        self, subject: str, context: str, now: float, asked: int = 0, *, counted: bool = True
    ) -> Decision:
        """Decide as things stand. A mere look, as in a listing, is not `counted` towards a second chance."""
        return decision(self._unasked(subject, context, now), asked, counted)

    def explain(self, subject: str, context: str, now: float, asked: int = 0) -> Explanation:
        return cases.explanation(self._unasked(subject, context, now), self._exchange, asked)

    def choose(self, subjects: Iterable[str], context: str, now: float) -> Choice | Ask:
        candidates = self._cases(subjects, context, now)
        if waiting_for := choosing.questions(candidates, self._exchange):
            return Ask(waiting_for, self.policies.of(context).deadline)
        return choosing.pick(candidates, self._random, 0)

    def pick(self, subjects: Iterable[str], context: str, now: float, asked: int = 0) -> Choice:
        return choosing.pick(self._cases(subjects, context, now), self._random, asked)

    def estimate(self, subject: str, context: str, now: float) -> Estimate:
        judgement = self._case(subject, context, now).judgement
        return Estimate(judgement.trust, judgement.strength, judgement.base_rate)

    def estimate_from(
        self, subject: str, context: str, heard: Sequence[Recommendation], now: float
    ) -> Estimate:
        """The estimate if exactly these words were held, for a driver that has them all at hand."""
        known = self._memory.context(context)
        return known.model.estimate(subject, known.records.get(subject), heard, now)

    def _case(self, subject: str, context: str, now: float) -> Case:
        return open_case(self._memory, self._exchange, subject, self._memory.context(context), now)

    def _unasked(self, subject: str, context: str, now: float) -> Case:
        case = self._case(subject, context, now)
        questions(case, self._exchange, ask=False)
        return case

    def _cases(self, subjects: Iterable[str], context: str, now: float) -> list[Case]:
        return [self._case(each, context, now) for each in dict.fromkeys(subjects)]

    # Witnesses

    def add_witness(self, witness: str) -> None:
        self._roster.add(witness)

    def remove_witness(self, witness: str) -> None:
        """Its word goes at once. Its score stays, so leaving washes nothing clean."""
        self._roster.remove(witness)
        for context in (*self._memory.contexts.values(), *self._memory.visited.values()):
            context.tallies.pop(witness, None)

    def reconnected(self, witness: str) -> None:
        """End its rest. What it said stands, but it has forgotten whom to warn and may be asked again."""
        self._roster.reconnected(witness)

    def mute(self, witness: str, now: float) -> None:
        """It broke the protocol: drop its word, and do not ask it for a while."""
        if entry := self._roster.known.get(witness):
            self._roster.mute(entry, now)

    def expect(self, question: Question, now: float) -> None:
        """Mark a question as asked, outside any plan or budget."""
        if question.about == "subject":
            self._exchange.expect(
                self._memory.context(question.context), question.subject, question.witness, now
            )

    def hear(self, question: Question, evidence: Evidence, now: float) -> bool:
        """Take an answer or a push. False if it was refused; impossible evidence also mutes the witness."""
        memory = self._memory
        context = memory.contexts.get(question.context) or memory.visited.get(question.context)
        return context is not None and self._exchange.hear(context, question, evidence, now)

    def referral(self, question: Question, evidence: Evidence, now: float) -> Referred | None:
        """Take an answer about a witness. None if it was not asked for, or has nothing to teach."""
        memory, name = self._memory, question.context
        context = memory.contexts.get(name)
        # Logging keeps the context, and checks alone must not use the contexts up.
        if context is None and 2 * len(memory.contexts) < self.limits.contexts:
            context = memory.visited.get(name)
        if context is None or not context.inquiries.close(question.witness, question.subject):
            return None
        if not evidence.plausible(now):
            self.mute(question.witness, now)
            return None
        return Referred(now, name, question.subject, question.witness, evidence) if evidence.count else None

    def unanswered(self, question: Question, now: float) -> None:
        """Stop waiting, and rest the witness. It costs no trust, and a late answer still counts."""
        self._exchange.unanswered(question, now)

    def recommend(self, asker: str, context: str, subject: str, about: str, now: float) -> Evidence:
        """What a member is told: first-hand evidence, where the policy shares it."""
        known = self._memory.contexts.get(context)
        listed = self.policies.contexts
        if known is None or (listed and context not in listed):
            return NOTHING
        policy = known.policy
        if (
            asker in self._roster.blocked
            or (policy.share_with is not None and asker not in policy.share_with)
            or (not policy.share_private and is_local(subject))
        ):
            return NOTHING
        if about == "subject":
            return known.records.get(subject)
        return NOTHING if subject in self._roster.blocked else known.model.view_of(subject, now)

    # Looking

    def evidence(self, subject: str, context: str) -> Evidence:
        known = self._memory.contexts.get(context)
        return known.records.get(subject) if known else NOTHING

    def contexts(self) -> list[str]:
        """The listed contexts that the log has anything about."""
        listed = self.policies.contexts
        return sorted(name for name in self._memory.contexts if not listed or name in listed)

    def subjects(self, context: str) -> list[str]:
        self.policies.of(context)
        known = self._memory.contexts.get(context)
        return known.records.subjects() if known else []

    def size(self) -> tuple[int, int]:
        """Subjects with own evidence, and held recommendations."""
        return self._memory.subjects, self._exchange.held.words

    def witnesses(self) -> list[WitnessSummary]:
        roster = self._roster
        names = {*self.contexts(), *self._memory.visited} or self.policies.contexts or [DEFAULT_CONTEXT]
        summaries = []
        for context in map(self._memory.context, sorted(names)):
            model = context.model
            for witness in sorted(
                {*roster.members, *roster.blocked, *self._named, *context.tallies, *model.witnesses()}
            ):
                tally, entry = context.tallies.get(witness) or Tally(), roster.known.get(witness)
                muted = entry is not None and entry.muted
                summaries.append(
                    WitnessSummary(
                        witness,
                        context.name,
                        witness in self._named,
                        witness in roster.blocked,
                        model.proven(witness) and not muted,
                        0.0 if muted else model.reliability(witness),
                        tally.asked,
                        tally.answered,
                        tally.knew,
                    )
                )
        return summaries

    def proven(self) -> set[str]:
        return {
            witness
            for context in self._memory.contexts.values()
            for witness in (*context.model.witnesses(), *self._named)
            if context.model.proven(witness)
        } - self._roster.blocked

    def overrides(self, now: float) -> list[Override]:
        return [
            Override(
                entry.subject,
                bool(entry.allow),
                entry.context,
                None if entry.until is None else entry.until - now,
            )
            for entry in self._memory.overrides.live(now)
        ]

    def blocked(self) -> Set[str]:
        return self._roster.blocked
