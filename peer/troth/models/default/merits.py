"""How well one word foretold an outcome."""

from collections.abc import Sequence
from math import log

from msgspec import Struct

from troth.models.default.hearsay import Chorus, Hearsay
from troth.models.default.ranges import within
from troth.models.default.standing import Standing
from troth.models.default.words import Words
from troth.models.evidence import Evidence, Recommendation

_LOSS_FACTOR = 1.5
_BELIEF_RATE = 6.0
_STANCE_DOUBT = 2.4
_CHORUS_WORTH = 0.27
_MOST_CHORUS = 1.5
_CHANCE_SURPRISE = 0.75
"""The surprise that bad luck alone may cause."""
_DISSENT = 0.03


class Hearing(Struct, frozen=True):
    """Recommendations, and each step of weighing them. All sequences have the newest word first."""

    heard: Sequence[Recommendation]
    words: Words
    standings: Sequence[Standing]
    chorus: Chorus
    hearsay: Hearsay


class Targets:
    """What the words about one subject are held against: own outcomes, sharpened by the other words."""

    def __init__(self, value: float, own: Evidence, hearing: Hearing, base_rate: float, faith: float) -> None:
        self._chorus = chorus = hearing.chorus
        self._good, self._amount = own.fast_good + value, own.fast_good + own.fast_bad + 1
        self._seen = self._good / self._amount
        # Near a half, or an honest witness would fade wherever all subjects are alike.
        self._reference = reference = within(base_rate, 0.35, 0.65)
        self._proven = {
            place: prediction_of(hearing.words.goods[place], hearing.words.bads[place], reference)
            for place, standing in enumerate(hearing.standings)
            if standing.proven
        }
        self._proven_total = sum(self._proven.values())
        quality = chorus.good / chorus.amount if chorus.amount else 0.5
        self._worth = _CHORUS_WORTH / dissent(self._good, self._amount, quality, chorus.amount)
        self._faith = faith

    def merits(self, place: int, good: float, bad: float) -> tuple[float, float, float]:
        """The merit of the word at this place towards proof, then as it stands and read in reverse."""
        target = self._seen
        if self._proven and (others := len(self._proven) - (place in self._proven)):
            consensus = (self._proven_total - self._proven.get(place, 0.0)) / others
            if abs(consensus - target) < 0.5:
                target += (consensus - target) / (self._amount + 1)
        merit = merit_of(prediction_of(good, bad, self._reference), target, self._reference)

        chorus = self._chorus
        its_amount, its_good = chorus.part(place)
        rest = chorus.amount - its_amount
        target, amount = self._good + 0.1, self._amount + 0.2
        if rest > 1e-6:
            worth = self._faith * (rest * self._worth if rest * self._worth < _MOST_CHORUS else _MOST_CHORUS)
            target += worth * (chorus.good - its_good) / rest
            amount += worth
        target /= amount
        claimed = good + bad
        stance = (good - bad) / (claimed + _STANCE_DOUBT * (claimed / 6 if claimed > 6 else 1))
        praise, blame = _BELIEF_RATE * log(1 + stance), _BELIEF_RATE * log(1 - stance)
        return merit, blame + target * (praise - blame), praise + target * (blame - praise)


def dissent(good: float, amount: float, quality: float, heard: float) -> float:
    """What hearsay is divided by in the prediction. Against clear own evidence, no amount of it counts."""
    gap = good / amount - quality
    surprise = amount * gap * gap - _CHANCE_SURPRISE
    return 1.0 + _DISSENT * heard * surprise * surprise if surprise > 0.0 else 1.0


def rightness(good: float, bad: float, value: float) -> float:
    return value if good > bad else 1 - value if bad > good else 0.5


def prediction_of(good: float, bad: float, reference: float) -> float:
    amount = good + bad
    if amount > 6:
        good, amount = good * 6 / amount, 6
    return (good + 1.5 * reference) / (amount + 1.5)


def merit_of(prediction: float, target: float, reference: float) -> float:
    """The log-likelihood ratio of a prediction against the reference rate, with losses counted more."""
    ratio = target * log(prediction / reference) + (1 - target) * log((1 - prediction) / (1 - reference))
    return ratio if ratio > 0 else ratio * _LOSS_FACTOR
