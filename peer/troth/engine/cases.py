"""Judging one subject: the path of a check, from memory to a decision or a round of questions."""

import math

from msgspec import Struct

from troth.engine import verdicts
from troth.engine.asking import Situation, situation
from troth.engine.context import Context
from troth.engine.exchange import Exchange, Question
from troth.engine.held import File
from troth.engine.memory import Memory
from troth.engine.verdicts import Verdict
from troth.models.base import Judgement
from troth.models.beta import confidence
from troth.models.evidence import Evidence
from troth.types import ActionValue, Decision, Explanation, OwnEvidence, Word


class Case(Struct, gc=False):
    """One subject at one moment."""

    context: Context
    subject: str
    now: float
    own: Evidence
    file: File | None
    judgement: Judgement
    ruling: Verdict | None
    """A verdict that no evidence or answer would change."""
    limit: Verdict | None
    until: float
    """When a held word expires or the witnesses are ranked anew, so that a check might ask."""
    note: str = ""
    """What the reason should say about asking."""


def open_case(memory: Memory, exchange: Exchange, subject: str, context: Context, now: float) -> Case:
    name, own = context.name, context.records.get(subject)
    file = exchange.reader.file(context, subject, now) if exchange.held.words else None
    judgement = context.model.judge(subject, own, file and file.digest, now)
    if context.priors and (prior := context.priors.get(subject)) is not None:
        judgement = judgement.rebased(prior)
    limit, policy = None, context.policy
    if policy.min_trust or policy.max_uncertainty < 1.0:
        if policy.min_trust and not own.bad:
            judgement = judgement.steadied()
        limit = verdicts.broken_limit(context, judgement)

    ruling = None
    if memory.overrides.entries and (allow := memory.overrides.verdict(subject, name, now)) is not None:
        ruling = verdicts.OVERRIDE_ALLOWS if allow else verdicts.OVERRIDE_DENIES
    elif (
        memory.denials.generations
        and not own.good
        and subject not in context.pardons
        and memory.denials.holds(name, subject, now)
    ):
        ruling = verdicts.REMEMBERED
    until = math.inf if file is None else file.until
    return Case(context, subject, now, own, file, judgement, ruling, limit, until)


def questions(case: Case, exchange: Exchange, ask: bool) -> list[Question] | None:
    """What a check should wait for, if it may `ask`. Otherwise the case notes what it goes without."""
    if case.ruling or not exchange.roster.members:
        return None
    file = case.file
    if file is not None and file.exhausted and file.lineup == exchange.roster.lineup and not file.missing:
        return None
    if (at := situation(case.judgement, case.own.count, case.limit is not None)) is None:
        return None
    context, subject, now = case.context, case.subject, case.now
    witnesses = list(file.waiting) if file and file.waiting else None
    wanted = None if witnesses else exchange.wanted(context, subject, file, at, now)
    if context.shortlist and context.shortlist.until < case.until:
        case.until = context.shortlist.until
    if ask and witnesses:
        return [Question(witness, context.name, subject) for witness in witnesses]
    if ask and wanted and (put := exchange.ask(context, subject, wanted, now)):
        return put
    if wanted and not exchange.roster.asks.left(now):
        case.note = verdicts.ASKS_SKIPPED
    elif wanted or (file.missing if file else context.shortlist and context.shortlist.resting):
        case.note = verdicts.ANSWERS_MISSING
    return None


def decision(case: Case, asked: int, counted: bool = True) -> Decision:
    context, own, judgement = case.context, case.own, case.judgement
    verdict = case.ruling or case.limit
    if verdict is None:
        verdict = verdicts.weigh(context, case.subject, own, judgement, case.file, case.now, counted)
    response = None
    if context.strategy:
        verdict, response = verdicts.respond(context.strategy, verdict, judgement.trust)
    allow, rule, reason = verdict
    trust, strength = judgement.trust, judgement.strength
    if trust < 0.5 and allow and rule not in ("override", "second_chance"):
        reason += verdicts.ON_TRIAL
    elif not allow and trust > context.planner.break_even and verdict is verdicts.WARNED_OF:
        reason += verdicts.HEEDED
    alpha = trust * strength
    return Decision(
        case.subject,
        context.name,
        allow,
        trust,
        2.0 / strength,
        confidence(alpha, strength - alpha),
        rule,
        reason + case.note,
        asked,
        own.count,
        response,
    )


def explanation(case: Case, exchange: Exchange, asked: int) -> Explanation:
    context, subject, own, judgement, now = case.context, case.subject, case.own, case.judgement, case.now
    model = context.model
    heard = exchange.reader.heard(context, subject, now)
    words = [
        Word(
            w.witness,
            w.evidence.good,
            w.evidence.bad,
            max(now - w.evidence.last, 0),
            model.reliability(w.witness),
            weight,
        )
        for w, weight in zip(heard, model.weights(subject, own, heard, now), strict=True)
    ]
    return Explanation(
        decision(case, asked, counted=False),
        context.spec,
        judgement.trust * judgement.strength,
        (1 - judgement.trust) * judgement.strength,
        judgement.base_rate,
        OwnEvidence(
            own.good,
            own.bad,
            [round(mark / 255, 2) for mark in own.recent],
            max(now - own.last, 0) if own.count else None,
            context.availability(subject, now),
        ),
        sorted(words, key=lambda word: -word.weight),
        _actions(case, exchange),
    )


def _actions(case: Case, exchange: Exchange) -> list[ActionValue]:
    context, judgement = case.context, case.judgement
    transact = context.planner.transact(judgement.admission_trust, judgement.admission_strength)
    actions = [ActionValue("transact", transact), ActionValue("decline", 0.0)]
    if context.strategy:
        actions = [ActionValue(*each) for each in context.strategy.utilities(judgement.trust).items()]
    if at := situation(judgement, case.own.count, case.limit is not None):
        shortlist = exchange.shortlist(context, case.now)
        asked = exchange.asked(context, case.subject, case.file, case.now)
        unasked = (candidate for candidate in shortlist.candidates if candidate.witness not in asked)
        for candidate, gain in shortlist.rate(Situation(*at), unasked, context.planner, context.policy):
            actions.append(ActionValue("ask", max(transact, 0.0) + gain, candidate.witness))
    return actions
