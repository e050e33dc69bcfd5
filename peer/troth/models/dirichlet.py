"""The Dirichlet reputation system of Jøsang and Haller (2007), for graded outcomes."""

from collections import OrderedDict
from collections.abc import Container, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

from msgspec import Struct

from troth.models.base import Estimate, Model, ModelParameters
from troth.models.beta import CACHED, PRIOR_WEIGHT, bounded
from troth.models.evidence import NOTHING, Evidence, Recommendation
from troth.models.forgetting import Counts, Factor, Forgetting


def scores(counts: Sequence[float]) -> list[float]:
    """The chance of each grade, with equal base rates."""
    strength = sum(counts) + PRIOR_WEIGHT
    return [(count + PRIOR_WEIGHT / len(counts)) / strength for count in counts]


def point_estimate(chances: Sequence[float]) -> float:
    """The expected grade, from 0 (worst) to 1 (best)."""
    return sum(grade * chance for grade, chance in enumerate(chances)) / (len(chances) - 1)


@lru_cache(CACHED)
def _split(value: float) -> Counts:
    """All to the nearest grade."""
    return NOTHING.add(value, 1.0, 0.0).grades


class DirichletModel(Model):
    name = "dirichlet"

    class Parameters(ModelParameters, frozen=True):
        forgetting: Factor = 1.0

    class State(Struct):
        faded: dict[str, Counts] = {}

        def __post_init__(self) -> None:
            self.faded = OrderedDict(self.faded)

    def __init__(self, parameters: Any = None, named: Container[str] = ()) -> None:
        super().__init__(parameters, named)
        self.forgetting = Forgetting(self.parameters.forgetting, attrgetter("grades"), _split)

    def estimate(self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float) -> Estimate:
        reports = [self.forgetting.of(word.evidence) for word in heard]
        reports.append(self.forgetting.own(self.state.faded, subject, own))
        counts = list(map(sum, zip(*reports, strict=True)))
        return bounded(point_estimate(scores(counts)), sum(counts) + PRIOR_WEIGHT)

    def weights(
        self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float
    ) -> list[float]:
        return [sum(self.forgetting.of(word.evidence)) for word in heard]

    def observe(
        self,
        subject: str,
        value: float,
        weight: float,
        own: Evidence,
        heard: Sequence[Recommendation],
        now: float,
    ) -> None:
        self.forgetting.observe(self.state.faded, subject, value, weight, own)

    def restate(self, subject: str, own: Evidence) -> None:
        self.state.faded.pop(subject, None)
