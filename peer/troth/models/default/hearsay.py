"""Pooling recommendations, within budgets that no number of witnesses can raise."""

from collections.abc import Callable, Sequence
from math import exp
from operator import attrgetter

from msgspec import Struct
from scipy.special.cython_special import betaln  # type: ignore[import-untyped,unused-ignore]

from troth.models.default import admission
from troth.models.default.admission import PROVEN_BUDGET
from troth.models.default.standing import BORNE_OUT, PROVEN, REVERSED, TIERS, Standing
from troth.models.default.voices import Voice, read
from troth.models.evidence import Recommendation

UNTESTED_BUDGET = 2.0
REVERSED_BUDGET = 6.0
"""With PROVEN_BUDGET, the most that each tier can add, in outcomes."""

_BUDGET_PER_CREDIT = 4.5
_UNTESTED_BELIEF = 0.4
_YIELDING = 3.0

_ZEROS = [0.0] * len(TIERS)
_LAST = attrgetter("last")
_NEWEST = (1, 2, 4, 8)
"""How many of the newest words may have come after a change."""
_CHANGE_PRIOR = 0.125
_CHANGE_WEIGHT = 0.75
_RECOVERY = 0.1
"""How much rarer a change for the better is than one for the worse."""


class Hearsay(Struct, frozen=True, gc=False):
    amount: float
    quality: float
    changed: float | None
    """The chance that the newest words show a change; None if there are too few to tell."""
    admission_amount: float
    admission_quality: float


class Chorus:
    """The words about one subject, each scaled to fit the budget of its tier."""

    __slots__ = ("_loudest", "amount", "good", "newest_first", "scales", "voices")

    def __init__(self, heard: Sequence[Recommendation], standing_of: Callable[[str], Standing]) -> None:
        self.voices = [read(word, standing_of(word.witness)) for word in heard]
        self.newest_first = sorted(self.voices, key=_LAST, reverse=True)
        goods, bads, credits, beliefs = _ZEROS.copy(), _ZEROS.copy(), _ZEROS.copy(), _ZEROS.copy()
        for voice in self.voices:
            standing = voice.standing
            tier = standing.tier
            goods[tier] += voice.believed_good
            bads[tier] += voice.believed_bad
            if standing.credit > credits[tier]:
                credits[tier] = standing.credit
            if abs(standing.belief) > beliefs[tier]:
                beliefs[tier] = abs(standing.belief)

        self.scales = _ZEROS.copy()
        self.amount = self.good = self._loudest = 0.0
        for tier in TIERS:
            if (claimed := goods[tier] + bads[tier]) > 1e-9:
                amount, quality = _budgeted(tier, claimed, credits[tier]), goods[tier] / claimed
                if self.amount:
                    gap = abs(quality - self.good / self.amount)
                    amount = min(amount, self.amount / (_YIELDING * gap**3 + 1e-9))
                self.scales[tier] = amount / claimed
                self._loudest = max(self._loudest, beliefs[tier] * amount / claimed)
                self.amount += amount
                self.good += amount * quality

    def share(self, voice: Voice) -> float:
        """The outcomes' worth that a word adds, below 0 if it is read in reverse."""
        share = (voice.believed_good + voice.believed_bad) * self.scales[voice.standing.tier]
        return -share if voice.standing.belief < 0 else share

    def pool(self, changeable: float) -> Hearsay:
        """`changeable` is how often the newest words about other subjects have shown a change."""
        admitting = admission.pool(self.voices)
        if not self.amount:
            return Hearsay(0.0, 0.5, None, *admitting)
        amount, quality = self.amount, self.good / self.amount
        ratio, recent_amount, recent_quality = self._since_change()
        if not ratio:
            return Hearsay(amount, quality, None, *admitting)
        changed = changeable * ratio / (changeable * ratio + 1 - changeable)
        amount += changed * (recent_amount - amount)
        return Hearsay(amount, quality + changed * (recent_quality - quality), changed, *admitting)

    def _since_change(self) -> tuple[float, float, float]:
        """How much likelier the words are if the subject lately changed, and the evidence from since then."""
        newest = self.newest_first[: min(_NEWEST[-1], len(self.voices) - 1)]
        # Budgets limit how far words move us, not how well they can be told apart.
        scale, prior = _CHANGE_WEIGHT / self._loudest, _CHANGE_PRIOR
        all_good, all_bad = self.good * scale, (self.amount - self.good) * scale
        steady = betaln(prior + all_good, prior + all_bad) + betaln(prior, prior)
        good = bad = ratios = amounts = qualities = 0.0
        for count, voice in enumerate(newest, 1):
            weight = scale * self.scales[voice.standing.tier]
            good += weight * voice.believed_good
            bad += weight * voice.believed_bad
            if count in _NEWEST and good + bad > 1e-6:
                before = betaln(prior + max(all_good - good, 0), prior + max(all_bad - bad, 0))
                ratio = exp(min(betaln(prior + good, prior + bad) + before - steady, 100))
                if good * all_bad > bad * all_good + 1e-9:
                    ratio *= _RECOVERY
                ratios += ratio
                amounts += ratio * min(good + bad, self.amount)
                qualities += ratio * good / (good + bad)
        return (ratios / len(_NEWEST), amounts / ratios, qualities / ratios) if ratios else (0.0, 0.0, 0.0)


def _budgeted(tier: int, claimed: float, credit: float) -> float:
    """Unproven tiers are held to the credit of their best member, which more members do not raise."""
    if tier == PROVEN:
        return min(claimed, PROVEN_BUDGET)
    earned = UNTESTED_BUDGET + _BUDGET_PER_CREDIT * credit
    if tier == BORNE_OUT:
        return min(claimed, earned)
    if tier == REVERSED:
        return min(claimed, earned, REVERSED_BUDGET)
    return min(claimed / _UNTESTED_BELIEF, UNTESTED_BUDGET)
