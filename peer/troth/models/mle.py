"""The maximum-likelihood model of Despotovic and Aberer (2004), with a lying rate for each witness."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta
from scipy.optimize import brentq

from troth.models.base import Estimate, ModelParameters
from troth.models.beta import EDGE, PRIOR_WEIGHT, bounded
from troth.models.evidence import Evidence, Recommendation
from troth.models.scoring import ScoringModel


def likeliest(reports: Sequence[tuple[float, float, float]]) -> float:
    """The quality that best explains reports of (good, bad, lying rate); one half if they say nothing."""
    terms = [(good, bad, lying, 1 - 2 * lying) for good, bad, lying in reports if good or bad]

    def slope(quality: float) -> float:
        total = 0.0
        for good, bad, lying, candour in terms:
            praise = lying + candour * quality
            total += candour * (good / praise - bad / (1 - praise))
        # The factor moves no root, and tames the poles at 0 and 1 that would slow the search.
        return total * quality * (1 - quality)

    # The log-likelihood is concave, so the slopes at the ends say where its peak is.
    rises, falls = slope(EDGE) > 0, slope(1 - EDGE) < 0
    if rises and falls:
        return float(brentq(slope, EDGE, 1 - EDGE, xtol=EDGE, disp=False))
    return 0.5 if rises == falls else float(rises)


class MleModel(ScoringModel):
    """A witness's lying rate is how often its reports differed from the outcomes that followed."""

    name = "mle"

    class Parameters(ModelParameters, frozen=True):
        lying: Annotated[float, Meta(ge=0, lt=0.5)] = 0.25

    def lying_rate(self, witness: str) -> float:
        right, wrong = self.record(witness)
        return float(wrong + PRIOR_WEIGHT * self.parameters.lying) / (right + wrong + PRIOR_WEIGHT)

    def estimate(self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float) -> Estimate:
        reports = [(own.good, own.bad, 0.0)]
        reports += [(word.evidence.good, word.evidence.bad, self.lying_rate(word.witness)) for word in heard]
        evidence = sum(_information(lying) * (good + bad) for good, bad, lying in reports)
        return bounded(likeliest(reports), evidence + PRIOR_WEIGHT)

    def weights(
        self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float
    ) -> list[float]:
        return [_information(self.lying_rate(r.witness)) * (r.evidence.good + r.evidence.bad) for r in heard]

    def reliability(self, witness: str) -> float:
        """A steady liar is informative, and a rate near one half means little until it rests on much."""
        return max(abs(1 - 2 * self.lying_rate(witness)), 1 / (sum(self.record(witness)) + PRIOR_WEIGHT))


def _information(lying: float) -> float:
    """The Fisher information in a reported outcome over that in an own one, at a quality of one half."""
    return (1 - 2 * lying) ** 2
