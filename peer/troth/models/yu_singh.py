"""The Dempster–Shafer model of Yu and Singh (2002)."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import Annotated

from msgspec import Meta

from troth.models.base import Estimate, Model, ModelParameters
from troth.models.beta import CACHED, PRIOR_WEIGHT, bounded
from troth.models.evidence import RECENT, Evidence, Recommendation
from troth.models.opinion import VACUOUS, Opinion, TotalConflict, dempster


@lru_cache(CACHED)
def assignment(ratings: bytes, lower: float, upper: float) -> Opinion:
    """The shares of ratings (0 to 255) above the upper threshold, below the lower one, and between."""
    if not ratings:
        return VACUOUS
    low, high = round(lower * 255), round(upper * 255)
    good = sum(rating > high for rating in ratings)
    bad = sum(rating < low for rating in ratings)
    return Opinion(good / len(ratings), bad / len(ratings), (len(ratings) - good - bad) / len(ratings))


class YuSinghModel(Model):
    """Judges by own recent outcomes if there are any, and otherwise combines the witnesses'."""

    name = "yu-singh"

    class Parameters(ModelParameters, frozen=True):
        window: Annotated[int, Meta(ge=1, le=RECENT)] = 10
        lower: Annotated[float, Meta(ge=0, le=1)] = 0.1
        upper: Annotated[float, Meta(ge=0, le=1)] = 0.5

        def __post_init__(self) -> None:
            if self.lower > self.upper:
                raise ValueError(f"lower ({self.lower:g}) must be at most upper ({self.upper:g})")

    def estimate(self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float) -> Estimate:
        sources = [own] if own.count else [word.evidence for word in heard]
        windows = [source.recent[-self.parameters.window :] for source in sources]
        opinions = [assignment(window, self.parameters.lower, self.parameters.upper) for window in windows]
        try:
            trust = reduce(dempster, opinions, VACUOUS).trust
        except TotalConflict:
            # One good and one bad outcome are enough to get here, so the witnesses vote.
            trust = sum(opinion.trust for opinion in opinions) / len(opinions)
        return bounded(trust, sum(map(len, windows)) + PRIOR_WEIGHT)

    def weights(
        self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float
    ) -> list[float]:
        window = 0 if own.count else self.parameters.window
        return [float(min(len(word.evidence.recent), window)) for word in heard]
