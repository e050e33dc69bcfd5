"""Own evidence, hearsay and base rate, put together twice: to predict, and to admit."""

from collections.abc import Container, Iterable, Sequence
from math import copysign
from typing import Any

from msgspec import Struct, field

from troth.models.base import Estimate, Judgement, Model
from troth.models.default import admission, referrals
from troth.models.default.admission import PROVEN_BUDGET, discord
from troth.models.default.hearsay import Chorus, Hearsay
from troth.models.default.kinds import Kinds, Prior
from troth.models.default.merits import Hearing, dissent
from troth.models.default.ranges import within
from troth.models.default.rates import MOOD_ENDS, BaseRates, Mood, shifted
from troth.models.default.record import current
from troth.models.default.referrals import Referral, Referrals
from troth.models.default.standing import PROVEN
from troth.models.default.witnesses import Scores, Witnesses
from troth.models.default.words import Words, by_age
from troth.models.evidence import Evidence, Recommendation

HALF_WEIGHT_AGE = 90 * 86400.0
"""Own evidence counts half once the subject has not been met for this long."""
AGEING_STEP = 3600.0
"""It ages by the whole hours of the clock that have gone by since."""
EXCUSED = 0.7
"""How much of one bad outcome admission overlooks. Without it, bad luck denies 1 good newcomer in 200."""

_CHANGEABLE_STEP = 0.15
_CHANGEABLE = (0.01, 0.8)


