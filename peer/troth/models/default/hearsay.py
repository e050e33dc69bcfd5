"""Hearsay as the prediction hears it, within budgets that no number of witnesses can raise."""

from collections.abc import Sequence
from math import exp

from msgspec import Struct
from scipy.special.cython_special import betaln  # type: ignore[import-untyped,unused-ignore]

from troth.models.default.admission import PROVEN_BUDGET
from troth.models.default.standing import BORNE_OUT, PROVEN, REVERSED, TIERS, Standing
from troth.models.default.words import Words

UNTESTED_BUDGET = 2.0
REVERSED_BUDGET = 6.0
"""With PROVEN_BUDGET, the most that each tier can add, in outcomes."""

_BUDGET_PER_CREDIT = 4.5
_UNTESTED_BELIEF = 0.4
_YIELDING = 3.0
"""How steeply a tier gives way to the better ones, where it disagrees with them."""

_ZEROS = [0.0] * len(TIERS)
_NEWEST = (1, 2, 4, 8)
"""How many of the newest words may have come after a change."""
_CHANGE_PRIOR = 0.125
_NO_WORDS = betaln(_CHANGE_PRIOR, _CHANGE_PRIOR)
_CHANGE_WEIGHT = 0.75
_RECOVERY = 0.1
"""How much rarer a change for the better is than one for the worse."""


class Hearsay(Struct, frozen=True, gc=False):
    amount: float
    """In outcomes."""
    quality: float
    changed: float | None
    """The chance that the newest words show a change; None if there are too few to tell."""


class Chorus:
    """The words about one subject, as far as each witness is believed, within the budget of its tier."""

    __slots__ = ("_loudest", "amount", "believed", "good", "scales")

    def __init__(self, words: Words, standings: Sequence[Standing]) -> None:
        self.believed: list[tuple[int, float, float]] = []
        """For each word, its witness's tier and the good and bad evidence that it is taken for."""
        goods, bads, credits, beliefs = _ZEROS.copy(), _ZEROS.copy(), _ZEROS.copy(), _ZEROS.copy()
        for standing, good, bad in zip(standings, words.goods, words.bads):  # noqa: B905
            tier, belief, most = standing.tier, standing.belief, standing.most_claimed
            worth = belief * most / (most - 1 + good + bad)
            if belief < 0.0:
                belief, worth, good, bad = -belief, -worth, bad, good
            elif good > bad:
                worth *= standing.candour
            good *= worth
            bad *= worth
            self.believed.append((tier, good, bad))
            goods[tier] += good
            bads[tier] += bad
            if standing.credit > credits[tier]:
                credits[tier] = standing.credit
            if belief > beliefs[tier]:
                beliefs[tier] = belief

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

    def part(self, place: int) -> tuple[float, float]:
        """The outcomes' worth that one word adds, and how much of that is good."""
        tier, good, bad = self.believed[place]
        return self.scales[tier] * (good + bad), self.scales[tier] * good

    def pool(self, changeable: float) -> Hearsay:
        """`changeable` is how often the newest words about other subjects have shown a change."""
        if not self.amount:
            return Hearsay(0.0, 0.5, None)
        amount, quality = self.amount, self.good / self.amount
        ratio, recent_amount, recent_quality = self._since_change()
        if not ratio:
            return Hearsay(amount, quality, None)
        changed = changeable * ratio / (changeable * ratio + 1 - changeable)
        amount += changed * (recent_amount - amount)
        return Hearsay(amount, quality + changed * (recent_quality - quality), changed)

    def _since_change(self) -> tuple[float, float, float]:
        """How much likelier the words are if the subject lately changed, and the evidence from since then."""
        # Budgets limit how far words move us, not how well they can be told apart.
        scale, prior = _CHANGE_WEIGHT / self._loudest, _CHANGE_PRIOR
        all_good, all_bad = self.good * scale, (self.amount - self.good) * scale
        steady = betaln(prior + all_good, prior + all_bad) + _NO_WORDS
        good = bad = ratios = amounts = qualities = 0.0
        for count, (tier, its_good, its_bad) in enumerate(self.believed[:-1][: _NEWEST[-1]], 1):
            weight = scale * self.scales[tier]
            good += weight * its_good
            bad += weight * its_bad
            if count in _NEWEST and (amount := good + bad) > 1e-6:
                before = betaln(prior + all_good - good, prior + all_bad - bad)
                log_ratio = betaln(prior + good, prior + bad) + before - steady
                ratio = exp(log_ratio if log_ratio < 100.0 else 100.0)
                if good * all_bad > bad * all_good + 1e-9:
                    ratio *= _RECOVERY
                ratios += ratio
                amounts += ratio * (amount if amount < self.amount else self.amount)
                qualities += ratio * good / amount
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
