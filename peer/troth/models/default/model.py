"""Own evidence, hearsay and base rate, put together twice: to predict, and to admit."""

from collections.abc import Container, Iterable, Sequence
from typing import Any

from msgspec import Struct, field

from troth.models.base import Estimate, Judgement, Model
from troth.models.default import referrals
from troth.models.default.admission import PROVEN_BUDGET, discord
from troth.models.default.hearsay import Chorus, Hearsay
from troth.models.default.kinds import Kinds, Prior
from troth.models.default.merits import dissent
from troth.models.default.rates import MOOD_ENDS, BaseRates, Mood
from troth.models.default.record import current
from troth.models.default.referrals import Referral, Referrals
from troth.models.default.witnesses import Scores, Witnesses
from troth.models.evidence import Evidence, Recommendation

HALF_WEIGHT_AGE = 90 * 86400.0
"""Own evidence counts half once the subject has not been met for this long."""
EXCUSED = 0.7
"""How much of one bad outcome admission overlooks. Without it, bad luck denies 1 good newcomer in 200."""

_CHANGEABLE_STEP = 0.15
_CHANGEABLE = (0.01, 0.8)


class DefaultModel(Model):
    name = "default"
    scores_once = True
    revision: int

    class State(Struct):
        rates: BaseRates = field(default_factory=BaseRates)
        kinds: Kinds = field(default_factory=Kinds)
        mood: Mood = field(default_factory=Mood.calm)
        changeable: float = _CHANGEABLE[1]
        """How often the newest words about a subject have shown a change."""
        scores: Scores = field(default_factory=Scores)
        referrals: dict[str, Referral] = {}

    state: State
    _prior: Prior

    def __init__(self, parameters: Any = None, named: Container[str] = ()) -> None:
        super().__init__(parameters, named)
        self.revision = 0
        self._latest: tuple[Sequence[Recommendation], int, Chorus, Hearsay] | None = None
        """The words last pooled, which an outcome often scores next."""
        self._adopt_state()

    def estimate(self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float) -> Estimate:
        judgement = self.judge(subject, own, self.pool(heard, now), now)
        return Estimate(judgement.trust, judgement.strength, judgement.base_rate)

    def pool(self, heard: Sequence[Recommendation], now: float) -> Hearsay | None:
        if not heard:
            return None
        _, pooled = self._listen(heard)
        return pooled if pooled.amount or pooled.admission_amount else None

    def judge(self, subject: str, own: Evidence, pooled: Hearsay | None, now: float) -> Judgement:
        state = self.state
        good, bad = _aged(own, now)
        amount = good + bad
        admission_rate = state.rates.admission
        admission_strength = amount + 2 - EXCUSED * (bad if bad < 1 else 1)
        admitted = good + 2 * admission_rate
        heard_good = heard_bad = 0.0
        if pooled is not None:
            heard_good, heard_bad = self._heeded(pooled, good, amount)
            quality, worth = pooled.admission_quality, pooled.admission_amount
            if amount and worth:
                worth /= discord(good, amount, quality)
            admitted += worth * quality
            admission_strength += worth
        evidence = amount + heard_good + heard_bad
        steady, _ = self._prior.update(good + heard_good, bad + heard_bad)
        trust = state.mood.colour(steady, amount, now) if amount < MOOD_ENDS else steady
        return Judgement(
            trust,
            evidence + 2,
            self._prior.mean if evidence else trust,
            admitted / admission_strength,
            admission_strength,
            admission_rate,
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
        good, bad = _aged(own, now)
        heard_good = heard_bad = 0.0
        if heard:
            chorus, pooled = self._listen(heard)
            heard_good, heard_bad = self._heeded(pooled, good, good + bad)
            if pooled.changed is not None:
                changeable = state.changeable + _CHANGEABLE_STEP * (pooled.changed - state.changeable)
                state.changeable = min(max(changeable, _CHANGEABLE[0]), _CHANGEABLE[1])
            proven = [self.proven(word.witness) for word in heard]
            self.revision += self._witnesses.score(subject, value, own, chorus, pooled, state.rates.slow)
            self.revision += self._referrals.review()
            self.lessons += 1
            if proven != [self.proven(word.witness) for word in heard]:
                self._revise()
        steady, _ = self._prior.update(good + heard_good, bad + heard_bad)
        state.mood.observe(steady, good + bad, value, now)
        if not own.count:
            state.rates.observe(value)
        # At outcomes 1, 2, 4, 8 and so on, so that one busy subject does not pass for all.
        if not own.count & (own.count + 1):
            state.kinds.learn(self._prior, (good + value, bad + 1 - value), (heard_good, heard_bad))
            self._prior = Prior(state.kinds, state.rates.slow)

    def reliability(self, witness: str) -> float:
        return self._witnesses.standing(witness).weight

    def proven(self, witness: str) -> bool:
        return self._witnesses.standing(witness).proven

    def witnesses(self) -> Iterable[str]:
        return self.state.scores.standings

    def weights(
        self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float
    ) -> list[float]:
        chorus, pooled = self._listen(heard)
        if not chorus.amount:
            return [0.0] * len(heard)
        good, bad = _aged(own, now)
        added = sum(self._heeded(pooled, good, good + bad))
        return [added * chorus.share(voice) / chorus.amount for voice in chorus.voices]

    def view_of(self, witness: str, now: float) -> Evidence:
        return referrals.view(self._witnesses.standing(witness), now)

    def may_refer(self, witness: str) -> bool:
        return self._referrals.may_refer(witness)

    def wants_referral(self, witness: str) -> bool:
        return self._referrals.wanted(witness)

    def refer(self, referrer: str, witness: str, evidence: Evidence) -> None:
        self._referrals.take(referrer, witness, evidence)
        self._revise()

    def disown(self, referrer: str) -> None:
        self._referrals.review(disowned=referrer)
        self._revise()

    def retract(self, subject: str, value: float, weight: float, heard: Sequence[Recommendation]) -> None:
        self.state.mood = Mood.calm()
        if heard:
            self._witnesses.retract(subject, value, heard)
            self._revise()

    def retract_newcomer(self, value: float) -> None:
        self.state.rates.retract(value)
        self.state.kinds.retract()
        self._prior = Prior(self.state.kinds, self.state.rates.slow)

    def restore(self, snapshot: bytes) -> None:
        super().restore(snapshot)
        self._adopt_state()
        self._revise()

    def _listen(self, heard: Sequence[Recommendation]) -> tuple[Chorus, Hearsay]:
        latest = self._latest
        if latest is None or latest[0] is not heard or latest[1] != self.lessons:
            chorus = Chorus(heard, self._witnesses.standing)
            latest = self._latest = (tuple(heard), self.lessons, chorus, chorus.pool(self.state.changeable))
        return latest[2], latest[3]

    def _heeded(self, pooled: Hearsay, own_good: float, own_amount: float) -> tuple[float, float]:
        """The good and bad evidence that hearsay adds to the prediction."""
        worth = pooled.amount * self._witnesses.faith
        if own_amount:
            worth /= dissent(own_good, own_amount, pooled.quality, worth)
        return worth * pooled.quality, worth * (1 - pooled.quality)

    def _adopt_state(self) -> None:
        self._witnesses = Witnesses(self.state.scores, self.named)
        self._referrals = Referrals(self.state.referrals, self._witnesses)
        self._prior = Prior(self.state.kinds, self.state.rates.slow)

    def _revise(self) -> None:
        self.revision += 1
        self.upheaval = self.lessons = self.lessons + 1


def _aged(own: Evidence, now: float) -> tuple[float, float]:
    if not own.count:
        return 0.0, 0.0
    good, bad = current(own)
    kept = HALF_WEIGHT_AGE / (HALF_WEIGHT_AGE + now - own.last) if now > own.last else 1.0
    return good * kept, bad * kept