class Digest(Struct, gc=False):
    """The held words about a subject, and what they were worth when last weighed."""

    words: Words
    ballots: bytes
    lessons: int = -1
    rulings: int = -1
    """With `lessons`, the model's counts at that time. If they have moved, the words are weighed again."""
    hearsay: Hearsay = Hearsay(0.0, 0.5, None)
    admission_amount: float = 0.0
    admission_quality: float = 0.5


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
        self._lessons = self._rulings = 0
        """These change whenever the prediction, and admission, would weigh the same words differently."""
        self._latest: tuple[Sequence[Recommendation], int, Hearing] | None = None
        """The words last estimated from, which an outcome often scores next."""
        self._adopt_state()

    def estimate(self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float) -> Estimate:
        return Estimate(*self._predict(*_aged(own, now), self._hear(heard).hearsay if heard else None, now))

    def digest(self, heard: Sequence[Recommendation]) -> Digest:
        newest_first = by_age(heard)
        words = Words(newest_first)
        return Digest(words, admission.ballots(newest_first, words))

    def judge(self, subject: str, own: Evidence, digest: Digest | None, now: float) -> Judgement:
        good, bad = _aged(own, now)
        amount = good + bad
        admission_rate = self.state.rates.admission
        admission_strength = amount + 2.0 - EXCUSED * (bad if bad < 1.0 else 1.0)
        admitted = good + 2.0 * admission_rate
        hearsay, heeded = None, False
        if digest is not None:
            if digest.lessons != self._lessons:
                self._weigh(digest)
            hearsay, worth = digest.hearsay, digest.admission_amount
            heeded = worth > 0.0 or hearsay.amount > 0.0
            if amount and worth:
                worth /= discord(good, amount, digest.admission_quality)
            admitted += worth * digest.admission_quality
            admission_strength += worth
        trust, strength, base_rate = self._predict(good, bad, hearsay, now)
        room = PROVEN_BUDGET / ((1.0 + bad * bad / 4.0) * (1.0 + amount * amount / 10.0))
        admission_trust = admitted / admission_strength
        return Judgement(
            trust, strength, base_rate, admission_trust, admission_strength, admission_rate, room, heeded
        )

    def steady_until(self, now: float) -> float:
        return min((now // AGEING_STEP + 1) * AGEING_STEP, self.state.mood.steady_until(now))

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
            hearing = self._hear(heard)
            heard_good, heard_bad = self._heeded(hearing.hearsay, good, good + bad)
            self._score(subject, value, own, hearing)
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
        if not heard or not (hearing := self._hear(heard)).chorus.amount:
            return [0.0] * len(heard)
        good, bad = _aged(own, now)
        scale = sum(self._heeded(hearing.hearsay, good, good + bad)) / hearing.chorus.amount
        # A word that is read in reverse gets a weight below 0.
        weights = {
            word.witness: copysign(scale * hearing.chorus.part(place)[0], hearing.standings[place].belief)
            for place, word in enumerate(hearing.heard)
        }
        return [weights[word.witness] for word in heard]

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

    def _predict(
        self, good: float, bad: float, hearsay: Hearsay | None, now: float
    ) -> tuple[float, float, float]:
        """The fields of an Estimate."""
        amount = good + bad
        if hearsay is not None:
            heard_good, heard_bad = self._heeded(hearsay, good, amount)
            good += heard_good
            bad += heard_bad
        trust, _ = self._prior.update(good, bad)
        if amount < MOOD_ENDS:
            burst, spell = self.state.mood.shifts(now)
            trust = shifted(trust, burst + spell, amount)
        return trust, good + bad + 2.0, self._prior.mean if good or bad else trust

    def _heeded(self, hearsay: Hearsay, own_good: float, own_amount: float) -> tuple[float, float]:
        """The good and bad evidence that hearsay adds to the prediction."""
        worth, quality = hearsay.amount * self._witnesses.faith, hearsay.quality
        if own_amount:
            worth /= dissent(own_good, own_amount, quality, worth)
        return worth * quality, worth * (1.0 - quality)

    def _weigh(self, digest: Digest) -> None:
        """Bring a digest up to date with the witnesses' standings."""
        words = digest.words
        standings = self._witnesses.standings(words.witnesses)
        digest.hearsay, digest.lessons = Chorus(words, standings).pool(self.state.changeable), self._lessons
        if digest.rulings != self._rulings:
            digest.admission_amount, digest.admission_quality = admission.pool(
                words, digest.ballots, standings
            )
            digest.rulings = self._rulings

    def _hear(self, heard: Sequence[Recommendation]) -> Hearing:
        if self._latest and self._latest[0] is heard and self._latest[1] == self._lessons:
            return self._latest[2]
        words = Words(newest_first := by_age(heard))
        chorus = Chorus(words, standings := self._witnesses.standings(words.witnesses))
        hearing = Hearing(newest_first, words, standings, chorus, chorus.pool(self.state.changeable))
        self._latest = (tuple(heard), self._lessons, hearing)  # a list might change, and so never matches
        return hearing

    def _score(self, subject: str, value: float, own: Evidence, hearing: Hearing) -> None:
        state = self.state
        if (changed := hearing.hearsay.changed) is not None:
            changeable = state.changeable + _CHANGEABLE_STEP * (changed - state.changeable)
            state.changeable = within(changeable, _CHANGEABLE[0], _CHANGEABLE[1])
        had_a_vote = [standing.tier == PROVEN for standing in hearing.standings]
        self._lessons += 1
        if self._witnesses.score(subject, value, own, hearing, state.rates.slow) | self._referrals.review():
            self._revise()
        elif had_a_vote != [
            each.tier == PROVEN for each in self._witnesses.standings(hearing.words.witnesses)
        ]:
            self._rulings += 1

    def _adopt_state(self) -> None:
        self._witnesses = Witnesses(self.state.scores, self.named)
        self._referrals = Referrals(self.state.referrals, self._witnesses)
        self._prior = Prior(self.state.kinds, self.state.rates.slow)

    def _revise(self) -> None:
        self.revision += 1
        self._lessons += 1
        self._rulings += 1


def _aged(own: Evidence, now: float) -> tuple[float, float]:
    if not own.count:
        return 0.0, 0.0
    good, bad = current(own)
    age = (now // AGEING_STEP - own.last // AGEING_STEP - 1.0) * AGEING_STEP
    kept = HALF_WEIGHT_AGE / (HALF_WEIGHT_AGE + age) if age > 0.0 else 1.0
    return good * kept, bad * kept
