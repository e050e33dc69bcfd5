"""The Beta Reputation System of Jøsang and Ismail (2002)."""

from collections import OrderedDict
from collections.abc import Container, Sequence
from typing import Any

from msgspec import field

from troth.models.base import Estimate, ModelParameters
from troth.models.beta import mean, posterior
from troth.models.evidence import Evidence, Recommendation
from troth.models.forgetting import Counts, Factor, Forgetting
from troth.models.scoring import ScoringModel, WitnessRecords


def discount(good: float, bad: float, right: float, wrong: float) -> tuple[float, float]:
    """What is left of a report from a witness with this record. Of a stranger's, nothing."""
    kept = 2 * right / ((wrong + 2) * (good + bad + 2) + 2 * right)
    return kept * good, kept * bad


def _totals(evidence: Evidence) -> Counts:
    return evidence.good, evidence.bad


def _split(value: float) -> Counts:
    return value, 1 - value


class BrsState(WitnessRecords):
    faded: dict[str, Counts] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.faded = OrderedDict(self.faded)


class BrsModel(ScoringModel):
    """Pools every report. Discounting is off by default, since it silences all witnesses not yet scored."""

    name = "brs"
    State = BrsState

    class Parameters(ModelParameters, frozen=True):
        forgetting: Factor = 1.0
        discounting: bool = False

    def __init__(self, parameters: Any = None, named: Container[str] = ()) -> None:
        super().__init__(parameters, named)
        self.forgetting = Forgetting(self.parameters.forgetting, _totals, _split)

    def counted(self, own: Counts, heard: Sequence[Recommendation]) -> list[Counts]:
        """The good and bad evidence that each recommendation adds."""
        reports = [self.forgetting.of(word.evidence) for word in heard]
        if not self.parameters.discounting:
            return reports
        return [
            discount(good, bad, *self.record(word.witness))
            for word, (good, bad) in zip(heard, reports, strict=True)
        ]

    def estimate(self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float) -> Estimate:
        good, bad = faded = self.forgetting.own(self.state.faded, subject, own)
        for more_good, more_bad in self.counted(faded, heard):
            good += more_good
            bad += more_bad
        return posterior(good, bad)

    def weights(
        self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float
    ) -> list[float]:
        faded = self.forgetting.own(self.state.faded, subject, own)
        return [sum(report) for report in self.counted(faded, heard)]

    def reliability(self, witness: str) -> float:
        return mean(*self.record(witness)) if self.parameters.discounting else 1.0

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
        if self.parameters.discounting:
            super().observe(subject, value, weight, own, heard, now)

    def retract(self, subject: str, value: float, weight: float, heard: Sequence[Recommendation]) -> None:
        if self.parameters.discounting:
            super().retract(subject, value, weight, heard)

    def restate(self, subject: str, own: Evidence) -> None:
        self.state.faded.pop(subject, None)
