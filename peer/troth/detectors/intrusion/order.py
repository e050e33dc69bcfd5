"""The order of events: each is predicted from the few before it, with Witten-Bell smoothing."""

from dataclasses import dataclass

import numpy as np

from troth.detectors.intrusion.traces import Floats, Integers, Packed, ramps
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


def learn_order(normal: Packed) -> list[Level]:
    levels = []
    position = ramps(normal.lengths)
    before = np.zeros_like(normal.events)
    for length in range(1, min(LONGEST_RUN, int(normal.lengths.max())) + 1):
        whole = position >= length - 1
        keys, run, counts = np.unique(
            (before * normal.types + normal.events)[whole], return_inverse=True, return_counts=True
        )
        levels.append(Level(keys, counts))
        before[whole] = run
        before = np.roll(before, 1)
    return levels


def order_surprise(levels: list[Level], traces: Packed) -> Floats:
    """Minus the log of each event's probability, given those before it in its trace."""
    chance = np.full(len(traces.events), 1 / traces.types)
    # The events whose predecessors form a known run, and that run's number.
    at = np.arange(len(chance))
    before = np.zeros_like(at)
    opens_trace = np.zeros(len(chance) + 1, bool)
    opens_trace[[*traces.starts, -1]] = True
    beginnings = 1
    for level in levels:
        beginning = level.keys // traces.types
        seen = np.bincount(beginning, level.counts, beginnings)[before]
        # The more kinds of event have followed a run, the more is left to the shorter one.
        kinds = np.maximum(np.bincount(beginning, minlength=beginnings), 1)[before]
        keys = before * traces.types + traces.events[at]
        run = np.searchsorted(level.keys, keys).clip(max=len(level.keys) - 1)
        known = level.keys[run] == keys
        chance[at] = (level.counts[run] * known + kinds * chance[at]) / (seen + kinds)
        carries_on = known & ~opens_trace[at + 1]
        at, before, beginnings = at[carries_on] + 1, run[carries_on], len(level.keys)
    return np.asarray(-np.log(chance))
