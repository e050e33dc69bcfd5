"""Turning the planner's values into a round of questions.

The planner prices what an answer says about this subject. More than that makes a question worth its
cost: a named witness warns only those who asked, and any witness is scored only if asked.
"""

import math
from collections.abc import Callable, Container, Iterable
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
UPKEEP_WORTH = 0.01
"""The same for one more proven word, which also keeps its witness scored."""
MARGIN = 8.0
"""An unnamed witness's answer must gain this many times its cost: few subjects bring every deal planned."""

_RELIABLE = 0.5
_OWN_SETTLES = 8
_CURIOUS_EVERY = 128
_ANSWERS_KEPT = 20
_RERANK_ANSWERS = 32
_RERANK_SECONDS = 60.0


class Tally(Struct, gc=False):
    asked: int = 0
    answered: int = 0
    knew: int = 0
    lately: float = 0.6
    """How often it has lately known the subject."""

    outcomes: float = ANSWER_WORTH
    """How many outcomes its answers have lately rested on, up to ANSWER_WORTH."""

    def answer(self, outcomes: int) -> None:
        self.answered += 1
        if knew := outcomes > 0:
            self.knew += 1
            worth = outcomes if outcomes < ANSWER_WORTH else ANSWER_WORTH
            self.outcomes += (worth - self.outcomes) * _step(self.knew + 1)
        self.lately += (knew - self.lately) * _step(self.answered + 3)


def _step(answers: int) -> float:
    """A plain mean at first, and then one over the latest answers."""
    return 1 / (answers if answers < _ANSWERS_KEPT else _ANSWERS_KEPT)


class Candidate(NamedTuple):
    witness: str
    offer: Offer
    reliable: bool
    named: bool
    promise: float
    """From 0 to 1: how much it has to tell, once it is believed."""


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
        tally_of: Callable[[str], Tally],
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
            reliability, tally = model.reliability(witness), tally_of(witness)
            knows = 0.9 if tally.lately > 0.7 else 0.5 if tally.lately > 0.25 else 0.15
            outcomes = math.ceil(tally.outcomes - 0.25)
            offer = Offer(knows, int(reliability * outcomes))
            # Now and then all get the benefit of the doubt, or one that has learnt more would go unasked.
            depth = outcomes / ANSWER_WORTH if turn % _CURIOUS_EVERY else 1.0
            promise = max(math.sqrt(depth) / 3, knows * depth * depth)
            candidate = Candidate(witness, offer, reliability >= _RELIABLE, witness in model.named, promise)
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
        tried = so_far - reliable_so_far
        on_trial = unproven[: max(ON_TRIAL - tried, 0)]
        stake = policy.loss if at.outcomes < _OWN_SETTLES else 0.0

        chosen = self._deciding(at, reliable or on_trial, reliable_so_far, planner, policy)
        if WARNING_WORTH * stake * 2 / (2 + at.outcomes) > policy.ask_cost:
            named = [candidate for candidate in reliable if candidate.named]
            chosen += named[: max(PER_ROUND - reliable_so_far, 0)]
        upkeep = UPKEEP_WORTH * stake / (1 + at.outcomes)
        chosen += [each for each in reliable if upkeep * each.offer.knows > policy.ask_cost]
        if planner.admits(at.trust, at.strength):
            learning = LEARNING_WORTH * stake / math.sqrt(1 + at.outcomes) / (1 + self.reliable / 0.8)
            for rank, each in enumerate(unproven, tried):
                # Proof takes many answers from the same witness, so all but the first few must be cheap.
                price = policy.ask_cost * (1 if rank < ON_TRIAL else 4 * rank / ON_TRIAL)
                if min(learning * each.offer.knows, LEARNING_WORTH * stake * each.promise) > price:
                    chosen.append(each)
        return list(dict.fromkeys(candidate.witness for candidate in chosen))[: PER_SUBJECT - so_far]

    def _deciding(
        self, at: Situation, best_first: list[Candidate], already: int, planner: Planner, policy: Policy
    ) -> list[Candidate]:
        """Those whose answers may change this decision. No fewer than `already`, so that rounds stay few."""
        best, gain = max(
            self.rate(at, best_first, planner, policy), key=lambda pair: pair[1], default=(None, 0.0)
        )
        if best is None or not (
            gain > (0 if best.named else MARGIN) * policy.ask_cost + 1e-9
            or (at.limited and policy.gain * best.offer.knows > policy.ask_cost)
        ):
            return []
        # There is time for few rounds, so those who would likely be asked next are asked now.
        chosen: list[Candidate] = []
        unanswered = 1.0
        for candidate in sorted(best_first, key=lambda each: each.witness != best.witness)[:PER_ROUND]:
            if unanswered < 0.4 and len(chosen) >= already:
                break
            chosen.append(candidate)
            unanswered *= 1 - candidate.offer.knows
        return chosen
