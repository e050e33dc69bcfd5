"""Rules from other systems, as contenders in a simulation. They do not use the engine.

Their production settings suit thousands of audits a node, and would do badly on a few deals a subject.
The defaults here are the best of a grid, found by `benchmarks/accuracy.py --tune` on seeds kept for tuning.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from troth.lab.witnesses import Judges, Verdict, Witnesses


class Baseline(ABC):
    ask = "never"

    @abstractmethod
    def judges(self, witnesses: Witnesses) -> Judges:
        """Fresh state for one run."""


@dataclass(frozen=True)
class Storj(Baseline):
    """Storj's audit score: a forgetting Beta over own outcomes, which disqualifies at a threshold."""

    forgetting: float = 0.85
    alpha: float = 1.0
    beta: float = 0.2
    threshold: float = 0.75

    def judges(self, witnesses: Witnesses) -> Judges:
        return _StorjJudges(self)


class _StorjJudges(Judges):
    def __init__(self, rule: Storj) -> None:
        self._rule = rule
        self._records: dict[tuple[int, str], tuple[float, float]] = {}

    def _record(self, observer: int, subject: str) -> tuple[float, float]:
        return self._records.get((observer, subject), (self._rule.alpha, self._rule.beta))

    def judge(self, observer: int, subject: str, now: float) -> Verdict:
        alpha, beta = self._record(observer, subject)
        score = alpha / (alpha + beta)
        return Verdict(score, score > self._rule.threshold, 0)

    def learn(self, observer: int, subject: str, outcome: float, now: float) -> None:
        alpha, beta = self._record(observer, subject)
        kept = self._rule.forgetting
        self._records[observer, subject] = (kept * alpha + outcome, kept * beta + 1 - outcome)


@dataclass(frozen=True)
class Lighthouse(Baseline):
    """Lighthouse's peer score: penalties that decay, no rewards, a disconnect at -20 and a ban at -50.

    The score is no probability, so trust is read from it along a line from `clean` at 0 to `banned` at -50.
    """

    penalty: float = 50.0
    half_life_rounds: float = 1000.0
    ban_rounds: float = 72.0
    clean: float = 0.9
    banned: float = 0.4

    def judges(self, witnesses: Witnesses) -> Judges:
        return _LighthouseJudges(self, witnesses.world.size.round_seconds)


class _LighthouseJudges(Judges):
    DISCONNECT, BAN, FLOOR = -20.0, -50.0, -100.0

    def __init__(self, rule: Lighthouse, round_seconds: float) -> None:
        self._rule = rule
        self._half_life = rule.half_life_rounds * round_seconds
        self._ban = rule.ban_rounds * round_seconds
        self._scores: dict[tuple[int, str], tuple[float, float]] = {}

    def _score(self, observer: int, subject: str, now: float) -> float:
        score, decays_from = self._scores.get((observer, subject), (0.0, now))
        return float(score * 2 ** (-max(0.0, now - decays_from) / self._half_life))

    def judge(self, observer: int, subject: str, now: float) -> Verdict:
        score = self._score(observer, subject, now)
        trust = self._rule.clean + (self._rule.banned - self._rule.clean) * min(1.0, score / self.BAN)
        return Verdict(trust, score > self.DISCONNECT, 0)

    def learn(self, observer: int, subject: str, outcome: float, now: float) -> None:
        if outcome < 1:
            score = max(self.FLOOR, self._score(observer, subject, now) - self._rule.penalty * (1 - outcome))
            self._scores[observer, subject] = (score, now + self._ban * (score <= self.BAN))


@dataclass(frozen=True)
class EigenTrust(Baseline):
    """EigenTrust over every witness's reports, with each observer as its own pre-trusted peer.

    Witnesses are never dealt with here, so local trust between two of them is how far their reports agree.
    Trust in a subject is the mean of the reports, weighted by that observer's global trust in each witness.
    """

    ask = "everyone"

    pre_trust: float = 0.5
    prior: float = 0.85
    prior_weight: float = 0.1
    threshold: float = 0.65

    def judges(self, witnesses: Witnesses) -> Judges:
        return _EigenTrustJudges(self, witnesses)


class _EigenTrustJudges(Judges):
    def __init__(self, rule: EigenTrust, witnesses: Witnesses) -> None:
        self._rule = rule
        self._witnesses = witnesses
        self._columns = {subject: column for column, subject in enumerate(witnesses.world.subjects)}
        self._reports = np.zeros((2, len(witnesses.names), len(self._columns)))

    def begin_round(self) -> None:
        for witness, subject, evidence in self._witnesses.news():
            self._reports[:, witness, self._columns[subject]] = evidence.good, evidence.bad
        good, bad = self._reports
        leaning = (good - bad) / (good + bad + 1)
        local = (leaning @ leaning.T).clip(0)
        np.fill_diagonal(local, 0)
        local /= np.maximum(local.sum(axis=1, keepdims=True), 1e-12)
        # The fixed point of t = (1 - a) Cᵀt + a p, for every p at once. An empty row of C passes its trust
        # back to p, which only rescales t.
        reach = np.linalg.inv(np.eye(len(local)) - (1 - self._rule.pre_trust) * local)
        weights = reach / reach.sum(axis=1, keepdims=True)
        prior = self._rule.prior_weight
        self._trust = (weights @ good + prior * self._rule.prior) / (weights @ (good + bad) + prior)

    def judge(self, observer: int, subject: str, now: float) -> Verdict:
        trust = float(self._trust[observer, self._columns[subject]])
        return Verdict(trust, trust > self._rule.threshold, len(self._witnesses.names) - 1)


BASELINES: dict[str, Baseline] = {"eigentrust": EigenTrust(), "storj": Storj(), "lighthouse": Lighthouse()}
