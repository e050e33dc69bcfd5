"""TRAVOS, by Teacy, Patel, Jennings and Luck (2006)."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated

from msgspec import Meta

from troth.models.base import Estimate, ModelParameters
from troth.models.beta import CACHED, below, confidence, mean, posterior, strength_of, variance
from troth.models.evidence import Evidence, Recommendation
from troth.models.scoring import ScoringModel

BINS = 5
NAMED_OUTCOMES = 30.0
"""A named witness starts as if this many outcomes had borne it out in every bin."""

_FLAT_DEVIATION = math.sqrt(1 / 12)
_NO_RECORD = (0.0,) * (2 * BINS)


@lru_cache(CACHED)
def bin_of(good: float, bad: float) -> int:
    """The bin of a report's mean. Bins include their upper edge, and dividing last keeps edges exact."""
    return min(math.ceil(BINS * (good + 1) / (good + bad + 2)), BINS) - 1


@lru_cache(CACHED)
def accuracy(index: int, good: float, bad: float) -> float:
    """ρ: the chance that subjects reported in this bin truly lie in it, given how they turned out."""
    return max(below(good + 1, bad + 1, (index + 1) / BINS) - below(good + 1, bad + 1, index / BINS), 0.0)


@lru_cache(CACHED)
def adjust(good: float, bad: float, rho: float) -> tuple[float, float]:
    """A report with its mean and deviation moved towards the flat prior's, the more so the lower ρ is."""
    centre = 0.5 + rho * (mean(good, bad) - 0.5)
    deviation = (1 - rho) * _FLAT_DEVIATION + rho * math.sqrt(variance(good + 1, bad + 1))
    strength = strength_of(centre, deviation * deviation)
    return max(centre * strength - 1, 0.0), max((1 - centre) * strength - 1, 0.0)


class TravosModel(ScoringModel):
    """Uses own evidence alone once it is confident, and otherwise adds the adjusted reports."""

    name = "travos"
    bins = BINS

    class Parameters(ModelParameters, frozen=True):
        epsilon: Annotated[float, Meta(gt=0, le=0.5)] = 0.2
        threshold: Annotated[float, Meta(ge=0, le=1)] = 0.95

    def lesson(self, value: float, word: Evidence) -> tuple[int, float]:
        return bin_of(word.good, word.bad), value

    def estimate(self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float) -> Estimate:
        good, bad = own.good, own.bad
        for more_good, more_bad in self._adjusted(own, heard):
            good += more_good
            bad += more_bad
        return posterior(good, bad)

    def weights(
        self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float
    ) -> list[float]:
        return [sum(report) for report in self._adjusted(own, heard)]

    def reliability(self, witness: str) -> float:
        """ρ, averaged over the bins by how much each was used."""
        outcomes = [self._outcomes(witness, index) for index in range(BINS)]
        uses = [good + bad + 1 for good, bad in outcomes]
        return sum(uses[index] * accuracy(index, *outcomes[index]) for index in range(BINS)) / sum(uses)

    def _outcomes(self, witness: str, index: int) -> tuple[float, float]:
        record = self.state.witnesses.get(witness, _NO_RECORD)
        good, bad = record[2 * index], record[2 * index + 1]
        if witness in self.named:
            centre = (index + 0.5) / BINS
            return good + NAMED_OUTCOMES * centre, bad + NAMED_OUTCOMES * (1 - centre)
        return good, bad

    def _adjusted(self, own: Evidence, heard: Sequence[Recommendation]) -> list[tuple[float, float]]:
        epsilon, threshold = self.parameters.epsilon, self.parameters.threshold
        if heard and confidence(own.good + 1, own.bad + 1, epsilon) > threshold:
            return [(0.0, 0.0)] * len(heard)
        reports = []
        for word in heard:
            good, bad = word.evidence.good, word.evidence.bad
            index = bin_of(good, bad)
            reports.append(adjust(good, bad, accuracy(index, *self._outcomes(word.witness, index))))
        return reports
