"""Own evidence, hearsay and base rate, put together twice: to predict, and to admit."""

from collections.abc import Container, Iterable, Sequence
from typing import Any

from msgspec import Struct, field

from troth.models.base import Estimate, Judgement, Model
from troth.models.default import hearsay
from troth.models.default.hearsay import PROVEN_BUDGET, PROVEN_WEIGHT, Hearsay
from troth.models.default.rates import BaseRates, Blend
from troth.models.default.record import current
from troth.models.default.witnesses import Scores, Witnesses
from troth.models.evidence import Evidence, Recommendation

HALF_WEIGHT_AGE = 90 * 86400.0
"""Own evidence counts half once the subject has not been met for this long."""
EXCUSED = 0.7
"""How much of one bad outcome admission overlooks. Without it, bad luck denies 1 good newcomer in 200."""


class DefaultModel(Model):
    name = "default"
    revision: int

    class State(Struct):
        rates: BaseRates = field(default_factory=BaseRates)
        scores: Scores = field(default_factory=Scores)
        base_blend: Blend = field(default_factory=lambda: Blend(0.5))
        hearsay_blend: Blend = field(default_factory=lambda: Blend(0.5))
        own_blend: Blend = field(default_factory=lambda: Blend(0.1))

    state: State

    def __init__(self, parameters: Any = None, named: Container[str] = ()) -> None:
        super().__init__(parameters, named)
        self.revision = 0
        self._witnesses = Witnesses(self.state.scores, named)

    def estimate(self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float) -> Estimate:
        judgement = self.judge(subject, own, self.pool(heard, now), now)
        return Estimate(judgement.trust, judgement.strength, judgement.base_rate)

    def pool(self, heard: Sequence[Recommendation], now: float) -> Hearsay | None:
        return hearsay.pool(hearsay.weigh(heard, self._witnesses.weight), now) if heard else None

    def judge(self, subject: str, own: Evidence, pooled: Hearsay | None, now: float) -> Judgement:
        state = self.state
        rates = state.rates
        base_rate = rates.slow + state.base_blend.share * (rates.fast_now(now) - rates.slow)
        good = bad = amount = expected = 0.0
        if own.count:
            good, bad = current(own)
            if now > own.last:
                kept = HALF_WEIGHT_AGE / (HALF_WEIGHT_AGE + now - own.last)
                good *= kept
                bad *= kept
            amount = good + bad
            if (fast := own.fast_good + own.fast_bad) > 0:
                expected = good + state.own_blend.share * (own.fast_good / fast * amount - good)

        strength = amount + 2
        admission_strength = strength - EXCUSED * (bad if bad < 1 else 1)
        admitted = good + 2 * rates.admission
        if pooled is not None:
            quality = pooled.quality + state.hearsay_blend.share * (pooled.recent_quality - pooled.quality)
            worth = pooled.amount / _conflict(good, amount, quality) if amount else pooled.amount
            expected += worth * quality
            strength += worth
            quality, worth = pooled.admission_quality, pooled.admission_amount
            if amount:
                worth /= _conflict(good, amount, quality)
            admitted += worth * quality
            admission_strength += worth
        return Judgement(
            (expected + 2 * base_rate) / strength,
            strength,
            base_rate,
            admitted / admission_strength,
            admission_strength,
            rates.admission,
            PROVEN_BUDGET / ((1 + bad * bad / 4) * (1 + amount * amount / 10)),
        )

    def observe(
        self,
        subject: str,
        value: float,
        weight: float,
        own: Evidence,
        heard: Sequence[Recommendation],
        now: float,
    ) -> None:
        state = self.state
        rates = state.rates
        if heard:
            if pooled := self.pool(heard, now):
                state.hearsay_blend.learn(pooled.quality, pooled.recent_quality, value)
            self.revision += self._witnesses.score(subject, value, own, heard, rates.slow)
        if not own.count:
            state.base_blend.learn(rates.slow, rates.fast_now(now), value)
            rates.observe(value, now)
        elif (fast := own.fast_good + own.fast_bad) > 2:
            good, bad = current(own)
            state.own_blend.learn(good / (good + bad), own.fast_good / fast, value)

    def reliability(self, witness: str) -> float:
        return self._witnesses.weight(witness)

    def proven(self, witness: str) -> bool:
        return self._witnesses.weight(witness) >= PROVEN_WEIGHT

    def witnesses(self) -> Iterable[str]:
        return self.state.scores.standings

    def weights(
        self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float
    ) -> list[float]:
        voices = hearsay.weigh(heard, self._witnesses.weight)
        if (pooled := hearsay.pool(voices, now)) is None:
            return [0.0] * len(heard)
        added = self.judge(subject, own, pooled, now).strength - self.judge(subject, own, None, now).strength
        return [added * voice.share / pooled.amount for voice in voices]

    def retract(self, subject: str, value: float, weight: float, heard: Sequence[Recommendation]) -> None:
        if heard:
            self._witnesses.retract(subject, value, heard)
            self.revision += 1

    def retract_newcomer(self, value: float) -> None:
        self.state.rates.retract(value)

    def restore(self, snapshot: bytes) -> None:
        super().restore(snapshot)
        self._witnesses = Witnesses(self.state.scores, self.named)
        self.revision += 1


def _conflict(good: float, amount: float, quality: float) -> float:
    """What hearsay is divided by: 1 where own evidence agrees, and steeply more where not."""
    gap = good / amount - quality
    surprise = amount * gap * gap
    # Praise may be stale or bought, so it does still less against bad outcomes of our own.
    unexpected_bad = -gap * amount if gap < 0 else 0.0
    return (1 + surprise * surprise / 3) * (1 + unexpected_bad * unexpected_bad / 4)
