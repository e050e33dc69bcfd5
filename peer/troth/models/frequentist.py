"""The frequentist model: the share of outcomes that were good."""

from collections.abc import Sequence

from troth.models.base import Estimate, Model
from troth.models.beta import PRIOR_WEIGHT, bounded, pooled
from troth.models.evidence import Evidence, Recommendation


def frequency(good: float, bad: float) -> float:
    """With no outcomes nothing is known, and a decision still needs a number: one half."""
    return good / (good + bad) if good + bad else 0.5


class FrequentistModel(Model):
    name = "frequentist"

    def estimate(self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float) -> Estimate:
        good, bad = pooled(own, heard)
        return bounded(frequency(good, bad), good + bad + PRIOR_WEIGHT)
