"""The Beta distribution over a subject's quality, and Mui's model built on it."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated

from msgspec import Meta
from scipy.special.cython_special import betainc, betaln, psi  # type: ignore[import-untyped,unused-ignore]

from troth.models.base import Estimate, Model, ModelParameters
from troth.models.evidence import Evidence, Recommendation

PRIOR_WEIGHT = 2.0
EDGE = 1e-9
"""How near trust may come to 0 or 1."""
CACHED = 16_384
"""How many results a model's cached formula keeps: a few megabytes."""

_HUGE_COUNT = 1e7
"""From here the exact series slows down without limit, and the normal distribution is as good."""
_LEAST_VARIANCE = 1e-300
_NO_TAILS = 18
"""Each tail past epsilon is below exp(-2 × strength × epsilon²), so under 1e-15 from this product on."""


def mean(good: float, bad: float) -> float:
    """The expected quality under a flat prior."""
    return (good + 1) / (good + bad + PRIOR_WEIGHT)


def variance(alpha: float, beta: float) -> float:
    strength = alpha + beta
    return alpha * beta / (strength * strength * (strength + 1))


def entropy(alpha: float, beta: float) -> float:
    """Differential entropy in nats: 0 for the flat prior, and lower the more is known."""
    alpha, beta = float(alpha), float(beta)
    return float(
        betaln(alpha, beta)
        - (alpha - 1) * psi(alpha)
        - (beta - 1) * psi(beta)
        + (alpha + beta - 2) * psi(alpha + beta)
    )


def below(alpha: float, beta: float, quality: float) -> float:
    """The chance that the quality is at most `quality`."""
    if quality <= 0:
        return 0.0
    if quality >= 1:
        return 1.0
    if alpha > _HUGE_COUNT and beta > _HUGE_COUNT:  # a witness chooses the counts
        return 0.5 * math.erfc((alpha / (alpha + beta) - quality) / math.sqrt(2 * variance(alpha, beta)))
    chance: float = betainc(float(alpha), float(beta), quality)
    return chance


@lru_cache(maxsize=CACHED)
def confidence(alpha: float, beta: float, epsilon: float = 0.2) -> float:
    """TRAVOS's measure: the chance that the quality lies within `epsilon` of its mean."""
    strength = alpha + beta
    if alpha <= 0 or beta <= 0 or strength * epsilon * epsilon > _NO_TAILS:
        return 1.0
    centre = alpha / strength
    return below(alpha, beta, centre + epsilon) - below(alpha, beta, centre - epsilon)


def bounded(trust: float, strength: float, base_rate: float = 0.5) -> Estimate:
    """An estimate that is a proper Beta distribution, even where a model's formula gives 0 or 1."""
    if EDGE <= trust <= 1 - EDGE and strength >= PRIOR_WEIGHT:
        return Estimate(trust, strength, base_rate)
    return Estimate(min(max(trust, EDGE), 1 - EDGE), max(strength, PRIOR_WEIGHT), base_rate)


def strength_of(mean: float, variance: float) -> float:
    """α + β of the Beta distribution with these moments."""
    return mean * (1 - mean) / (variance if variance > _LEAST_VARIANCE else _LEAST_VARIANCE) - 1


def posterior(good: float, bad: float, base_rate: float = 0.5) -> Estimate:
    """The estimate that this much evidence gives."""
    strength = good + bad + PRIOR_WEIGHT
    return bounded((good + PRIOR_WEIGHT * base_rate) / strength, strength, base_rate)


def pooled(own: Evidence, heard: Sequence[Recommendation]) -> tuple[float, float]:
    """All good and all bad evidence, with every witness taken at its word."""
    good, bad = own.good, own.bad
    for word in heard:
        good += word.evidence.good
        bad += word.evidence.bad
    return good, bad


class BetaModel(Model):
    """Mui, Mohtashemi and Halberstadt (2002): the posterior mean of all evidence."""

    name = "beta"

    class Parameters(ModelParameters, frozen=True):
        alpha: Annotated[float, Meta(gt=0, le=1e6)] = 1.0
        beta: Annotated[float, Meta(gt=0, le=1e6)] = 1.0

    def estimate(self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float) -> Estimate:
        good, bad = pooled(own, heard)
        alpha, prior = self.parameters.alpha, self.parameters.alpha + self.parameters.beta
        strength = good + bad + prior
        return bounded((good + alpha) / strength, strength, alpha / prior)
