"""The engine's side of asking: questions out, answers in, and what is held about a subject."""

import math
from typing import Literal

from msgspec import Struct

from troth.engine.addresses import is_local
from troth.engine.asking import Shortlist, Situation
from troth.engine.budget import Budget
from troth.engine.context import Context
from troth.engine.held import ANSWERED, MISSED, WAITING, File, Head, Held
from troth.engine.policy import Limits
from troth.engine.roster import Roster, Witness
from troth.models.evidence import NOTHING, Evidence, Recommendation

REPLANS_A_SECOND = 500.0
"""Each outcome can reorder the witnesses. Past this rate, a subject is not asked about again for that."""
ASK_AGAIN_AFTER = 1.0
"""Seconds past the deadline before an unanswered question may be put again."""

_PARDON_SLACK = 1.0
"""Ages become times on arrival, so a witness's outcomes look later by the time in transit."""


class Question(Struct, frozen=True, gc=False):
    witness: str
    context: str
    subject: str
    about: Literal["subject", "witness"] = "subject"


class Ask(Struct, frozen=True):
    questions: list[Question]
    """Everything to wait for, including questions already in flight."""
    deadline: float
    """The policy's deadline: seconds for the whole check, from its start."""


class Exchange:
    def __init__(self, limits: Limits) -> None:
        self.roster = Roster(limits.asks_per_second)
        self.held = Held(limits.recommendations, limits.recommendation_ttl)
        self._replans = Budget(REPLANS_A_SECOND, 4 * REPLANS_A_SECOND)

    def file(self, context: Context, subject: str, now: float) -> File | None:
        """The subject's file, with what is worked out from it brought up to date."""
        file = self.held.files.get((context.name, subject))
        if file is not None and (now >= file.until or file.roster_revision != self.roster.revision):
            self._review(context, subject, file, now)
        return file

    def heard(
        self, context: Context, subject: str, now: float, unscored: bool = False
    ) -> list[Recommendation]:
        if (file := self.held.files.get((context.name, subject))) is None:
            return []
        return self._words(context, subject, file, self.held.standing(file, now), unscored)

    def scoring(self, context: Context, subject: str, now: float) -> tuple[Recommendation, ...]:
        return tuple(self.heard(context, subject, now, unscored=context.model.scores_once))

    def scored(self, context: str, subject: str, heard: tuple[Recommendation, ...]) -> None:
        if file := self.held.files.get((context, subject)):
            counts = {word.witness: word.evidence.count for word in heard}
            for place, head in enumerate(file.heads()):
                if counts.get(file.witnesses[place].id) == file.count(place):
                    file.mark_scored(place, head)

    def shortlist(self, context: Context, now: float) -> Shortlist:
        old = context.shortlist
        if (
            old is not None
            and now < old.until
            and old.lineup == self.roster.lineup
            and old.model_revision == context.model.revision
        ):
            return old
        turn = old.turn + (now >= old.until) if old else 0
        new = Shortlist(self.roster, context.model, context.expected, context.ask_from, turn, now)
        if old is not None and old.candidates == new.candidates:
            new.quiet = old.quiet
        context.shortlist = new
        return new

    def wanted(
        self,
        context: Context,
        subject: str,
        file: File | None,
        at: tuple[float, int, int, int, bool],
        now: float,
    ) -> list[str]:
        """The witnesses worth asking now, besides those already asked."""
        shortlist = self.shortlist(context, now)
        quiet = shortlist.quiet
        # The set also stands for its candidates, as it is kept only while they are unchanged.
        if file is None:
            if at in quiet:
                return []
        elif file.quiet_at == at and (file.quiet is quiet or self._replan_waits(file, now)):
            return []
        if not context.policy.share_private and is_local(subject):
            return []
        asked = self.asked(context, subject, file, now)
        wanted = shortlist.plan(Situation(*at), asked, context.planner, context.policy)
        if not wanted and file is not None:
            # A witness that has forgotten whom to warn is asked again, or its word would go stale unseen.
            unwatched = {witness.id for witness in file.witnesses} - asked
            wanted = [each.witness for each in shortlist.candidates if each.witness in unwatched]
        if not wanted and file is not None:
            file.quiet, file.quiet_at, file.lineup = quiet, at, shortlist.lineup
            file.exhausted = asked.issuperset(self.roster.members)
        elif not wanted and subject not in self.roster.members:
            quiet.add(at)
        return wanted

    def asked(self, context: Context, subject: str, file: File | None, now: float) -> set[str]:
        """Those not to be asked about the subject now. A witness is never asked about itself."""
        asked = {subject}
        if file is not None:
            for head, witness in zip(self.held.standing(file, now), file.witnesses, strict=True):
                retry_at = head.asked_at + context.policy.deadline + ASK_AGAIN_AFTER
                if head.session == witness.session and (head.state == ANSWERED or now < retry_at):
                    asked.add(witness.id)
        return asked

    def ask(self, context: Context, subject: str, wanted: list[str], now: float) -> list[Question]:
        """Put as many of the questions as the budget allows."""
        most = self.roster.asks.left(now)
        wanted = wanted[:most]
        for witness in wanted:
            self.expect(context, subject, witness, now)
        shortlist = self.shortlist(context, now)
        pairs = context.inquiries.plan(
            shortlist, context.model, context.policy, wanted, most - len(wanted), now
        )
        self.roster.asks.spend(len(wanted) + len(pairs))
        return [Question(witness, context.name, subject) for witness in wanted] + [
            Question(referrer, context.name, witness, "witness") for referrer, witness in pairs
        ]

    def expect(self, context: Context, subject: str, witness: str, now: float) -> None:
        context.tally(witness).asked += 1
        self.held.ask(context.name, subject, self.roster.entry(witness), now)

    def hear(self, context: Context, question: Question, evidence: Evidence, now: float) -> bool:
        if (found := self._asked_for(question, now)) is None:
            return False
        witness, file, place, head = found
        if not evidence.plausible(now):
            self.roster.mute(witness, now)
            return False
        if head.state != ANSWERED:
            context.tally(witness.id).answer(evidence.count)
            context.typical.answer(evidence.count)
            if context.shortlist:
                context.shortlist.answered()
        if head.state == WAITING:
            witness.misses, witness.muted = 0, False
        scored = head.scored and file.count(place) == evidence.count
        file.mark(place, head.session, ANSWERED, scored, head.asked_at)
        file.write(place, evidence if evidence.count else NOTHING)
        return True

    def unanswered(self, question: Question, now: float) -> None:
        if found := self._asked_for(question, now):
            witness, file, place, head = found
            if head.state == WAITING:
                file.mark(place, head.session, MISSED, head.scored, head.asked_at)
                if head.session == witness.session:
                    self.roster.missed(witness, now)

    def _replan_waits(self, file: File, now: float) -> bool:
        """When only the order of witnesses has changed, a plan to ask nobody more stands until its turn."""
        return file.lineup == self.roster.lineup and not self._replans.take(now)

    def _asked_for(self, question: Question, now: float) -> tuple[Witness, File, int, Head] | None:
        witness = self.roster.known.get(question.witness)
        file = self.held.files.get((question.context, question.subject))
        if (
            witness is None
            or file is None
            or question.about != "subject"
            or question.witness == question.subject
            or question.witness in self.roster.blocked
            or (place := file.place(witness)) is None
        ):
            return None
        head = file.head(place)
        return (witness, file, place, head) if self.held.stands(witness, head, now) else None

    def _review(self, context: Context, subject: str, file: File, now: float) -> None:
        heads = self.held.standing(file, now)
        heard = self._words(context, subject, file, heads, unscored=False)
        file.digest = context.model.digest(heard) if heard else None
        file.roster_revision = self.roster.revision
        named = [word.evidence for word in heard if word.witness in context.model.named]
        file.named_warning = any(evidence.bad for evidence in named)
        file.disputed = len({evidence.bad > evidence.good for evidence in named}) == 2
        file.lineup, file.quiet, file.missing = -1, None, False
        waiting = []
        until = min((head.asked_at for head in heads), default=math.inf) + self.held.ttl
        for witness, head in zip(file.witnesses, heads, strict=True):
            if head.state != ANSWERED:
                file.missing = True
                deadline = head.asked_at + context.policy.deadline
                if head.state == WAITING and now < deadline and head.session == witness.session:
                    waiting.append(witness.id)
                    until = min(until, deadline)
                elif now < deadline + ASK_AGAIN_AFTER:
                    until = min(until, deadline + ASK_AGAIN_AFTER)
        file.waiting, file.until = tuple(waiting), until

    def _words(
        self, context: Context, subject: str, file: File, heads: list[Head], unscored: bool
    ) -> list[Recommendation]:
        pardoned = context.pardons.get(subject, -math.inf) + _PARDON_SLACK
        heard = []
        for place, witness in enumerate(file.witnesses):
            if unscored and heads[place].scored:
                continue
            evidence = file.evidence(place)
            if (
                evidence.count
                and not (evidence.bad and evidence.last_bad <= pardoned)
                and (context.ask_from is None or witness.id in context.ask_from)
            ):
                heard.append(Recommendation(witness.id, evidence))
        return heard
