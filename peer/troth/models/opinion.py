"""Jøsang's subjective logic: binomial opinions, discounting, fusion and trust revision."""

from collections.abc import Callable, Sequence
from functools import reduce

from msgspec import Struct

from troth.models.beta import PRIOR_WEIGHT


class TotalConflict(ArithmeticError):
    """Dempster's rule is undefined: one source is sure of what another rules out."""


class Opinion(Struct, frozen=True, gc=False):
    """Belief, disbelief and uncertainty sum to 1. With no uncertainty, an opinion is dogmatic."""

    belief: float
    disbelief: float
    uncertainty: float
    base_rate: float = 0.5

    @classmethod
    def from_evidence(cls, good: float, bad: float, base_rate: float = 0.5) -> "Opinion":
        strength = good + bad + PRIOR_WEIGHT
        return cls(good / strength, bad / strength, PRIOR_WEIGHT / strength, base_rate)

    @property
    def trust(self) -> float:
        """The projected probability."""
        return self.belief + self.base_rate * self.uncertainty

    def evidence(self) -> tuple[float, float]:
        """The good and bad evidence behind an opinion that is not dogmatic."""
        scale = PRIOR_WEIGHT / self.uncertainty
        return self.belief * scale, self.disbelief * scale


VACUOUS = Opinion(0.0, 0.0, 1.0)


def _scale_mass(word: Opinion, factor: float) -> Opinion:
    uncertainty = 1 - factor + factor * word.uncertainty
    return Opinion(factor * word.belief, factor * word.disbelief, uncertainty, word.base_rate)


def discount_by_probability(witness: Opinion, word: Opinion) -> Opinion:
    """Probability-sensitive discounting: a stranger still passes on its base rate's share."""
    return _scale_mass(word, witness.trust)


def discount_by_belief(witness: Opinion, word: Opinion) -> Opinion:
    """Uncertainty-favouring discounting: a stranger passes on nothing."""
    return _scale_mass(word, witness.belief)


def discount_by_evidence(witness: Opinion, word: Opinion) -> Opinion:
    """Škorić's discounting, which scales the evidence and so distributes over cumulative fusion."""
    belief, disbelief = witness.belief * word.belief, witness.belief * word.disbelief
    total = belief + disbelief + word.uncertainty
    if not total:
        return Opinion(0.0, 0.0, 1.0, word.base_rate)
    return Opinion(belief / total, disbelief / total, word.uncertainty / total, word.base_rate)


def _base_rate(opinions: Sequence[Opinion], weights: Sequence[float]) -> float:
    if not any(weights):
        weights = [1.0] * len(opinions)
    return sum(w * o.base_rate for w, o in zip(weights, opinions, strict=True)) / sum(weights)


def _mix_evidence(opinions: Sequence[Opinion], shares: Sequence[float], base_rate: float) -> Opinion:
    """Add a share of each source's evidence. Dogmatic sources have no end of it, so they alone count."""
    if dogmatic := [o for o in opinions if not o.uncertainty]:
        belief = sum(o.belief for o in dogmatic) / len(dogmatic)
        return Opinion(belief, 1 - belief, 0.0, sum(o.base_rate for o in dogmatic) / len(dogmatic))
    good = bad = 0.0
    for opinion, share in zip(opinions, shares, strict=True):
        its_good, its_bad = opinion.evidence()
        good += share * its_good
        bad += share * its_bad
    return Opinion.from_evidence(good, bad, base_rate)


def fuse_cumulative(opinions: Sequence[Opinion]) -> Opinion:
    """For independent sources: the sum of their evidence."""
    if not opinions:
        return VACUOUS
    amounts = [sum(o.evidence()) if o.uncertainty else 0.0 for o in opinions]
    return _mix_evidence(opinions, [1.0] * len(opinions), _base_rate(opinions, amounts))


def fuse_averaging(opinions: Sequence[Opinion]) -> Opinion:
    """For sources that saw the same events: the mean of their evidence. It is not associative."""
    if not opinions:
        return VACUOUS
    shares = [1 / len(opinions)] * len(opinions)
    return _mix_evidence(opinions, shares, _base_rate(opinions, shares))


def fuse_weighted(opinions: Sequence[Opinion]) -> Opinion:
    """The mean of the evidence, weighted by each source's certainty. It is not associative."""
    certainties = [o.belief + o.disbelief for o in opinions]
    if not (total := sum(certainties)):
        return fuse_averaging(opinions)
    return _mix_evidence(opinions, [c / total for c in certainties], _base_rate(opinions, certainties))


def dempster(one: Opinion, other: Opinion) -> Opinion:
    """Dempster's rule on two sources, keeping the first base rate. Raises TotalConflict."""
    belief = one.belief * (other.belief + other.uncertainty) + one.uncertainty * other.belief
    disbelief = one.disbelief * (other.disbelief + other.uncertainty) + one.uncertainty * other.disbelief
    uncertainty = one.uncertainty * other.uncertainty
    # Summing what agrees keeps the precision that 1 - conflict would lose.
    agreed = belief + disbelief + uncertainty
    if not agreed:
        raise TotalConflict("the sources contradict each other outright")
    return Opinion(belief / agreed, disbelief / agreed, uncertainty / agreed, one.base_rate)


def fuse_constraint(opinions: Sequence[Opinion]) -> Opinion:
    """What all sources leave possible, by Dempster's rule. Raises TotalConflict."""
    if not opinions:
        return VACUOUS
    fused = reduce(dempster, opinions)
    base_rate = _base_rate(opinions, [o.belief + o.disbelief for o in opinions])
    return Opinion(fused.belief, fused.disbelief, fused.uncertainty, base_rate)


def conflict(one: Opinion, other: Opinion) -> float:
    """The degree of conflict: how far two opinions lie apart, times how sure both are."""
    return abs(one.trust - other.trust) * (1 - one.uncertainty) * (1 - other.uncertainty)


def revise(one: Opinion, other: Opinion, degree: float) -> tuple[Opinion, Opinion]:
    """Trust in two witnesses after their discounted words conflict. The less known one loses more."""
    doubt = one.uncertainty + other.uncertainty

    def lowered(witness: Opinion) -> Opinion:
        kept = 1 - degree * witness.uncertainty / doubt
        disbelief = 1 - kept + kept * witness.disbelief
        return Opinion(kept * witness.belief, disbelief, kept * witness.uncertainty, witness.base_rate)

    return (lowered(one), lowered(other)) if doubt else (one, other)


DISCOUNTINGS: dict[str, Callable[[Opinion, Opinion], Opinion]] = {
    "probability": discount_by_probability,
    "belief": discount_by_belief,
    "evidence": discount_by_evidence,
}
FUSIONS: dict[str, Callable[[Sequence[Opinion]], Opinion]] = {
    "cumulative": fuse_cumulative,
    "averaging": fuse_averaging,
    "weighted": fuse_weighted,
    "constraint": fuse_constraint,
}
