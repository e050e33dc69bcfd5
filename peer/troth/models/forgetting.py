"""Jøsang's forgetting: each outcome multiplies the evidence before it by a factor. The prior stays."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Annotated

from msgspec import Meta

from troth.bounded import remember
from troth.models.beta import CACHED
from troth.models.evidence import Evidence

MAX_SUBJECTS = 100_000

Factor = Annotated[float, Meta(gt=0, le=1)]
Counts = tuple[float, ...]
Split = Callable[[float], Counts]
"""How one outcome of a given value is shared among the counts."""


def forget(counts: Sequence[float], factor: float, new: Sequence[float], weight: float = 1.0) -> Counts:
    """The counts after one more outcome."""
    return tuple([factor * old + weight * share for old, share in zip(counts, new, strict=True)])


@lru_cache(CACHED)
def _from_summary(totals: Counts, count: int, recent: bytes, factor: float, split: Split) -> Counts:
    """Start from the older outcomes, faded as if evenly mixed, and take the recent ones in order."""
    weight = sum(totals) / count
    shares = [split(byte / 255) for byte in recent]
    counts: Counts = (0.0,) * len(totals)
    if older := count - len(recent):
        kept = (1 - factor**older) / (1 - factor) / older
        lately = [weight * sum(column) for column in zip(*shares, strict=True)]
        counts = tuple(kept * max(total - late, 0.0) for total, late in zip(totals, lately, strict=True))
    for share in shares:
        counts = forget(counts, factor, share, weight)
    return counts


class Forgetting:
    """Faded counts: exact for outcomes seen one by one, and otherwise worked out from `Evidence`.

    `memory` is part of a model's state, and large enough to need an `OrderedDict`.
    A factor of 1 leaves it empty.
    """

    def __init__(self, factor: float, totals: Callable[[Evidence], Counts], split: Split) -> None:
        self.factor = factor
        self.totals = totals
        self.split = split

    def of(self, evidence: Evidence) -> Counts:
        totals = self.totals(evidence)
        if self.factor == 1 or not evidence.recent:
            return totals
        return _from_summary(totals, evidence.count, evidence.recent, self.factor, self.split)

    def own(self, memory: dict[str, Counts], subject: str, own: Evidence) -> Counts:
        return memory.get(subject) or self.of(own)

    def observe(
        self, memory: dict[str, Counts], subject: str, value: float, weight: float, own: Evidence
    ) -> None:
        if self.factor < 1:
            counts = forget(self.own(memory, subject, own), self.factor, self.split(value), weight)
            remember(memory, subject, counts, MAX_SUBJECTS)
