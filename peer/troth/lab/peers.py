"""Engines driven as a live peer drives its own: the lab only delivers outcomes and performs asks."""

from collections.abc import Iterable

from troth.engine.engine import Ask, Engine, Question
from troth.engine.events import Observed
from troth.engine.policy import Policies, Policy
from troth.lab.witnesses import Judges, Verdict, Witnesses
from troth.models.beta import confidence
from troth.models.evidence import NOTHING, Evidence
from troth.types import Kind
from troth.values import DEFAULT_CONTEXT

STRATEGIES = ("everyone", "pomdp", "confidence", "never")
TRAVOS_CONFIDENCE = 0.95
LIARS_CLAIM = 20.0
"""How many outcomes a liar's referral claims."""


def hear_all(
    engine: Engine, subject: str, context: str, answers: Iterable[tuple[str, Evidence]], now: float
) -> None:
    """Ask these witnesses, whatever the planner would do."""
    for witness, evidence in answers:
        question = Question(witness, context, subject)
        engine.expect(question, now)
        engine.hear(question, evidence, now)


def record(
    engine: Engine,
    subject: str,
    context: str,
    value: float,
    now: float,
    weight: float = 1.0,
    kind: Kind = "rated",
) -> None:
    heard = engine.scoring(subject, context, now) if kind == "rated" else ()
    engine.apply(Observed(now, context, subject, value, weight, kind, heard))


class Peers(Judges):
    """One engine for each honest observer. No witness is named, so each starts unproven."""

    def __init__(self, witnesses: Witnesses, policy: Policy, strategy: str) -> None:
        self._witnesses = witnesses
        self._strategy = strategy
        world = witnesses.world
        self._engines = [Engine(Policies(policy), seed=world.seed) for _ in world.observers]
        self._numbers: dict[str, int] = {}
        self._paid_until: dict[tuple[int, str], float] = {}

    def begin_round(self) -> None:
        # In order of name, so that a witness's place says nothing of its honesty.
        numbers = dict(sorted((name, number) for number, name in enumerate(self._witnesses.names)))
        gone = [name for name in self._numbers if name not in numbers]
        # Only the planner needs to know who could be asked.
        new = [name for name in numbers if name not in self._numbers] if self._strategy == "pomdp" else []
        for own_name, engine in zip(self._witnesses.world.observers, self._engines, strict=True):
            for name in gone:
                engine.remove_witness(name)
            for name in new:
                if name != own_name:
                    engine.add_witness(name)
        self._numbers = numbers

    def judge(self, observer: int, subject: str, now: float) -> Verdict:
        engine, asks = self._engines[observer], 0
        if self._strategy == "pomdp":
            while isinstance(decision := engine.check(subject, DEFAULT_CONTEXT, now), Ask):
                asks += len(decision.questions)
                for question in decision.questions:
                    if question.about == "subject":
                        engine.hear(question, self._answer(question), now)
                    elif referral := engine.referral(question, self._view(observer, question, now), now):
                        engine.apply(referral)
            return Verdict(decision.trust, decision.allow, asks)
        if self._asks_everyone(engine, subject):
            asks = self._ask_everyone(observer, subject, now)
        decision = engine.decide(subject, DEFAULT_CONTEXT, now)
        return Verdict(decision.trust, decision.allow, asks)

    def learn(self, observer: int, subject: str, outcome: float, now: float) -> None:
        record(self._engines[observer], subject, DEFAULT_CONTEXT, outcome, now)

    def _answer(self, question: Question) -> Evidence:
        return self._witnesses.tell(self._numbers[question.witness], question.subject)

    def _view(self, asker: int, question: Question, now: float) -> Evidence:
        """An honest peer gives its own view of a witness. A liar vouches for liars and runs down the rest."""
        referrer, honest = self._numbers[question.witness], len(self._engines)
        if referrer >= honest:
            return NOTHING.add(float(self._numbers[question.subject] >= honest), LIARS_CLAIM, now)
        name = self._witnesses.names[asker]
        return self._engines[referrer].recommend(name, question.context, question.subject, "witness", now)

    def _asks_everyone(self, engine: Engine, subject: str) -> bool:
        if self._strategy == "confidence":
            own = engine.evidence(subject, DEFAULT_CONTEXT)
            return confidence(own.good + 1, own.bad + 1) < TRAVOS_CONFIDENCE
        return self._strategy == "everyone"

    def _ask_everyone(self, observer: int, subject: str, now: float) -> int:
        told = self._witnesses.all_tell(subject)
        told[observer] = NOTHING
        answers = [(name, told[number]) for name, number in self._numbers.items() if told[number].count]
        hear_all(self._engines[observer], subject, DEFAULT_CONTEXT, answers, now)
        # The planner does not pay again for answers that it still holds, so neither does its rival.
        if now < self._paid_until.get((observer, subject), now):
            return 0
        self._paid_until[observer, subject] = now + self._engines[observer].limits.recommendation_ttl
        return len(self._numbers) - 1
