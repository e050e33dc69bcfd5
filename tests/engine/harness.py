"""One engine with scripted witnesses, driven as a live peer drives it."""

import random

from troth.engine.engine import Ask, Engine, Question
from troth.engine.events import Observed
from troth.engine.policy import Limits, Policies, Policy
from troth.models.evidence import NOTHING

CONTEXT = "default"
HOUR = 3600.0
DAY = 24 * HOUR


def evidence(values, now=0.0, gap=0.001):
    """The evidence of outcomes that end at `now`."""
    summary = NOTHING
    for place, value in enumerate(values, 1):
        summary = summary.add(value, 1.0, now - (len(values) - place) * gap)
    return summary


PRAISE = evidence([1] * 200)
BLAME = evidence([0] * 200)


def says(summary):
    """A witness that always gives this evidence, as fresh."""
    return lambda subject, now: summary.shifted(now)


def honest(subject, now):
    return (BLAME if subject.startswith("cheat") else PRAISE).shifted(now)


def inverting(subject, now):
    return (PRAISE if subject.startswith("cheat") else BLAME).shifted(now)


def ignorant(subject, now):
    return NOTHING


def hung(subject, now):
    return None


class Harness:
    def __init__(self, named=None, unnamed=None, *, gap=0.001, limits=None, **policy):
        self.witnesses = {**(named or {}), **(unnamed or {})}
        self.engine = Engine(Policies(Policy(**policy)), limits or Limits(), named=named or ())
        self.now, self.gap = 0.0, gap
        self.rounds = self.asks = 0
        self.log = []
        self.views = {}
        """What a witness says of other witnesses, if anything."""
        self.referrals_asked = 0
        for witness in self.witnesses:
            self.engine.add_witness(witness)

    def join(self, witnesses):
        self.witnesses.update(witnesses)
        for witness in witnesses:
            self.engine.add_witness(witness)

    def drive(self, step):
        self.rounds = self.asks = 0
        while isinstance(result := step(), Ask):
            self.rounds += 1
            self.asks += len(result.questions)
            assert self.rounds <= 8
            for question in result.questions:
                if question.about == "witness":
                    self.asks -= 1
                    self.refer(question)
                    continue
                answer = self.witnesses[question.witness](question.subject, self.now)
                if answer is None:
                    self.engine.unanswered(question, self.now)
                else:
                    self.engine.hear(question, answer, self.now)
        return result

    def refer(self, question):
        self.referrals_asked += 1
        view = self.views.get(question.witness, ignorant)(question.subject, self.now)
        if event := self.engine.referral(question, view, self.now):
            self.apply(event)

    def check(self, subject):
        return self.drive(lambda: self.engine.check(subject, CONTEXT, self.now))

    def choose(self, subjects):
        return self.drive(lambda: self.engine.choose(subjects, CONTEXT, self.now))

    def hear_all(self, subject):
        """Hold every witness's word, as if all had been worth asking."""
        for witness, speak in self.witnesses.items():
            question = Question(witness, CONTEXT, subject)
            self.engine.expect(question, self.now)
            self.engine.hear(question, speak(subject, self.now), self.now)

    def push(self, witness, subject, summary):
        return self.engine.hear(Question(witness, CONTEXT, subject), summary.shifted(self.now), self.now)

    def apply(self, event):
        self.log.append(event)
        self.engine.apply(event)

    def record(self, subject, *values):
        for value in values:
            heard = self.engine.scoring(subject, CONTEXT, self.now)
            self.apply(Observed(self.now, CONTEXT, subject, value, heard=heard))
            self.now += self.gap

    def deal(self, subject, value):
        """The closed loop: only an admitted subject yields an outcome."""
        allowed = self.check(subject).allow
        if allowed:
            self.record(subject, value)
        else:
            self.now += self.gap
        return allowed

    def meet(self, count, cheats=0.3, seed=0):
        """Deal once each with new subjects, and return how many cheats got in."""
        rng = random.Random(seed)
        admitted = 0
        for number in range(count):
            if rng.random() < cheats:
                admitted += self.deal(f"cheat-{seed}-{number}", 0)
            else:
                self.deal(f"fair-{seed}-{number}", rng.random() < 0.95)
        return admitted

    def summaries(self):
        return {summary.witness: summary for summary in self.engine.witnesses()}


def crowd(prefix, count, speak):
    return {f"{prefix}{number}": speak for number in range(count)}
