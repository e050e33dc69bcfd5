"""From a judgement to allow or deny, with the rule that decided and its reason."""

from functools import cache
from typing import NamedTuple

from troth.engine.chances import chance_at
from troth.engine.context import Context
from troth.engine.held import File
from troth.engine.risk import ALLOW, DENY, Strategy
from troth.models.base import Judgement
from troth.models.evidence import Evidence


class Verdict(NamedTuple):
    allow: bool
    rule: str
    reason: str


OVERRIDE_ALLOWS = Verdict(True, "override", "An operator's override allows it.")
OVERRIDE_DENIES = Verdict(False, "override", "An operator's override denies it.")
NEWCOMER = Verdict(True, "newcomer", "It is new here, and a first deal is worth the risk.")
GOOD_RECORD = Verdict(True, "own_evidence", "Its outcomes here make another deal worth the risk.")
POOR_RECORD = Verdict(False, "own_evidence", "Too many of its outcomes here were bad.")
VOUCHED_FOR = Verdict(True, "hearsay", "It is new here, and what witnesses say makes a deal worth the risk.")
WARNED_OF = Verdict(False, "hearsay", "Witnesses report too many bad outcomes.")
LOW_PRIOR = Verdict(False, "prior", "The base rate set for it is too low.")
HIGH_STAKES = Verdict(False, "stakes", "There is too little good evidence for these stakes.")
SECOND_CHANCE = Verdict(
    True, "second_chance", "It would be denied, but is due a chance to show how it behaves."
)
LOW_TRUST = Verdict(False, "min_trust", "Its trust is below the policy's min_trust.")
UNCERTAIN = Verdict(False, "max_uncertainty", "Its uncertainty is above the policy's max_uncertainty.")
REMEMBERED = Verdict(False, "remembered", "It had a poor record, which has since left memory.")

ON_TRIAL = " Its trust is low, but too little is known of it to deny it."
"""Trust follows how recent newcomers turned out, and admission does not, so the two can seem at odds."""
HEEDED = " Good reports keep its trust high, but do not outweigh the warnings."

NEWCOMER_TRUST = 0.8
"""Fixed, because a learnt base rate that has sunk must not end second chances too."""

ANSWERS_MISSING = " Some witnesses have not answered."
ASKS_SKIPPED = " Asking witnesses was skipped under load."


def broken_limit(context: Context, judgement: Judgement) -> Verdict | None:
    policy = context.policy
    if judgement.trust < policy.min_trust:
        return LOW_TRUST
    return UNCERTAIN if 2 / judgement.strength > policy.max_uncertainty else None


def weigh(
    context: Context,
    subject: str,
    own: Evidence,
    judgement: Judgement,
    file: File | None,
    now: float,
    counted: bool,
) -> Verdict:
    """The planner's choice between transacting and declining, tempered by second chances."""
    planner = context.strategy or context.planner
    heard = judgement.heeded
    if planner.admits(judgement.admission_trust, judgement.admission_strength):
        return GOOD_RECORD if own.count else VOUCHED_FOR if heard else NEWCOMER

    prior = subject in context.priors
    if (heard or prior) and _admits_alone(context, subject, own, now):
        disputed = file is not None and file.disputed and not prior
        doubtful = disputed or (file is not None and not (prior or file.named_warning))
        if context.trials.admits(subject, own, now, counted, doubtful, disputed):
            return SECOND_CHANCE
        return WARNED_OF if heard else LOW_PRIOR
    if not own.bad:
        return HIGH_STAKES
    # A second chance is a newcomer's chance, so there is none where the stakes shut newcomers out.
    if now >= chance_at(own, planner.break_even) and planner.admits(NEWCOMER_TRUST, 2):
        return SECOND_CHANCE
    return POOR_RECORD


def respond(strategy: Strategy, verdict: Verdict, trust: float) -> tuple[Verdict, str]:
    """Grade an admission. Only the plain response allows, so a caller that knows no other denies."""
    if not verdict.allow or verdict is OVERRIDE_ALLOWS:
        return verdict, ALLOW if verdict.allow else DENY
    # Whoever is admitted despite low trust, as on a second chance, gets the wariest way in.
    response = strategy.wariest if (best := strategy.best(trust)) == DENY else best
    return (verdict, response) if response == ALLOW else _graded(verdict, response)


@cache
def _graded(verdict: Verdict, response: str) -> tuple[Verdict, str]:
    return Verdict(False, verdict.rule, f"{verdict.reason} The best response is {response}."), response


def _admits_alone(context: Context, subject: str, own: Evidence, now: float) -> bool:
    alone = context.model.judge(subject, own, None, now)
    return (context.strategy or context.planner).admits(alone.admission_trust, alone.admission_strength)
