"""The engine's side of asking: questions out, and answers in."""

from typing import Literal

from msgspec import Struct

from troth.engine.asking import Shortlist, Situation
from troth.engine.budget import Budget
from troth.engine.context import Context
from troth.engine.held import ANSWERED, MISSED, WAITING, File, Head, Held
from troth.engine.policy import Limits
from troth.engine.reader import ASK_AGAIN_AFTER, Reader
from troth.engine.roster import Roster, Witness
from troth.engine.spans import is_local
from troth.models.evidence import NOTHING, Evidence

REPLANS_A_SECOND = 500.0
"""Each outcome can reorder the witnesses. Past this rate, a subject is not asked about again for that."""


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
        self.reader = Reader(self.held, self.roster)
        self.traffic = 0
        """Counts questions, answers and answers missed."""
        self._replans = Budget(REPLANS_A_SECOND, 4 * REPLANS_A_SECOND)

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
        self.traffic += 1
        context.tally(witness).asked += 1
        self.held.ask(context.name, subject, self.roster.entry(witness), now)

    def hear(self, context: Context, question: Question, evidence: Evidence, now: float) -> bool:
        if (found := self._asked_for(question, now)) is None:
            return False
        self.traffic += 1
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
                self.traffic += 1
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
