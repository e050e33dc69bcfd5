"""Turning the planner's values into a round of questions.

The planner prices what an answer says about this subject. Two more things make a question worth
its cost: a named witness warns only those who asked, and an unproven one can only prove itself if asked.
"""

import math
from collections.abc import Container, Iterable
from typing import NamedTuple

from msgspec import Struct

from troth.engine.planner import Offer, Planner, gains_from_asking
from troth.engine.policy import Policy
from troth.engine.roster import Roster
from troth.models.base import Judgement, Model

PER_ROUND = 8
PER_SUBJECT = 32
ON_TRIAL = 6
"""How many unproven witnesses are asked about one subject for the sake of scoring them."""
LOOK_AHEAD = 3
ANSWER_WORTH = 6
"""The outcomes that the planner expects a fully reliable witness's answer to be worth."""
WARNING_WORTH = 0.02
LEARNING_WORTH = 0.1
"""With WARNING_WORTH, a share of the policy's loss, for a stranger."""

_RELIABLE = 0.5
_OWN_SETTLES = 8
_RERANK_ANSWERS = 32
_RERANK_SECONDS = 60.0


class Tally(Struct, gc=False):
    asked: int = 0
    answered: int = 0
    knew: int = 0
    lately: float = 0.6
    """How often it has lately known the subject."""

    def answer(self, knew: bool) -> None:
        self.answered += 1
        self.knew += knew
        self.lately += (knew - self.lately) * max(1 / (self.answered + 3), 0.05)


class Candidate(NamedTuple):
    witness: str
    offer: Offer
    reliable: bool
    named: bool


class Situation(NamedTuple):
    """All that a plan depends on besides the witnesses, coarse enough for plans to be shared."""

    trust: float
    strength: int
    room: int
    outcomes: int
    limited: bool
    """A hard limit denies the subject as things stand."""


def situation(judgement: Judgement, outcomes: int, limited: bool) -> tuple[float, int, int, int, bool] | None:
    """The fields of a Situation, or None if own evidence settles the matter."""
    room = judgement.room
    if room < 1 and not (limited and outcomes < 3 * _OWN_SETTLES and judgement.trust > 0.5):
        return None
    strength = int(judgement.admission_strength + 0.5)
    return (
        int(judgement.admission_trust * 50 + 0.5) / 50,
        strength if strength < 8 else min(strength & ~3, 128),
        int(room) if room < ANSWER_WORTH else ANSWER_WORTH,
        outcomes if outcomes < _OWN_SETTLES else _OWN_SETTLES,
        limited,
    )


class Shortlist:
    """The witnesses that can be asked in one context, best first. It is redrawn as they are scored."""

    def __init__(
        self,
        roster: Roster,
        model: Model,
        tallies: dict[str, Tally],
        ask_from: Container[str] | None,
        turn: int,
        now: float,
    ) -> None:
        self.lineup, self.model_revision = roster.lineup, model.revision
        self.until = now + _RERANK_SECONDS
        self.turn = turn
        self.resting = False
        self.quiet: set[object] = set()
        """Situations in which nobody is worth asking about a subject that nobody has been asked about."""
        self._answers = 0

        ranked = []
        for witness, entry in roster.members.items():
            if witness in roster.blocked or (ask_from is not None and witness not in ask_from):
                continue
            if now < entry.rests_until:
                self.until = min(self.until, entry.rests_until)
                self.resting |= not entry.muted
                continue
            reliability, lately = model.reliability(witness), (tallies.get(witness) or Tally()).lately
            knows = 0.9 if lately > 0.7 else 0.5 if lately > 0.25 else 0.15
            offer = Offer(knows, int(reliability * ANSWER_WORTH))
            candidate = Candidate(witness, offer, reliability >= _RELIABLE, witness in model.named)
            ranked.append((candidate.reliable, reliability * knows, candidate))
        ranked.sort(key=lambda row: row[:2], reverse=True)
        self.candidates = [candidate for _, worth, candidate in ranked if worth]
        self.reliable = sum(candidate.reliable for candidate in self.candidates)

        # The rest take turns at the last place on trial, so that none is shut out by its start.
        place = min(self.reliable + ON_TRIAL - 1, len(self.candidates))
        if rest := [candidate for _, _, candidate in ranked[place:]]:
            guest = rest[turn % len(rest)]
            others = [candidate for candidate in self.candidates[place:] if candidate is not guest]
            self.candidates[place:] = [guest._replace(offer=Offer(0.5, guest.offer.outcomes)), *others]

    def answered(self) -> None:
        self._answers += 1
        if self._answers >= _RERANK_ANSWERS:
            self.until = -math.inf

    def rate(
        self, at: Situation, unasked: Iterable[Candidate], planner: Planner, policy: Policy
    ) -> list[tuple[Candidate, float]]:
        """What the best few witnesses' answers would add to this decision, less the cost of asking."""
        few = []
        for candidate in unasked:
            if outcomes := min(candidate.offer.outcomes, at.room):
                few.append(candidate._replace(offer=Offer(candidate.offer.knows, outcomes)))
                if len(few) == LOOK_AHEAD:
                    break
        offers = tuple(candidate.offer for candidate in few)
        gains = gains_from_asking(planner, at.trust, at.strength, offers, policy.ask_cost)
        return list(zip(few, gains, strict=True))

    def plan(self, at: Situation, asked: Container[str], planner: Planner, policy: Policy) -> list[str]:
        """Whom to ask next, in parallel."""
        unasked = [candidate for candidate in self.candidates if candidate.witness not in asked]
        so_far = len(self.candidates) - len(unasked)
        if not unasked or so_far >= PER_SUBJECT:
            return []
        reliable = [candidate for candidate in unasked if candidate.reliable]
        unproven = unasked[len(reliable) :]
        reliable_so_far = self.reliable - len(reliable)
        on_trial = unproven[: max(ON_TRIAL - (so_far - reliable_so_far), 0)]
        stake = policy.loss if at.outcomes < _OWN_SETTLES else 0.0
        chosen: list[Candidate] = []

        rated = self.rate(at, reliable or on_trial, planner, policy)
        best, gain = max(rated, key=lambda pair: pair[1], default=(None, 0.0))
        if best and (gain > 1e-9 or (at.limited and policy.gain * best.offer.knows > policy.ask_cost)):
            # There is time for few rounds, so those who would likely be asked next are asked now.
            unanswered = 1.0
            for candidate in sorted(reliable or on_trial, key=lambda each: each.witness != best.witness):
                if len(chosen) == PER_ROUND or (unanswered < 0.2 and len(chosen) >= reliable_so_far):
                    break
                chosen.append(candidate)
                unanswered *= 1 - candidate.offer.knows
        if WARNING_WORTH * stake * 2 / (2 + at.outcomes) > policy.ask_cost:
            named = [candidate for candidate in reliable if candidate.named]
            chosen += named[: max(PER_ROUND - reliable_so_far, 0)]
        if planner.admits(at.trust, at.strength):
            learning = LEARNING_WORTH * stake / (1 + at.outcomes) ** 2 / (1 + self.reliable / 3)
            chosen += [each for each in on_trial if learning * each.offer.knows > policy.ask_cost]
        return list(dict.fromkeys(candidate.witness for candidate in chosen))
