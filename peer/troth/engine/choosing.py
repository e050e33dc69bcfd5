"""Choosing among several subjects."""

from random import Random

from troth.engine import cases
from troth.engine.cases import Case
from troth.engine.exchange import Exchange, Question
from troth.types import Choice

NEAR_EQUAL = 0.03
CONTENDERS = 8
"""How many of the best candidates are asked about in one round."""


def questions(candidates: list[Case], exchange: Exchange) -> list[Question]:
    """Ask only about the best few, and not about one that could hardly overtake the leader."""
    ranked = sorted(candidates, key=lambda case: (_worth(case), _vetted(case)), reverse=True)
    allowed = [case for case in ranked if cases.decision(case, 0, counted=False).allow]
    contenders = allowed or ranked
    lead = _worth(contenders[0]) if contenders else 0.0
    return [
        question
        for case in contenders[:CONTENDERS]
        if _worth(case) + 0.3 / case.judgement.admission_strength >= lead
        for question in cases.questions(case, exchange, ask=True) or ()
    ]


def pick(candidates: list[Case], random: Random, asked: int) -> Choice:
    decided = [(case, cases.decision(case, 0)) for case in candidates]
    decided.sort(key=lambda pair: (pair[1].allow, _worth(pair[0])), reverse=True)
    decisions = [decision for _, decision in decided]
    if not decisions or not decisions[0].allow:
        return Choice(None, "Every candidate is denied.", asked, decisions)
    least = _worth(decided[0][0]) - NEAR_EQUAL
    near = [place for place, (case, decision) in enumerate(decided) if decision and _worth(case) >= least]
    near = [place for place in near if _vetted(decided[place][0])] or near
    decisions.insert(0, decisions.pop(random.choice(near)))
    reason = "It is the best candidate." if len(near) == 1 else f"It was drawn from {len(near)} near-equals."
    return Choice(decisions[0].subject, reason, asked, decisions)


def _worth(case: Case) -> float:
    return case.judgement.admission_trust * case.context.availability(case.subject, case.now)


def _vetted(case: Case) -> bool:
    return case.own.count > 0 or case.file is not None
