"""The order of events: each is predicted from the few before it, with Witten-Bell smoothing."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from troth.detectors.arrays import Floats, Integers
from troth.detectors.intrusion.keys import check_keys, find
from troth.detectors.intrusion.traces import Packed, ramps
from troth.errors import InvalidInput

LONGEST_RUN = 5


@dataclass(frozen=True)
class Level:
    """The runs of one length that occur in normal traces."""

    keys: Integers
    """Sorted. A key is the number of the run's beginning, one level down, and then its last event."""
    counts: Integers

    def __post_init__(self) -> None:
        if self.keys.ndim != 1 or self.keys.shape != self.counts.shape or (self.counts < 1).any():
            raise InvalidInput("each run of events needs one count, of at least 1")
        check_keys(self.keys)


@dataclass(frozen=True)
class Order:
    levels: list[Level]
    """For runs of one event, two events, and so on."""
    types: int

    def __post_init__(self) -> None:
        beginnings = 1
        for level in self.levels:
            if level.keys[-1] >= beginnings * self.types:
                raise InvalidInput("a run of events continues none that is shorter")
            beginnings = len(level.keys)

    @classmethod
    def learn(cls, normal: Packed) -> Self:
        levels = []
        position = ramps(normal.lengths)
        before = np.zeros_like(normal.events)
        for length in range(1, min(LONGEST_RUN, int(normal.lengths.max())) + 1):
            whole = position >= length - 1
            keys = (before * normal.types + normal.events)[whole]
            levels.append(Level(*np.unique(keys, return_counts=True)))
            before[whole] = find(levels[-1].keys, keys)
            before = np.roll(before, 1)
        return cls(levels, normal.types)

    def surprise(self, traces: Packed) -> Floats:
        """Minus the log of each event's probability, given those before it in its trace."""
        chance = np.full(len(traces.events), 1 / self.types)
        # The events whose predecessors form a known run, and that run's number.
        at = np.arange(len(chance))
        before = np.zeros_like(at)
        opens_trace = np.zeros(len(chance) + 1, bool)
        opens_trace[traces.starts] = opens_trace[-1] = True
        for level, (seen, kinds) in zip(self.levels, self._followers, strict=True):
            run = find(level.keys, before * self.types + traces.events[at])
            known = run >= 0
            # The more kinds of event have followed a run, the more is left to the shorter one.
            left = kinds[before]
            chance[at] = (level.counts[run] * known + left * chance[at]) / (seen[before] + left)
            carries_on = known & ~opens_trace[at + 1]
            at, before = at[carries_on] + 1, run[carries_on]
        return np.asarray(-np.log(chance))

    @cached_property
    def _followers(self) -> list[tuple[Floats, Integers]]:
        """For each level and each beginning of a run: how many events followed it, and how many kinds."""
        followers, beginnings = [], 1
        for level in self.levels:
            beginning = level.keys // self.types
            seen = np.bincount(beginning, level.counts, beginnings).astype(float)
            followers.append((seen, np.maximum(np.bincount(beginning, minlength=beginnings), 1)))
            beginnings = len(level.keys)
        return followers
