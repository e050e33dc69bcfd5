"""Subjective logic's plain operators as a model: discount each word, then fuse with own evidence."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta

from troth.models.base import Estimate, ModelParameters
from troth.models.beta import PRIOR_WEIGHT, bounded, mean
from troth.models.evidence import Evidence, Recommendation
from troth.models.opinion import DISCOUNTINGS, FUSIONS, Opinion
from troth.models.scoring import ScoringModel

_LEAST_UNCERTAINTY = 1e-15
"""Constraint fusion multiplies uncertainties, so over many sources they would underflow."""


class SubjectiveLogicModel(ScoringModel):
    """Trust in a witness is the opinion that its record of being right and wrong gives."""

    name = "subjective-logic"

    class Parameters(ModelParameters, frozen=True):
        discounting: Literal["probability", "belief", "evidence"] = "probability"
        fusion: Literal["cumulative", "averaging", "weighted", "constraint"] = "cumulative"
        base_rate: Annotated[float, Meta(gt=0, lt=1)] = 0.5

    def estimate(self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float) -> Estimate:
        opinions = [self._discounted(word) for word in heard]
        if own.count or not opinions:
            opinions.append(Opinion.from_evidence(own.good, own.bad, self.parameters.base_rate))
        fused = FUSIONS[self.parameters.fusion](opinions)
        strength = PRIOR_WEIGHT / max(fused.uncertainty, _LEAST_UNCERTAINTY)
        return bounded(fused.trust, strength, self.parameters.base_rate)

    def weights(
        self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float
    ) -> list[float]:
        """The evidence that each word brings to the fusion."""
        return [sum(self._discounted(word).evidence()) for word in heard]

    def reliability(self, witness: str) -> float:
        return mean(*self.record(witness))

    def _discounted(self, word: Recommendation) -> Opinion:
        return DISCOUNTINGS[self.parameters.discounting](
            Opinion.from_evidence(*self.record(word.witness)),
            Opinion.from_evidence(word.evidence.good, word.evidence.bad, self.parameters.base_rate),
        )
