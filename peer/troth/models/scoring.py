"""What the models that keep a record of each witness share."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from msgspec import field

from troth.bounded import remember
from troth.models.base import Model
from troth.models.evidence import Evidence, Recommendation

MAX_WITNESSES = 10_000
NAMED_RECORD = 8.0
"""A named witness starts as if it had been right this many times."""


class WitnessRecords(Model.State):
    witnesses: dict[str, list[float]] = field(default_factory=dict)


class ScoringModel(Model):
    """Counts, for each witness, how its words compared with the outcomes that followed.

    A record is `bins` pairs of counts. They are plain sums, so a forgiven outcome can be taken back.
    """

    State = WitnessRecords
    bins: ClassVar[int] = 1

    def lesson(self, value: float, word: Evidence) -> tuple[int, float]:
        """The pair that an outcome falls in, and its share for the first count: here, the agreement."""
        return 0, 1 - abs(word.good / (word.good + word.bad) - value)

    def record(self, witness: str) -> tuple[float, float]:
        """How often the witness was right and wrong."""
        right, wrong = self.state.witnesses.get(witness, (0.0, 0.0))
        return (right + NAMED_RECORD if witness in self.named else right), wrong

    def witnesses(self) -> Iterable[str]:
        return list(self.state.witnesses)

    def observe(
        self,
        subject: str,
        value: float,
        weight: float,
        own: Evidence,
        heard: Sequence[Recommendation],
        now: float,
    ) -> None:
        self._score(value, weight, heard)

    def retract(self, subject: str, value: float, weight: float, heard: Sequence[Recommendation]) -> None:
        self._score(value, -weight, heard)

    def _score(self, value: float, weight: float, heard: Sequence[Recommendation]) -> None:
        records = self.state.witnesses
        for word in heard:
            if not word.evidence.good + word.evidence.bad:
                continue
            record = records.get(word.witness) or [0.0] * (2 * self.bins)
            pair, share = self.lesson(value, word.evidence)
            # A record may have been dropped since the outcome that is now taken back.
            record[2 * pair] = max(record[2 * pair] + weight * share, 0.0)
            record[2 * pair + 1] = max(record[2 * pair + 1] + weight * (1 - share), 0.0)
            remember(records, word.witness, record, MAX_WITNESSES)
