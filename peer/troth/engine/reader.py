"""Reading held recommendations: which of them count, for a check or for an outcome to score."""

import math

from troth.engine.context import Context
from troth.engine.held import ANSWERED, WAITING, File, Head, Held
from troth.engine.roster import Roster
from troth.models.evidence import Recommendation

ASK_AGAIN_AFTER = 1.0
"""Seconds past the deadline before an unanswered question may be put again."""

_PARDON_SLACK = 1.0
"""Ages become times on arrival, so a witness's outcomes look later by the time in transit."""


class Reader:
    def __init__(self, held: Held, roster: Roster) -> None:
        self._held = held
        self._roster = roster

    def file(self, context: Context, subject: str, now: float) -> File | None:
        """The subject's file, with what is worked out from it brought up to date."""
        file = self._held.files.get((context.name, subject))
        if file is not None and (now >= file.until or file.roster_revision != self._roster.revision):
            self._review(context, subject, file, now)
        return file

    def heard(
        self, context: Context, subject: str, now: float, unscored: bool = False
    ) -> list[Recommendation]:
        if (file := self._held.files.get((context.name, subject))) is None:
            return []
        return self._words(context, subject, file, self._held.standing(file, now), unscored)

    def scoring(self, context: Context, subject: str, now: float) -> tuple[Recommendation, ...]:
        return tuple(self.heard(context, subject, now, unscored=context.model.scores_once))

    def scored(self, context: str, subject: str, heard: tuple[Recommendation, ...]) -> None:
        if file := self._held.files.get((context, subject)):
            counts = {word.witness: word.evidence.count for word in heard}
            for place, head in enumerate(file.heads()):
                if counts.get(file.witnesses[place].id) == file.count(place):
                    file.mark_scored(place, head)

    def _review(self, context: Context, subject: str, file: File, now: float) -> None:
        heads = self._held.standing(file, now)
        heard = self._words(context, subject, file, heads, unscored=False)
        file.digest = context.model.digest(heard) if heard else None
        file.roster_revision = self._roster.revision
        named = [word.evidence for word in heard if word.witness in context.model.named]
        file.named_warning = any(evidence.bad for evidence in named)
        file.disputed = len({evidence.bad > evidence.good for evidence in named}) == 2
        file.lineup, file.quiet, file.missing = -1, None, False
        waiting = []
        until = min((head.asked_at for head in heads), default=math.inf) + self._held.ttl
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
